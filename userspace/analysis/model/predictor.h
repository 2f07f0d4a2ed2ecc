/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A branch predictor. Each conditional branch has two guesses, one by its address
 * and one by that and the latest outcomes, and follows whichever has done better.
 * An indirect branch is expected to go where it went after the same path.
 */
#ifndef ANALYSIS_MODEL_PREDICTOR_H
#define ANALYSIS_MODEL_PREDICTOR_H

#include <stdbool.h>
#include <stdint.h>

#define PREDICTOR_BITS		14
#define PREDICTOR_ENTRIES	(1 << PREDICTOR_BITS)

/* All zeroes is one that has seen nothing. The counters go from 0 to 3. */
struct predictor {
	uint32_t outcomes;
	uint32_t path;
	uint8_t by_address[PREDICTOR_ENTRIES];
	uint8_t by_history[PREDICTOR_ENTRIES];
	uint8_t trusts_history[PREDICTOR_ENTRIES];
	uint32_t targets[PREDICTOR_ENTRIES];
};

/* Both learn from the branch, and return whether the guess was wrong. */
bool predictor_conditional(struct predictor *predictor, uint64_t address, bool taken);
bool predictor_indirect(struct predictor *predictor, uint64_t address, uint64_t target);

#endif
