// SPDX-License-Identifier: GPL-2.0
#include "analysis/origin/trail.h"

/* A step takes about as long as so many instructions take to decode. */
#define STEP_EFFORT	32

/* From the oldest on, since reading forwards is cheaper than seeking back. */
static void take_scenes(struct origin *origin, struct stage *stage)
{
	for (size_t i = origin->steps.count; i--;)
		scene_take(&origin_step(origin, i)->scene, stage, origin_step(origin, i)->at);
}

/* Such as the dynamic linker's, which saves the arguments by plain stores */
static void mark_library_saves(struct origin *origin)
{
	for (size_t i = 1; i < origin->steps.count; i++) {
		struct step *step = origin_step(origin, i);

		if (step->kind == STEP_STORE && step[-1].kind == STEP_LOAD && !step->is_piecemeal &&
		    scene_in_library(&step->scene) && scene_has_on_stack(&step->scene, step->to) &&
		    slots_overlap(step->from, step[-1].to)) {
			step->is_save = true;
			step[-1].is_save = true;
		}
	}
}

void origin_trace(struct origin *origin, struct stage *stage)
{
	struct trail trail = {
		.origin = origin,
		.history = stage->history,
		.at = origin->at,
		.slot = origin->slot,
		.loaded = origin->slot,
		.held = origin->held,
		.role = origin->role,
	};

	atlas_take(&trail.atlas, stage->history, trail.at.pid, trail.at.position);
	tape_open(&trail.tape, stage->reader, stage->history);
	trail.roles.reader = trail.tape.reader;
	if (trail.slot.kind != SLOT_MEMORY)
		(trail.at.at_fault ? tape_go_to_fault : tape_go)(&trail.tape, trail.at.tid,
								 trail.at.position);
	while (!trail.has_ended) {
		trail.tape.effort += STEP_EFFORT;
		if (!has_time(&trail))
			trail_end(&trail, END_TOO_LONG);
		else if (trail.slot.kind == SLOT_MEMORY)
			follow_memory(&trail);
		else
			follow_register(&trail);
	}
	trail_finish(&trail);
	heap_roles_clear(&trail.roles);
	tape_close(&trail.tape);
	atlas_clear(&trail.atlas);
	take_scenes(origin, stage);
	mark_library_saves(origin);
}

void origin_clear(struct origin *origin)
{
	for (size_t i = 0; i < origin->steps.count; i++)
		scene_clear(&origin_step(origin, i)->scene);
	free(origin->steps.items);
	origin->steps = (struct vector){};
}
