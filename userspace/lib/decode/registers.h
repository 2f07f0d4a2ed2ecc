/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Feeds all that is decoded to replay. A run is replayed only as far as someone
 * asks for its registers, and the rest of it before the next item is decoded.
 */
#ifndef LIB_DECODE_REGISTERS_H
#define LIB_DECODE_REGISTERS_H

#include "lib/replay/check.h"

struct decoder;
struct run;

/* A thread's user-mode state */
struct replayed {
	struct machine machine;
	const struct itrace_thread *thread;
	uint64_t ip;		/* after the last run */
	bool ip_known;
	bool is_32bit;
	uint32_t hidden;	/* parts that the kernel may have changed, until the trace tells */
	struct itrace_vector vectors[ITRACE_X86_VECTORS];
};

struct replay {
	bool enabled;
	struct replayed *running;	/* if the decoder's run is of user code that has registers */
	unsigned int done;		/* of its instructions */
	uint64_t runs;			/* tells one from the next */
	/* The current event still shows what these will have lost by the next. */
	struct replayed *losing_all;
	struct replayed *losing_vectors;
	struct checker *checker;	/* or NULL */
};

/* Takes NULL too. */
void replayed_forget(struct replayed *replayed);

/* Before the decoder's run or the bytes of its chunk are replaced */
void registers_catch_up(struct decoder *decoder);
/* After a run or an event has been decoded. Returns 0 or an error. */
int registers_follow(struct decoder *decoder, bool is_run);
/* Goes on to just before instruction @index of the run, if it has not come that far. */
void registers_advance(struct decoder *decoder, unsigned int index);
/* Replays instructions of the run on any machine. */
void replay_run(struct machine *machine, const struct run *run, unsigned int first,
		unsigned int end);

/* Why the decoder's chunk has no registers, or NULL if it may have */
const char *why_no_registers(const struct decoder *decoder);

/* The parts that a system call instruction and the kernel change */
#define SYSCALL_PARTS	(PART(ITRACE_X86_RAX) | PART(ITRACE_X86_RCX) | PART(ITRACE_X86_R11))

#endif
