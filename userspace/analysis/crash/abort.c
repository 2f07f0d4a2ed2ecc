// SPDX-License-Identifier: GPL-2.0
/* Finds why a thread sent itself a signal. */
#include <signal.h>

#include "analysis/crash/diagnosis.h"
#include "analysis/crash/last_words.h"
#include "analysis/origin/search.h"

/* Where the stack protector's secret is, from the base of FS */
#define CANARY_OFFSET	0x28

/* The call that led to the outermost frame with @word in its name */
static struct instant call_of(struct diagnosis *diagnosis, const char *word)
{
	return scene_entry(&diagnosis->scene, diagnosis->stage, scene_find(&diagnosis->scene, word));
}

/* Just before the call, the function compared the secret with its copy in the frame. */
static void follow_canary(struct diagnosis *diagnosis, struct instant call)
{
	struct stage *stage = diagnosis->stage;
	const struct itrace_regs *regs;
	struct itrace_hit load;
	uint64_t secret;
	struct slot slot;

	if (diagnosis->obstacle || call.position == ITRACE_NOWHERE || !stage_go(stage, call))
		return;
	regs = itrace_regs_before(stage->reader);
	secret = regs ? regs->values[ITRACE_X86_FS_BASE] + CANARY_OFFSET : 0;
	load = find_latest(stage->history, ITRACE_FIND_LOAD, call.tid, call.position);
	if (load.address == secret)
		load = find_previous(stage->history, ITRACE_FIND_LOAD, &load);
	if (load.length != sizeof(uint64_t))
		return;
	slot = memory_slot(load.address, load.length);
	diagnosis_follow(diagnosis, instant_of(&load), slot, stage_held(stage, instant_of(&load), slot),
			 ROLE_VALUE);
}

static bool has_frame(const struct diagnosis *diagnosis, const char *word)
{
	return scene_find(&diagnosis->scene, word) != SIZE_MAX;
}

void diagnose_abort(struct diagnosis *diagnosis)
{
	const struct crash *crash = diagnosis->crash;

	diagnosis->last_words = words_before(diagnosis->stage, crash->at);
	if (crash->code > 0) {
		diagnosis->mishap = crash->signal == SIGTRAP ? MISHAP_TRAP : MISHAP_UNKNOWN;
	} else if (has_frame(diagnosis, "__stack_chk_fail")) {
		diagnosis->mishap = MISHAP_SMASHED_CANARY;
		follow_canary(diagnosis, call_of(diagnosis, "__stack_chk_fail"));
	} else if (is_in_allocator(&diagnosis->scene)) {
		diagnosis->mishap = MISHAP_HEAP;
		diagnose_heap_abort(diagnosis);
	} else if (has_frame(diagnosis, "__assert")) {
		diagnosis->mishap = MISHAP_ASSERTION;
		diagnosis_follow_test(diagnosis, call_of(diagnosis, "__assert"));
	} else {
		diagnosis->mishap = MISHAP_ABORT;
	}
}
