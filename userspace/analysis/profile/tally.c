// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "analysis/profile/observer.h"
#include "analysis/profile/tally.h"
#include "formats/cycles.h"

struct tallied_thread {
	struct site *last_site;
	const char *syscall;	/* the one that it made last */
	bool in_syscall;
};

/* Those instructions of a block for which the keys BY_THREAD have the same values */
struct part {
	const struct itrace_event *event;
	struct site *const *sites;
	size_t first;
	size_t end;
	bool is_counted;
};

/* Where an instruction's costs go */
struct account {
	struct tally *tally;
	struct site *site;
	const struct values *target;
	struct row *row;	/* NULL until it is needed */
	bool is_counted;
};

unsigned int tally_plan_traits(const struct tally_plan *plan)
{
	unsigned int traits = 0;

	for (size_t i = 0; i < plan->key_count; i++)
		traits |= plan->keys[i].traits;
	return traits;
}

static bool needs_order(const struct tally_plan *plan)
{
	for (size_t i = 0; i < plan->key_count; i++) {
		if (plan->keys[i].basis == BY_ACCESS || plan->keys[i].probe)
			return true;
	}
	return plan->inclusive || plan->timed || plan->modelled || scope_flags(&plan->scope);
}

uint64_t tally_plan_flags(const struct tally_plan *plan)
{
	bool stacks = plan->inclusive || tally_plan_traits(plan) & KEY_NEEDS_STACKS;

	return ITRACE_READ_BLOCKS | ITRACE_READ_PARALLEL | (stacks ? ITRACE_READ_STACKS : 0) |
	       (needs_order(plan) ? 0 : ITRACE_READ_REPEATS) |
	       (scope_flags(&plan->scope) ?: ITRACE_READ_NO_INLINED);
}

static void init_rows(struct tally *tally)
{
	struct rows *rows = &tally->rows;

	rows->now.reader = tally->sites.reader;
	rows->now.mangled = tally->plan.mangled;
	rows->key_count = tally->plan.key_count;
	for (size_t i = 0; i < rows->key_count; i++) {
		rows->keys[i] = tally->plan.keys[i];
		rows->keys[i].index = i;
		tally->by_data |= rows->keys[i].basis == BY_ACCESS;
		tally->follows_variables |= rows->keys[i].probe == &global_probe;
	}
}

struct tally *tally_create(struct itrace_reader *reader, const struct tally_plan *plan)
{
	struct tally *tally = new_items(struct tally, 1);

	tally->plan = *plan;
	scope_copy(&tally->plan.scope, &plan->scope);
	tally->traits = tally_plan_traits(plan);
	tally->sites.reader = reader;
	tally->sites.inlining = tally->traits & KEY_NAMES_INLINED ||
				(plan->inclusive && tally->traits & KEY_NEEDS_LINES);
	init_rows(tally);
	tally->observer = observer_create(reader, plan->keys, plan->key_count,
					  &tally->rows.now.names);
	if (tally->observer)
		tally->rows.now.probed = &tally->observer->values;
	if (tally->by_data)
		targets_init(&tally->targets, &tally->rows, tally->traits, tally->observer);
	tally->follows_spaces = plan->modelled || tally->traits & KEY_NEEDS_SPACES;
	tally->batches = (struct batches){ .rows = &tally->rows, .no_target = tally->targets.none };
	tally->callers = (struct callers){
		.rows = &tally->rows,
		.sites = &tally->sites,
		.total = &tally->total,
		.timing = plan->timed ? &tally->timing : NULL,
		.only_counts = !plan->modelled && !plan->timed,
	};
	for (int i = 0; plan->modelled && i < CACHE_LEVELS; i++)
		cache_init(&tally->caches[i], &plan->geometries[i]);
	return tally;
}

void tally_destroy(struct tally *tally)
{
	if (!tally)
		return;
	for (int i = 0; i < CACHE_LEVELS; i++)
		cache_destroy(&tally->caches[i]);
	spaces_clear(&tally->spaces);
	targets_clear(&tally->targets);
	observer_destroy(tally->observer);
	timing_clear(&tally->timing);
	sites_clear(&tally->sites);
	rows_clear(&tally->rows);
	scope_clear(&tally->plan.scope);
	free(tally->batches.by_block.items);
	free(tally->callers.open.items);
	free(tally->threads.items);
	free(tally);
}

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

static struct tallied_thread *thread_now(struct tally *tally)
{
	return item_at(&tally->threads, tally->rows.now.thread->index, struct tallied_thread);
}

