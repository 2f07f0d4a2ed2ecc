// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>

#include "analysis/compare/steps.h"

struct walker {
	size_t execs;
	uint32_t mmap_count;
	uint8_t news;
	uint64_t unseen_return;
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

static void add_block(struct stepper *stepper, const struct itrace_event *event,
		      const struct dweller *dweller)
{
	struct site *const *sites = sites_of_block(&stepper->sites, event->block.code);
	bool data = dweller && event->block.access_count;
	size_t next = 0;

	stepper->accesses_unknown += dweller && event->block.accesses_unknown;
	for (size_t i = 0; i < event->block.code->insn_count; i++) {
		add_step(stepper, event, STEP_INSN)->site = sites[i];
		for (; data && next < event->block.access_ends[i]; next++) {
			const struct itrace_access *access = &event->block.accesses[next];

			add_step(stepper, event, STEP_ACCESS)->touch = (struct touch){
				.address = access->address,
				.size = access->size,
				.stack = dweller->space->stack,
				.spot = dweller_find(dweller, access->address),
				.store = access->store,
				.return_address = next + 1 == event->block.access_ends[i] &&
						  shows_stack(sites[i]->insn),
			};
		}
	}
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
	if (event->type == ITRACE_EVENT_LOST && event->lost.reason != ITRACE_LOST_CHILD)
		add_step(stepper, event, STEP_GAP);
	else if (event->type == ITRACE_EVENT_EXIT || event->type == ITRACE_EVENT_STOP)
		add_step(stepper, event, STEP_EXIT);
	if (event->type != ITRACE_EVENT_BLOCK)
		return;
	last = event->block.code->insns[event->block.code->insn_count - 1];
	if (!is_compared(stepper, last)) {
		if (!(last->flags & ITRACE_BLOCK_KERNEL))
			walker->unseen_return = stack_shown_by(event) ?: walker->unseen_return;
		return;
	}
	add_block(stepper, event, dweller);
	stepper->steps[0].news = walker->news;
	stepper->steps[0].resumed_at = walker->unseen_return;
	walker->news = 0;
	walker->unseen_return = 0;
}
