// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile/charge.h"
#include "analysis/profile/state.h"
#include "formats/cycles.h"

/* Where an instruction's costs go */
struct account {
	struct tally *tally;
	struct site *site;
	const struct values *target;
	struct row *row;	/* NULL until it is needed */
	bool is_counted;
};

static inline void aim(struct account *account, const struct values *target)
{
	account->target = target;
	account->row = NULL;
}

static inline void charge(struct account *account, enum cost cost, uint64_t amount)
{
	if (!account->is_counted)
		return;
	if (!account->row)
		account->row = rows_get(&account->tally->rows, account->site,
					account->tally->context, account->target);
	account->tally->total.of[cost] += amount;
	account->site->costs.of[cost] += amount;
	account->row->self.of[cost] += amount;
	if (account->tally->plan.inclusive && !account->row->open_calls)
		account->row->inclusive.of[cost] += amount;
}

static inline void weigh(struct account *account)
{
	if (account->tally->plan.timed && account->is_counted) {
		charge(account, COST_WEIGHT, 1);
		timing_note(&account->tally->timing, account->row);
	}
}

static inline struct misses model_access(struct tally *tally, enum cache_level level,
					 uint64_t address, uint64_t size)
{
	return cache_access(&tally->caches[level], &tally->caches[CACHE_LL],
			    tally->dweller->space->id, address, size);
}

static inline void model_data(struct account *account, const struct itrace_access *access)
{
	struct misses misses = model_access(account->tally, CACHE_D1, access->address, access->size);

	if (!misses.first)
		return;
	charge(account, COST_D1_MISSES, misses.first);
	charge(account, COST_D1_STORE_MISSES, access->store ? misses.first : 0);
	charge(account, COST_LL_MISSES, misses.last);
}

static inline void model_fetch(struct account *account, const struct itrace_insn *insn)
{
	struct misses misses = model_access(account->tally, CACHE_I1, insn->ip, insn->length);

	if (misses.first) {
		charge(account, COST_I1_MISSES, misses.first);
		charge(account, COST_LL_CODE_MISSES, misses.last);
	}
}

static void model_branch(struct account *account, const struct itrace_event *event)
{
	struct predictor *predictor = &account->tally->predictor;
	uint64_t address = account->site->key.address;
	unsigned int kind = account->site->insn->kind;
	bool wrong;

	if (kind == ITRACE_INSN_JUMP_CONDITIONAL)
		wrong = predictor_conditional(predictor, address, event->block.taken);
	else if (kind == ITRACE_INSN_JUMP_INDIRECT || kind == ITRACE_INSN_CALL_INDIRECT)
		wrong = predictor_indirect(predictor, address, event->block.target);
	else
		return;
	charge(account, COST_PREDICTIONS, 1);
	charge(account, COST_MISPREDICTIONS, wrong);
}

static void count_call(struct tally *tally, struct site *callee)
{
	struct account account = { .tally = tally, .site = callee, .is_counted = true };

	charge(&account, COST_CALLED, 1);
}

static bool is_inside(const struct site *site, const struct site *call)
{
	while (site && site != call)
		site = site->outer;
	return site;
}

/* A loop that begins at an inlined call's entry is no new call. */
static void count_inlined_calls(struct tally *tally, struct site *site, const struct site *before)
{
	uint64_t address = site->key.address;

	for (; site->outer && !is_inside(before, site->outer); site = site->outer) {
		if (site->outer->call->entry == address)
			count_call(tally, site);
	}
}

static inline void follow_calls(struct tally *tally, struct site *site, const struct site *before)
{
	if (site->outer != tally->callers.inside)
		callers_move_inside(&tally->callers, site->outer);
	if (site->is_entry && tally->traits & KEY_NAMES_INLINED)
		count_inlined_calls(tally, site, before);
	if (tally->callers.entered)
		count_call(tally, outermost_site(site));
	tally->callers.entered = false;
}

static inline void aim_at(struct account *account, const struct itrace_access *access)
{
	struct tally *tally = account->tally;

	if (tally->by_data && account->is_counted)
		aim(account, target_at(&tally->targets, tally->dweller, access->address));
}

static inline void count_insn(struct account *account, const uint64_t *cycles)
{
	charge(account, COST_INSTRUCTIONS, 1);
	if (account->tally->in_kernel)
		charge(account, COST_KERNEL_INSTRUCTIONS, 1);
	if (cycles) {
		charge(account, COST_CYCLES, *cycles);
		charge(account, COST_MEASURED, 1);
	}
	weigh(account);
}

