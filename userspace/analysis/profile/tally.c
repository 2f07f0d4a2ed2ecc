// SPDX-License-Identifier: GPL-2.0
/*
 * Inclusive cost: an instruction counts once in its own row, and once in each
 * other row that holds a call on its stack. So recursion adds nothing twice.
 * Inlined calls are taken from the sites, which is much faster than their events.
 */
#include <inttypes.h>

#include "analysis/profile/tally.h"
#include "formats/cycles.h"

struct tallied_thread {
	struct site *last_site;
	const char *syscall;	/* the one that it made last */
	bool in_syscall;
};

/* Both are NULL for a frame that has no known call. */
struct open_call {
	struct site *site;
	struct row *row;
};

struct data_name {
	const char *original;
	const char *name;
};

/* Where an instruction's costs go */
struct account {
	struct tally *tally;
	struct site *site;
	struct row *row;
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
		if (plan->keys[i].basis == BY_ACCESS || plan->keys[i].variable)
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

struct tally *tally_create(struct itrace_reader *reader, const struct tally_plan *plan)
{
	struct tally *tally = new_items(struct tally, 1);

	tally->plan = *plan;
	scope_copy(&tally->plan.scope, &plan->scope);
	tally->traits = tally_plan_traits(plan);
	tally->sites.reader = reader;
	tally->sites.inlining = tally->traits & KEY_NAMES_INLINED ||
				(plan->inclusive && tally->traits & KEY_NEEDS_LINES);
	tally->rows.now.reader = reader;
	tally->rows.now.mangled = plan->mangled;
	tally->rows.key_count = plan->key_count;
	for (size_t i = 0; i < plan->key_count; i++) {
		tally->rows.keys[i] = plan->keys[i];
		tally->by_data |= plan->keys[i].basis == BY_ACCESS;
		tally->follows_variables |= !!plan->keys[i].variable;
	}
	tally->only_counts = !plan->inclusive && !plan->timed && !plan->modelled && !tally->by_data;
	if (tally->by_data)
		tally->no_data = name_value(&tally->rows.now, "[none]").name;
	for (int i = 0; plan->modelled && i < CACHE_LEVELS; i++)
		cache_init(&tally->caches[i], &plan->geometries[i]);
	return tally;
}

void tally_destroy(struct tally *tally)
{
	for (int i = 0; i < CACHE_LEVELS; i++)
		cache_destroy(&tally->caches[i]);
	spaces_clear(&tally->spaces);
	itrace_table_clear(&tally->data_names);
	timing_clear(&tally->timing);
	sites_clear(&tally->sites);
	rows_clear(&tally->rows);
	scope_clear(&tally->plan.scope);
	free(tally->callers.items);
	free(tally->threads.items);
	free(tally);
}

static inline void charge(const struct account *account, enum cost cost, uint64_t amount)
{
	if (!account->row)
		return;
	account->tally->total.of[cost] += amount;
	account->site->costs.of[cost] += amount;
	account->row->self.of[cost] += amount;
	if (account->tally->plan.inclusive && !account->row->open_calls)
		account->row->inclusive.of[cost] += amount;
}

static inline void weigh(const struct account *account)
{
	if (account->tally->plan.timed && account->row) {
		charge(account, COST_WEIGHT, 1);
		timing_note(&account->tally->timing, account->row);
	}
}

/* Adds the total so far to the row's inclusive costs, or takes it off. */
static inline void add_total(const struct tally *tally, struct row *row, bool adds)
{
#pragma GCC unroll 8
	for (int i = 0; i <= COST_CALLED; i++)
		row->inclusive.of[i] += adds ? tally->total.of[i] : -tally->total.of[i];
	if (!tally->plan.modelled && !tally->plan.timed && !tally->imported)
		return;
	for (int i = COST_CALLED + 1; i < COSTS; i++)
		row->inclusive.of[i] += adds ? tally->total.of[i] : -tally->total.of[i];
}

static inline void open_call(struct tally *tally, struct site *site)
{
	struct row *row = site ? rows_get(&tally->rows, site, tally->context, NULL) : NULL;

	*item_at(&tally->callers, tally->caller_count++, struct open_call) =
		(struct open_call){ site, row };
	if (row && !row->open_calls++)
		add_total(tally, row, false);
	if (row && tally->plan.timed)
		timing_note(&tally->timing, row);
}

/* Returns the inlined call that holds it, or NULL. */
static inline struct site *close_call(struct tally *tally)
{
	struct open_call *call = (struct open_call *)tally->callers.items + --tally->caller_count;

	if (!call->row)
		return NULL;
	if (!--call->row->open_calls)
		add_total(tally, call->row, true);
	return call->site->outer;
}

/* Makes @call, and those that hold it, the open inlined calls of the top frame. */
static void move_inside(struct tally *tally, struct site *call)
{
	while (tally->inside && (!call || tally->inside->call->depth > call->call->depth))
		tally->inside = close_call(tally);
	if (!call || tally->inside == call)
		return;
	if (tally->inside != call->outer)
		move_inside(tally, call->outer);
	open_call(tally, call);
	tally->inside = call;
}

static struct site *outermost(struct site *site)
{
	while (site->outer)
		site = site->outer;
	return site;
}

static void enter_frame(struct tally *tally, const struct itrace_frame *frame)
{
	struct site *site = NULL;

	if (frame->site)
		site = site_of(&tally->sites, frame->site, host_of(frame->caller)->function);
	if (site && frame->kind == ITRACE_FRAME_TAIL && frame->function->cold)
		site = outermost(site);
	move_inside(tally, site ? site->outer : NULL);
	open_call(tally, site);
	tally->inside = NULL;
}

/* Brings the inclusive costs up to date. The stack's rows are looked up again when needed. */
static void forget_callers(struct tally *tally)
{
	while (tally->caller_count)
		close_call(tally);
	tally->inside = NULL;
	tally->callers_known = false;
}

static void enter_frames(struct tally *tally, const struct itrace_frame *frame)
{
	if (!frame)
		return;
	enter_frames(tally, host_of(frame->caller));
	enter_frame(tally, frame);
}

static void find_callers(struct tally *tally)
{
	const struct itrace_frame *frame = itrace_stack(tally->sites.reader);

	tally->callers_known = true;
	tally->frames = frame ? frame->depth + 1 : 0;
	enter_frames(tally, host_of(frame));
}

static void follow_stack(struct tally *tally, const struct itrace_event *event)
{
	const struct itrace_frame *frame = event->frame;
	bool enters = event->type == ITRACE_EVENT_ENTER;

	if (!frame->inlined)
		tally->entered = enters && !frame->resumed;
	if (!tally->callers_known)
		return;
	if (tally->frames != frame->depth + !enters || !tally->context) {
		forget_callers(tally);
		return;
	}
	tally->frames = frame->depth + enters;
	if (frame->inlined)
		return;
	if (enters) {
		enter_frame(tally, frame);
		return;
	}
	move_inside(tally, NULL);
	tally->inside = close_call(tally);
}

static struct tallied_thread *thread_now(struct tally *tally)
{
	return item_at(&tally->threads, tally->rows.now.thread->index, struct tallied_thread);
}

static void set_context(struct tally *tally, bool in_kernel)
{
	if (!tally->context || in_kernel != tally->in_kernel) {
		const struct values *before = tally->context;

		tally->in_kernel = in_kernel;
		tally->rows.now.syscall = in_kernel ? thread_now(tally)->syscall ?: UNKNOWN : NULL;
		tally->context = rows_values(&tally->rows, BY_THREAD);
		if (tally->context != before)
			forget_callers(tally);
	}
	if (tally->plan.inclusive && !tally->callers_known)
		find_callers(tally);
}

static const char *data_name(struct tally *tally, uint64_t address)
{
	struct spot spot = dweller_find(tally->dweller, address);
	const struct itrace_symbol *variable = spot_variable(tally->sites.reader, &spot);
	const char *original = variable ? variable->name : spot_area_name(&spot);
	struct data_name *known = entry_for(&tally->data_names, &original, struct data_name);

	if (!known->name)
		known->name = name_value(&tally->rows.now, original).name;
	return known->name;
}

static inline struct misses model_access(struct tally *tally, enum cache_level level,
					 uint64_t address, uint64_t size)
{
	return cache_access(&tally->caches[level], &tally->caches[CACHE_LL],
			    tally->dweller->space->id, address, size);
}

static inline void add_access(const struct account *account, const struct itrace_access *access)
{
	struct misses misses;

	charge(account, access->store ? COST_STORES : COST_LOADS, 1);
	if (!account->tally->plan.modelled)
		return;
	misses = model_access(account->tally, CACHE_D1, access->address, access->size);
	if (!misses.first)
		return;
	charge(account, COST_D1_MISSES, misses.first);
	charge(account, COST_D1_STORE_MISSES, access->store ? misses.first : 0);
	charge(account, COST_LL_MISSES, misses.last);
}

static inline void model_fetch(const struct account *account, const struct itrace_insn *insn)
{
	struct misses misses = model_access(account->tally, CACHE_I1, insn->ip, insn->length);

	if (misses.first) {
		charge(account, COST_I1_MISSES, misses.first);
		charge(account, COST_LL_CODE_MISSES, misses.last);
	}
}

static void model_branch(const struct account *account, const struct itrace_event *event)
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

static inline void open_account(struct account *account, const struct itrace_access *access)
{
	struct tally *tally = account->tally;
	const char *data = tally->by_data && access ? data_name(tally, access->address) :
						      tally->no_data;

	account->row = rows_get(&tally->rows, account->site, tally->context, data);
}

static void count_call(struct tally *tally, struct site *callee)
{
	struct account account = { .tally = tally, .site = callee };

	open_account(&account, NULL);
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
	if (site->outer != tally->inside)
		move_inside(tally, site->outer);
	if (site->is_entry && tally->traits & KEY_NAMES_INLINED)
		count_inlined_calls(tally, site, before);
	if (tally->entered)
		count_call(tally, outermost(site));
	tally->entered = false;
}

/* What is not @counted still passes through the models, since it leaves its mark on them. */
static void add_block(struct tally *tally, const struct itrace_event *event,
		      struct site *const *sites, bool counted)
{
	const struct itrace_block *block = event->block.code;
	const struct itrace_access *accesses = event->block.accesses;
	const uint64_t *cycles = cycles_of(tally->sites.reader, event);
	struct account account = { .tally = tally };
	size_t next = 0;

