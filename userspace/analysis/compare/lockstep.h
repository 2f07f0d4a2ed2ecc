/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Compares the paired threads of two traces, step by step. The traces interleave
 * their threads differently, so the steps of whichever side is ahead wait in a
 * queue. When too many wait, a pair is put off to another pass over both traces.
 */
#ifndef ANALYSIS_COMPARE_LOCKSTEP_H
#define ANALYSIS_COMPARE_LOCKSTEP_H

#include "analysis/compare/steps.h"

enum verdict { VERDICT_OPEN, VERDICT_PUT_OFF, VERDICT_SAME, VERDICT_DIFFERENT, VERDICT_UNKNOWN };

struct pair {
	struct couple couple;
	enum verdict verdict;
	uint64_t instructions;		/* that both ran */
	/* Once it has a verdict in a pass, until that pass's steppers are closed */
	const struct site *last_sites[2];
	struct step parting[2];

	struct vector queue;
	size_t queue_head;
	int ahead;
	bool unlisted;			/* the latest instruction is STEP_UNLISTED */
	struct layout layout;		/* whose doubt lasts as @last_sites do */
};

/*
 * Reads both traces until each pair that is open has another verdict.
 * Returns 0, or the error of a reader.
 */
int lockstep_pass(struct stepper sides[2], struct pair *pairs, size_t count);

#endif
