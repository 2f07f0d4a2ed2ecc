// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>

#include "analysis/compare/steps.h"

struct walker {
	size_t execs;
	uint32_t mmap_count;
	uint8_t news;
	bool in_window;
	uint64_t unseen_return;
	const struct site *last_site;	/* if its latest block was compared */
};

void stepper_init(struct stepper *stepper, struct itrace_reader *reader,
		  const struct step_rules *rules, const struct family *family)
{
	*stepper = (struct stepper){
		.reader = reader,
		.rules = rules,
		.family = family,
		.sites.reader = reader,
	};
	scope_copy(&stepper->scope, &rules->scope);
}

void stepper_close(struct stepper *stepper)
{
	free(stepper->threads.items);
	spaces_clear(&stepper->spaces);
	sites_clear(&stepper->sites);
	scope_clear(&stepper->scope);
	itrace_close(stepper->reader);
}

static struct step *add_step(struct stepper *stepper, const struct itrace_event *event,
			     enum step_kind kind)
{
	struct step *step = &stepper->steps[stepper->count++];

	step->kind = kind;
	step->news = 0;
	step->resumed_at = 0;
	step->time = event->time;
	return step;
}

static uint64_t landmark_of(const struct stepper *stepper, const struct dweller *dweller,
			    const struct spot *spot, uint64_t address)
{
	if (spot->area == AREA_STACK)
		return spot->number ? dweller->stack : dweller->space->stack_top;
	if (spot->area == AREA_UNKNOWN || spot->area == AREA_LISTED)
		return family_bias_at(stepper->family, dweller->space, address);
	return spot->area == AREA_OBJECT ? address - spot->offset : 0;
}

static struct touch touch_of(const struct stepper *stepper, const struct dweller *dweller,
			     const struct itrace_access *access)
{
	struct spot spot = dweller_find(dweller, access->address);

	return (struct touch){
		.address = access->address,
		.size = access->size,
		.stack = dweller->space->stack,
		.landmark = landmark_of(stepper, dweller, &spot, access->address),
		.spot = spot,
		.shape = dweller->space->shape,
		.has_siblings = dweller->space->threads > 1,
		.store = access->store,
	};
}

/* Returns its last instruction. */
static const struct site *add_block(struct stepper *stepper, const struct itrace_event *event,
				    const struct dweller *dweller)
{
	struct site *const *sites = sites_of_block(&stepper->sites, event->block.code);
	bool data = dweller && event->block.access_count;
	size_t next = 0;

	for (size_t i = 0; i < event->block.code->insn_count; i++) {
		struct step *step = add_step(stepper, event, STEP_INSN);

		step->site = sites[i];
		step->ip = event->block.code->insns[i]->ip;
		step->news = dweller && event->block.accesses_unknown ? STEP_UNLISTED : 0;
		for (; data && next < event->block.access_ends[i]; next++) {
			step = add_step(stepper, event, STEP_ACCESS);
			step->touch = touch_of(stepper, dweller, &event->block.accesses[next]);
			step->touch.return_address = next + 1 == event->block.access_ends[i] &&
						     shows_stack(sites[i]->insn);
		}
	}
	return sites[event->block.code->insn_count - 1];
}

static struct dweller *follow_memory(struct stepper *stepper, struct walker *walker,
				     const struct itrace_event *event)
{
	struct dweller *dweller = spaces_follow(&stepper->spaces, event);

	walker->execs += event->type == ITRACE_EVENT_EXEC;
	if (event->type == ITRACE_EVENT_EXEC || event->type == ITRACE_EVENT_WINDOW)
		walker->news |= STEP_NEW_PAGES | STEP_NEW_STACK;
	if (walker->mmap_count != dweller->mmap_count)
		walker->news |= STEP_NEW_PAGES;
	walker->mmap_count = dweller->mmap_count;
	if (event->type == ITRACE_EVENT_REGION)
		dweller_learn_region(dweller, stepper->reader, event);
	if (event->type != ITRACE_EVENT_BLOCK)
		return dweller;

	/* A thread may use its stack before its first call shows where that is. */
	if (!dweller->stack) {
		const struct member *member = family_find(stepper->family, event->tid);

		if (member && walker->execs < member->stacks.count)
			dweller_set_stack(dweller,
					  ((uint64_t *)member->stacks.items)[walker->execs]);
	}
	dweller_learn(dweller, stepper->reader, event);
	dweller_learn_top(dweller, event);
	return dweller;
}

