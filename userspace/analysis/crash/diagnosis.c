// SPDX-License-Identifier: GPL-2.0
#include <signal.h>

#include "analysis/crash/diagnosis.h"
#include "analysis/origin/search.h"

/* Between a test and the call or trap that it leads to */
#define TEST_DISTANCE	12

void diagnosis_follow(struct diagnosis *diagnosis, struct instant at, struct slot where,
		      struct held held, enum role role)
{
	if (diagnosis->obstacle || !where.kind || at.position == ITRACE_NOWHERE)
		return;
	diagnosis->origin = (struct origin){ .at = at, .slot = where, .held = held, .role = role };
	origin_trace(&diagnosis->origin, diagnosis->stage);
}

void diagnosis_follow_test(struct diagnosis *diagnosis, struct instant at)
{
	struct stage *stage = diagnosis->stage;
	struct itrace_hit hit = { .position = at.position };

	for (int i = 0; i < TEST_DISTANCE && at.position != ITRACE_NOWHERE; i++) {
		const struct itrace_event *event;

		hit = find_latest(stage->history, ITRACE_FIND_INSN, at.tid, hit.position);
		event = hit.what ? stage_go(stage, instant_of(&hit)) : NULL;
		if (!event || event->insn.code->kind > ITRACE_INSN_JUMP_CONDITIONAL)
			return;
		if (event->insn.code->kind == ITRACE_INSN_JUMP_CONDITIONAL) {
			diagnosis_follow(diagnosis, instant_of(&hit), register_slot(ITRACE_X86_FLAGS),
					 (struct held){}, ROLE_VALUE);
			return;
		}
	}
}

/* Without registers, only the signal and its address tell. */
static void diagnose_roughly(struct diagnosis *diagnosis)
{
	const struct crash *crash = diagnosis->crash;

	if ((crash->signal != SIGSEGV && crash->signal != SIGBUS) || crash->code == SI_KERNEL)
		return;
	diagnosis->address = (struct held){ true, crash->address };
	if (crash->address < NULL_AREA)
		diagnosis->mishap = MISHAP_NULL_POINTER;
}

void diagnose(struct diagnosis *diagnosis, struct stage *stage, const struct crash *crash)
{
	*diagnosis = (struct diagnosis){ .stage = stage, .crash = crash };
	if (!scene_take_whole(&diagnosis->scene, stage, crash->at))
		diagnosis->obstacle = text_of("the thread ran nothing that the trace has");
	else if (itrace_check_regs(stage->reader))
		diagnosis->obstacle = text_of("%s", itrace_error());
	atlas_take(&diagnosis->atlas, stage->history, crash->at.pid, crash->at.position);

	if (crash->is_sent)
		diagnosis->mishap = MISHAP_SENT;
	else if (!crash->at.at_fault)
		diagnose_abort(diagnosis);
	else if (diagnosis->obstacle)
		diagnose_roughly(diagnosis);
	else
		diagnose_fault(diagnosis);
	if (!diagnosis->obstacle && !diagnosis->heap)
		relate_to_heap(diagnosis);
	find_cause(diagnosis);
}

void diagnosis_clear(struct diagnosis *diagnosis)
{
	scene_clear(&diagnosis->scene);
	scene_clear(&diagnosis->cause.scene);
	atlas_clear(&diagnosis->atlas);
	origin_clear(&diagnosis->origin);
	if (diagnosis->heap)
		heap_destroy(diagnosis->heap);
	free(diagnosis->last_words);
	free(diagnosis->obstacle);
}