/* What is not counted still passes through the models, since it leaves its mark on them. */
static void add_insns(struct tally *tally, const struct part *part)
{
	const struct itrace_event *event = part->event;
	const struct itrace_access *accesses = event->block.accesses;
	const uint64_t *cycles = cycles_of(tally->sites.reader, event);
	struct account account = { .tally = tally, .is_counted = part->is_counted };
	size_t next = accesses_before_insn(event, part->first);

	for (size_t i = part->first; i < part->end; i++) {
		size_t first = next, end = accesses_before_insn(event, i + 1);

		account.site = part->sites[i];
		aim(&account, tally->targets.none);
		if (tally->plan.inclusive && part->is_counted)
			follow_calls(tally, account.site, i ? part->sites[i - 1] : part->before);
		if (first < end)
			aim_at(&account, &accesses[first]);
		count_insn(&account, cycles ? &cycles[i] : NULL);
		if (tally->plan.modelled)
			model_fetch(&account, event->block.code->insns[i]);
		for (; next < end; next++) {
			if (next != first)
				aim_at(&account, &accesses[next]);
			charge(&account, accesses[next].store ? COST_STORES : COST_LOADS, 1);
			if (tally->plan.modelled)
				model_data(&account, &accesses[next]);
		}
	}
	if (tally->plan.modelled && part->end == event->block.code->insn_count)
		model_branch(&account, event);
}

/*
 * What a batch leaves out of inclusive costs, which need the total all along. Neighbours in one
 * row and one inlined call are taken together.
 */
static inline void count_inclusive(struct tally *tally, const struct part *part)
{
	const struct itrace_event *event = part->event;
	struct site *const *sites = part->sites;

	for (size_t first = 0, end, next = 0; first < part->end; first = end) {
		struct site *site = sites[first];
		struct row *row = rows_get(&tally->rows, site, tally->context, NULL);
		size_t accesses, stores = 0;

		follow_calls(tally, site, first ? sites[first - 1] : part->before);
		for (end = first + 1; end < part->end && sites[end]->group == site->group &&
		     sites[end]->outer == site->outer;)
			end++;
		accesses = accesses_before_insn(event, end) - next;
		for (size_t i = 0; i < accesses; i++)
			stores += event->block.accesses[next++].store;
		add_counts(&tally->total, end - first, accesses - stores, stores);
		if (!row->open_calls)
			add_counts(&row->inclusive, end - first, accesses - stores, stores);
	}
}

/* Misses and times must be charged while the right calls are open. */
static inline bool can_batch(const struct tally *tally, const struct part *part)
{
	return !(tally->plan.inclusive && tally->plan.modelled) && !tally->plan.timed &&
	       part->is_counted && !tally->in_kernel &&
	       part->end - part->first == part->event->block.code->insn_count &&
	       !has_cycles(part->event) && fits_batch(part->event);
}

/* Adds to the rows what a batch leaves out with keys BY_ACCESS, and gives each access's values. */
static inline void count_accesses(struct tally *tally, const struct part *part,
				  const struct values **targets)
{
	const struct itrace_event *event = part->event;

	for (size_t next = 0, end = 0, i = 0; next < event->block.access_count; next++) {
		const struct itrace_access *access = &event->block.accesses[next];
		enum cost cost = access->store ? COST_STORES : COST_LOADS;
		bool is_first = next == end;
		struct row *row;

		while (event->block.access_ends[i] <= next)
			i++;
		end = event->block.access_ends[i];
		targets[next] = target_at(&tally->targets, tally->dweller, access->address);
		row = rows_get(&tally->rows, part->sites[i], tally->context, targets[next]);
		row->self.of[COST_INSTRUCTIONS] += is_first;
		row->self.of[cost]++;
	}
}

/* The models' part of add_insns(), for a block that is in a batch */
static inline void model_block(struct tally *tally, const struct part *part,
			       const struct values *const *targets)
{
	const struct itrace_event *event = part->event;
	struct account account = { .tally = tally, .is_counted = true };

	for (size_t i = 0, next = 0; i < part->end; i++) {
		size_t end = accesses_before_insn(event, i + 1);

		account.site = part->sites[i];
		aim(&account, tally->by_data && next < end ? targets[next] : tally->targets.none);
		model_fetch(&account, event->block.code->insns[i]);
		for (; next < end; next++) {
			if (tally->by_data)
				aim(&account, targets[next]);
			model_data(&account, &event->block.accesses[next]);
		}
	}
	model_branch(&account, event);
}

void charge_part(struct tally *tally, const struct part *part)
{
	const struct values *targets[BATCH_ACCESSES_MAX];

	if (!can_batch(tally, part)) {
		add_insns(tally, part);
		return;
	}
	batches_add(&tally->batches, part->event, part->sites, tally->context);
	if (tally->plan.inclusive)
		count_inclusive(tally, part);
	if (tally->by_data)
		count_accesses(tally, part, targets);
	if (tally->plan.modelled)
		model_block(tally, part, targets);
}

void charge_wait(struct tally *tally, struct site *site, unsigned int syscalls)
{
	struct account account = { .tally = tally, .site = site, .is_counted = true };

	if (tally->plan.inclusive)
		callers_move_inside(&tally->callers, site->outer);
	aim(&account, tally->targets.none);
	charge(&account, COST_SYSCALLS, syscalls);
	weigh(&account);
}
