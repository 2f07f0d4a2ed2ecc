// SPDX-License-Identifier: GPL-2.0
/* Follows the events, to know in which context each cost arises. */
#include <inttypes.h>

#include "analysis/profile/charge.h"
#include "analysis/profile/observer.h"

struct tallied_thread {
	struct site *last_site;
	const char *syscall;	/* the one that it made last */
	bool in_syscall;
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

static struct site *const *take_block(struct tally *tally, const struct itrace_event *event)
{
	size_t count = event->block.code->insn_count;
	struct tallied_thread *thread = thread_now(tally);
	struct part part = {
		.event = event,
		.sites = sites_of_block(&tally->sites, event->block.code),
		.before = thread->last_site,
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
		set_context(tally, event->block.code->insns[0]->flags & ITRACE_BLOCK_KERNEL);
		charge_part(tally, &part);
	}
	tally->callers.entered = false;
	if (event->type == ITRACE_EVENT_BLOCK)
		thread->last_site = part.sites[count - 1];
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
	charge_wait(tally, thread->last_site ?: &tally->nowhere, calls);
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
