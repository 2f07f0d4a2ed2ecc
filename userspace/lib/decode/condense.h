/* SPDX-License-Identifier: LGPL-2.1 */
/* Writes a digest's runs, and takes back those that a count can stand for. */
#ifndef LIB_DECODE_CONDENSE_H
#define LIB_DECODE_CONDENSE_H

#include "lib/decode/digest.h"

#define TRAIL_MAX	2048

/* What a block has done since the counts were last written */
struct tally_mark {
	uint64_t era;
	uint64_t shape;
	uint64_t repeats[2];	/* by whether it was taken */
	uint32_t step;		/* 1 + the index of its latest in the trail, or 0 */
	uint8_t arrivals;	/* a bit for each way in which it was reached */
	bool is_kept;		/* every time */
};

/* A run that is written, but may yet be taken back */
struct trail_step {
	size_t offset;
	uint32_t id;
	uint32_t earlier;	/* the mark's step before this one */
	bool taken;
};

struct trail_call {
	uint32_t steps;		/* in the trail, with the call */
	uint32_t floor;		/* the caller's */
	uint64_t return_ip;
	uint64_t slot;
};

struct condenser {
	enum digest_kind kind;
	bool keeps_generated;	/* such code may have names, which change as time goes on */
	struct vector *out;
	uint64_t instructions;	/* that it has written into the chunk */
	uint64_t stamp;		/* the latest that it has written */

	uint64_t era;
	struct vector marks;	/* by block id */
	struct vector marked;	/* of uint32_t: the ids of this era */

	/* How the last run was left */
	uint8_t departure;
	uint64_t target;
	uint64_t slot;

	uint32_t steps;
	uint32_t floor;		/* the first step of the present call */
	uint32_t calls;
	struct trail_step trail[TRAIL_MAX];
	struct trail_call open[TRAIL_MAX];
};

/* Takes in the decoder's run. */
int condense_run(struct condenser *condenser, const struct decoder *decoder);
/* Something else is to be written, which belongs at @stamp. No run before it is taken back. */
int condenser_interrupt(struct condenser *condenser, uint64_t stamp);
/* Writes the counts, and starts a new era. */
int condenser_flush(struct condenser *condenser);
void condenser_destroy(struct condenser *condenser);

#endif