static inline void set_context(struct tally *tally, bool in_kernel)
{
	if (!tally->context || in_kernel != tally->in_kernel) {
		const struct values *before = tally->context;

		tally->in_kernel = in_kernel;
		tally->rows.now.syscall = in_kernel ? thread_now(tally)->syscall ?: UNKNOWN : NULL;
		tally->context = rows_values(&tally->rows, BY_THREAD);
		if (tally->context != before)
			callers_forget(&tally->callers);
	}
	if (tally->plan.inclusive && !tally->callers.are_known)
		callers_find(&tally->callers, tally->context);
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
			follow_calls(tally, account.site,
				     i ? part->sites[i - 1] : thread_now(tally)->last_site);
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

		follow_calls(tally, site, first ? sites[first - 1] : thread_now(tally)->last_site);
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

static inline void add_part(struct tally *tally, const struct part *part)
{
	const struct values *targets[BATCH_ACCESSES_MAX];

	set_context(tally, part->event->block.code->insns[0]->flags & ITRACE_BLOCK_KERNEL);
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

static struct site *const *take_block(struct tally *tally, const struct itrace_event *event)
{
	size_t count = event->block.code->insn_count;
	struct part part = {
		.event = event,
		.sites = sites_of_block(&tally->sites, event->block.code),
		.end = count,
		.is_counted = scope_holds(&tally->plan.scope, tally->sites.reader),
	};

	if (event->chunk_flags & ITRACE_CHUNK_ACCESSES) {
		tally->with_accesses += count * event->block.repeats;
		if (event->block.accesses_unknown)
			tally->accesses_unknown += event->block.repeats;
	}
	if (event->chunk_flags & ITRACE_CHUNK_IMPORTED) {
		tally->imported = true;
		tally->callers.only_counts = false;
	}
	if (tally->traits & KEY_NEEDS_SPACES)
		dweller_learn(tally->dweller, tally->sites.reader, event);
	for (; part.first < count; part.first = part.end) {
		if (tally->observer && observer_reach(tally->observer, event, part.first, &part.end))
			tally->context = NULL;
		add_part(tally, &part);
	}
	tally->callers.entered = false;
	if (event->type == ITRACE_EVENT_BLOCK)
		thread_now(tally)->last_site = part.sites[count - 1];
	return part.is_counted ? part.sites : NULL;
}

static const char *syscall_name(struct tally *tally, const struct itrace_event *event)
{
	char number[24];

	snprintf(number, sizeof(number), "%" PRId64, event->syscall.nr);
	return name_value(&tally->rows.now.names, itrace_syscall_name(event->machine,
			  event->syscall.compat, event->syscall.nr) ?: number).name;
}

static void follow_syscalls(struct tally *tally, struct tallied_thread *thread,
			    const struct itrace_event *event)
{
	switch (event->type) {
	case ITRACE_EVENT_SYSCALL:
		thread->syscall = syscall_name(tally, event);
		thread->in_syscall = true;
		break;
	case ITRACE_EVENT_LOST:
		/* After a gap the thread may be in some other call. */
		if (event->lost.reason != ITRACE_LOST_CHILD)
			*thread = (struct tallied_thread){};
		break;
	case ITRACE_EVENT_SYSRET:
	case ITRACE_EVENT_WINDOW:
	case ITRACE_EVENT_STOP:
	case ITRACE_EVENT_EXIT:
		thread->in_syscall = false;
		break;
	default:
		break;
	}
}

/* A system call, and time in which no instruction is seen, go to the thread's last one. */
static void take_event(struct tally *tally, const struct itrace_event *event)
{
	bool calls = event->type == ITRACE_EVENT_SYSCALL;
	bool sleeps = event->type == ITRACE_EVENT_SWITCH;
	struct tallied_thread *thread = thread_now(tally);
	struct account account = { .tally = tally, .is_counted = true };

	tally->context = NULL;
	follow_syscalls(tally, thread, event);
	if (tally->follows_variables && !variables_update(&tally->rows.now.variables, event))
		need(NULL);
	if (!(calls && tally->traits & KEY_COUNTS_SYSCALLS) &&
	    !(tally->plan.timed && (thread->in_syscall || sleeps)))
		return;
	if (!scope_holds(&tally->plan.scope, tally->sites.reader))
		return;

	set_context(tally, thread->in_syscall);
	account.site = thread->last_site ?: &tally->nowhere;
	if (tally->plan.inclusive)
		callers_move_inside(&tally->callers, account.site->outer);
	aim(&account, tally->targets.none);
	charge(&account, COST_SYSCALLS, calls);
	weigh(&account);
	if (tally->plan.timed && sleeps)
		timing_sleep(&tally->timing);
}

struct site *const *tally_add(struct tally *tally, const struct itrace_event *event)
{
	bool is_frame = event->type == ITRACE_EVENT_ENTER || event->type == ITRACE_EVENT_LEAVE;

	if (tally->observer)
		observer_follow(tally->observer, event);
	/* These come only for the observer's sake, and must not change a time. */
	if (!event->thread || event->type == ITRACE_EVENT_MEMORY || event->type == ITRACE_EVENT_REGION)
		return NULL;
	if (event->thread != tally->rows.now.thread) {
		tally->rows.now.thread = event->thread;
		tally->context = NULL;
		tally->callers.entered = false;
	}
	if (event->type == ITRACE_EVENT_CYCLES)
		return NULL;
	/* A frame may be left at the trace's end, long after its thread's last stamp. */
	if (is_frame) {
		if (!tally->context && tally->callers.are_known)
			callers_forget(&tally->callers);
		callers_follow(&tally->callers, event);
		return NULL;
	}
	if (tally->plan.timed && timing_is_due(&tally->timing, event)) {
		callers_forget(&tally->callers);
		timing_stamp(&tally->timing, event);
	}
	if (tally->follows_spaces)
		tally->dweller = spaces_follow(&tally->spaces, event);
	if (event->type == ITRACE_EVENT_BLOCK || event->type == ITRACE_EVENT_REPEATS)
		return take_block(tally, event);
	take_event(tally, event);
	return NULL;
}

void tally_finish(struct tally *tally)
{
	callers_forget(&tally->callers);
	batches_finish(&tally->batches);
	timing_finish(&tally->timing, &tally->rows);
	rows_finish(&tally->rows);
	tally->total = (struct costs){};
	for (size_t i = 0; i < tally->rows.count; i++)
		costs_add(&tally->total, &row_at(&tally->rows, i)->self);
}