static bool is_loader(const struct itrace_object *object)
{
	return object && !fnmatch("ld[-.6]*so*", basename(object->path), 0);
}

static bool is_compared(struct stepper *stepper, const struct itrace_insn *insn)
{
	if (!scope_holds(&stepper->scope, stepper->reader))
		return false;
	if (insn->flags & ITRACE_BLOCK_KERNEL)
		return stepper->rules->kernel;
	if (insn->map != stepper->last_map)
		stepper->in_loader = insn->map && is_loader(insn->map->object);
	stepper->last_map = insn->map;
	return stepper->rules->loader || !stepper->in_loader;
}

static bool asks_for_callees(const struct scope *scope)
{
	const struct pattern *patterns = scope->patterns.items;

	for (size_t i = 0; i < scope->patterns.count; i++) {
		if (patterns[i].with_callees)
			return true;
	}
	return false;
}

static void add_event(struct stepper *stepper, struct walker *walker,
		      const struct itrace_event *event)
{
	const struct site *last = walker->last_site;

	if (event->type == ITRACE_EVENT_WINDOW)
		walker->in_window = event->window.open;
	if (stepper->window && !walker->in_window)
		return;
	switch (event->type) {
	case ITRACE_EVENT_LOST:
		if (event->lost.reason != ITRACE_LOST_CHILD)
			add_step(stepper, event, STEP_GAP);
		break;
	case ITRACE_EVENT_EXIT:
	case ITRACE_EVENT_STOP:
		if (!stepper->window)
			add_step(stepper, event, event->type == ITRACE_EVENT_EXIT ? STEP_EXIT : STEP_STOP);
		break;
	case ITRACE_EVENT_SKIPPED:
		if (last && !stepper->skipped_call && asks_for_callees(&stepper->scope) &&
		    (itrace_taken_kind(last->insn) == ITRACE_INSN_CALL ||
		     itrace_taken_kind(last->insn) == ITRACE_INSN_CALL_INDIRECT))
			stepper->skipped_call = last;
		break;
	case ITRACE_EVENT_PASSED:
		stepper->syscall_cut |= stepper->rules->kernel && last &&
					event->passed.reason == ITRACE_PASSED_TOO_LONG;
		break;
	default:
		break;
	}
}

void stepper_add(struct stepper *stepper, const struct itrace_event *event, bool wanted)
{
	struct walker *walker = item_at(&stepper->threads, event->thread->index, struct walker);
	struct dweller *dweller = NULL;
	const struct itrace_insn *last;

	if (stepper->rules->data)
		dweller = follow_memory(stepper, walker, event);
	stepper->count = 0;
	if (!wanted)
		return;
	if (event->type != ITRACE_EVENT_BLOCK) {
		add_event(stepper, walker, event);
		return;
	}
	walker->last_site = NULL;
	last = event->block.code->insns[event->block.code->insn_count - 1];
	if (!is_compared(stepper, last)) {
		if (!(last->flags & ITRACE_BLOCK_KERNEL))
			walker->unseen_return = stack_shown_by(event) ?: walker->unseen_return;
		return;
	}
	walker->last_site = add_block(stepper, event, dweller);
	stepper->steps[0].news |= walker->news;
	stepper->steps[0].resumed_at = walker->unseen_return;
	walker->news = 0;
	walker->unseen_return = 0;
}
