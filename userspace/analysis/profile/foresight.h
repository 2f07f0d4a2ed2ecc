/* SPDX-License-Identifier: GPL-2.0 */
/* Tells what unknown memory holds from the next load of it, if nothing can write it before that. */
#ifndef ANALYSIS_PROFILE_FORESIGHT_H
#define ANALYSIS_PROFILE_FORESIGHT_H

#include "support/need.h"

/* All zeroes is one that has not looked. It reads the trace once at most. */
struct foresight {
	struct itrace_reader *reader;
	uint64_t position;	/* that it has read up to */
};

struct sought_bytes {
	uint32_t pid;
	uint64_t address;
	size_t size;
	uint8_t *bytes;
};

/* Fills in the bytes as they are at @position of @trace. False if that is not certain. */
bool foresee(struct foresight *ahead, struct itrace_reader *trace, uint64_t position,
	     const struct sought_bytes *sought);
void foresight_clear(struct foresight *ahead);

#endif
