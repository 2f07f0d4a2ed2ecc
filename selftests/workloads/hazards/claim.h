/* SPDX-License-Identifier: GPL-2.0 */
/* What a hazard says of its own trace: lines of "claim KIND IP WHAT AMOUNT". */
#ifndef CLAIM_H
#define CLAIM_H

#define CLAIM_FORMAT "claim %u %lx %lx %lu\n"

/* A hazard whose name begins so is about compiled code, and runs twice this many instructions. */
#define HOT_PREFIX	"hot_"
#define HOT_COMPILED	30000

enum claim_kind {
	CLAIM_RUNS,	/* IP completed AMOUNT times */
	CLAIM_CODE,	/* ... with the bytes WHAT, as a little-endian number */
	CLAIM_FAULTS,	/* IP raised a signal AMOUNT times */
	CLAIM_READS,	/* IP lists a load of exactly AMOUNT bytes at WHAT */
	CLAIM_WRITES,	/* likewise a store */
	CLAIM_TOUCHES,	/* IP lists an access that covers those bytes, or is marked unknown */
	CLAIM_SPARES,	/* IP ran, and lists no access to any of those bytes */
	CLAIM_VALUE,	/* IP ran, and lists no value other than WHAT */
	CLAIM_JUMPS,	/* the thread may go on at IP with no instruction to explain it */
};

#endif