	for (size_t i = 0; i < block->insn_count; i++) {
		size_t end = event->block.access_count ? event->block.access_ends[i] : 0;
		size_t first = next;

		account.site = sites[i];
		if (tally->plan.inclusive && counted)
			follow_calls(tally, sites[i], i ? sites[i - 1] : thread_now(tally)->last_site);
		if (counted)
			open_account(&account, first < end ? &accesses[first] : NULL);
		charge(&account, COST_INSTRUCTIONS, 1);
		if (tally->in_kernel)
			charge(&account, COST_KERNEL_INSTRUCTIONS, 1);
		if (cycles) {
			charge(&account, COST_CYCLES, cycles[i]);
			charge(&account, COST_MEASURED, 1);
		}
		weigh(&account);
		if (tally->plan.modelled)
			model_fetch(&account, block->insns[i]);
		for (; next < end; next++) {
			if (tally->by_data && counted && next != first)
				open_account(&account, &accesses[next]);
			add_access(&account, &accesses[next]);
		}
	}
	if (tally->plan.modelled)
		model_branch(&account, event);
	tally->entered = false;
	thread_now(tally)->last_site = account.site;
}

/* As add_block(), for a plan that only counts. The total is left to tally_finish(). */
static inline void count_block(struct tally *tally, const struct itrace_event *event,
			       struct site *const *sites)
{
	const struct values *context = tally->context;
	size_t count = event->block.code->insn_count;
	uint64_t times = event->block.repeats;

