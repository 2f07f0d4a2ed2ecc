// SPDX-License-Identifier: GPL-2.0
#include "analysis/model/predictor.h"

#define COUNTER_MAX	3
/* The path holds this many bits of each of the last three indirect targets. */
#define PATH_BITS	4

static uint32_t slot(uint64_t number)
{
	return number % PREDICTOR_ENTRIES;
}

/* Returns what the counter said before. */
static bool train(uint8_t *counter, bool up)
{
	uint8_t old = *counter;

	*counter += (up & (old < COUNTER_MAX)) - (!up & (old > 0));
	return old > COUNTER_MAX / 2;
}

bool predictor_conditional(struct predictor *predictor, uint64_t address, bool taken)
{
	bool plain = train(&predictor->by_address[slot(address)], taken);
	bool informed = train(&predictor->by_history[slot(address ^ predictor->outcomes)], taken);
	bool guess = plain;

	if (plain != informed &&
	    train(&predictor->trusts_history[slot(address)], informed == taken))
		guess = informed;
	predictor->outcomes = predictor->outcomes << 1 | taken;
	return guess != taken;
}

bool predictor_indirect(struct predictor *predictor, uint64_t address, uint64_t target)
{
	uint32_t *guess = &predictor->targets[slot(address ^ predictor->path)];
	bool wrong = *guess != (uint32_t)target;
	/* Only the offset in a page, so that ASLR does not change the result */
	uint32_t digest = target ^ target >> PATH_BITS ^ target >> 2 * PATH_BITS;

	*guess = target;
	digest %= 1 << PATH_BITS;
	predictor->path = (predictor->path << PATH_BITS | digest) % (1 << 3 * PATH_BITS);
	return wrong;
}
