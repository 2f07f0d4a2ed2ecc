// SPDX-License-Identifier: GPL-2.0
#include "analysis/origin/trail.h"

/* In instructions that are decoded. It takes some seconds. */
#define EFFORT_MAX	(1 << 28)
#define STEP_EFFORT	32

/* From the oldest on, since reading forwards is cheaper than seeking back. */
static void take_scenes(struct origin *origin, struct stage *stage)
{
	for (size_t i = origin->steps.count; i--;)
		scene_take(&origin_step(origin, i)->scene, stage, origin_step(origin, i)->at);
}

void origin_trace(struct origin *origin, struct stage *stage)
{
	struct trail trail = {
		.origin = origin,
		.history = stage->history,
		.at = origin->at,
		.slot = origin->slot,
		.held = origin->held,
		.role = origin->role,
	};

	atlas_take(&trail.atlas, stage->history, trail.at.pid, trail.at.position);
	tape_open(&trail.tape, stage->reader, stage->history);
	if (trail.slot.kind != SLOT_MEMORY)
		(trail.at.at_fault ? tape_go_to_fault : tape_go)(&trail.tape, trail.at.tid,
								 trail.at.position);
	while (!trail.has_ended) {
		trail.tape.effort += STEP_EFFORT;
		if (trail.tape.effort > EFFORT_MAX)
			trail_end(&trail, END_TOO_LONG);
		else if (trail.slot.kind == SLOT_MEMORY)
			follow_memory(&trail);
		else
			follow_register(&trail);
	}
	trail_finish(&trail);
	tape_close(&trail.tape);
	atlas_clear(&trail.atlas);
	take_scenes(origin, stage);
}

void origin_clear(struct origin *origin)
{
	for (size_t i = 0; i < origin->steps.count; i++)
		scene_clear(&origin_step(origin, i)->scene);
	free(origin->steps.items);
	origin->steps = (struct vector){};
}