	for (size_t i = 0; i < count; i++) {
		rows_get(&tally->rows, sites[i], context, NULL)->self.of[COST_INSTRUCTIONS] += times;
		sites[i]->costs.of[COST_INSTRUCTIONS] += times;
	}
	for (size_t next = 0, i = 0; next < event->block.access_count; next++) {
		enum cost cost = event->block.accesses[next].store ? COST_STORES : COST_LOADS;

		while (event->block.access_ends[i] <= next)
			i++;
		sites[i]->row->self.of[cost] += times;
		sites[i]->costs.of[cost] += times;
	}
	if (event->type == ITRACE_EVENT_BLOCK)
		thread_now(tally)->last_site = sites[count - 1];
}

static struct site *const *take_block(struct tally *tally, const struct itrace_event *event)
{
	const struct itrace_block *block = event->block.code;
	struct site *const *sites = sites_of_block(&tally->sites, block);
	bool counted = scope_holds(&tally->plan.scope, tally->sites.reader);

	if (event->chunk_flags & ITRACE_CHUNK_ACCESSES) {
		tally->with_accesses += block->insn_count * event->block.repeats;
		tally->accesses_unknown += event->block.accesses_unknown * event->block.repeats;
	}
	tally->imported |= event->chunk_flags & ITRACE_CHUNK_IMPORTED;
	if (tally->by_data)
		dweller_learn(tally->dweller, tally->sites.reader, event);
	set_context(tally, block->insns[0]->flags & ITRACE_BLOCK_KERNEL);
	if (tally->only_counts && counted && !tally->in_kernel && !has_cycles(event))
		count_block(tally, event, sites);
	else
		add_block(tally, event, sites, counted);
	return counted ? sites : NULL;
}

static const char *syscall_name(struct tally *tally, const struct itrace_event *event)
{
	char number[24];

	snprintf(number, sizeof(number), "%" PRId64, event->syscall.nr);
	return name_value(&tally->rows.now, itrace_syscall_name(event->machine,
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
	struct account account = { .tally = tally };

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
		move_inside(tally, account.site->outer);
	open_account(&account, NULL);
	charge(&account, COST_SYSCALLS, calls);
	weigh(&account);
	if (tally->plan.timed && sleeps)
		timing_sleep(&tally->timing);
}

struct site *const *tally_add(struct tally *tally, const struct itrace_event *event)
{
	bool is_frame = event->type == ITRACE_EVENT_ENTER || event->type == ITRACE_EVENT_LEAVE;

	if (!event->thread)
		return NULL;
	if (event->thread != tally->rows.now.thread) {
		tally->rows.now.thread = event->thread;
		tally->context = NULL;
		tally->entered = false;
	}
	if (event->type == ITRACE_EVENT_CYCLES)
		return NULL;
	/* A frame may be left at the trace's end, long after its thread's last stamp. */
	if (is_frame) {
		follow_stack(tally, event);
		return NULL;
	}
	if (tally->plan.timed && timing_is_due(&tally->timing, event)) {
		forget_callers(tally);
		timing_stamp(&tally->timing, event);
	}
	if (tally->plan.modelled || tally->by_data)
		tally->dweller = spaces_follow(&tally->spaces, event);
	if (event->type == ITRACE_EVENT_BLOCK || event->type == ITRACE_EVENT_REPEATS)
		return take_block(tally, event);
	take_event(tally, event);
	return NULL;
}

void tally_finish(struct tally *tally)
{
	forget_callers(tally);
	timing_finish(&tally->timing, &tally->rows);
	rows_finish(&tally->rows);
	tally->total = (struct costs){};
	for (size_t i = 0; i < tally->rows.count; i++)
		costs_add(&tally->total, &row_at(&tally->rows, i)->self);
}
