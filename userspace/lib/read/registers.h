/* SPDX-License-Identifier: LGPL-2.1 */
/* What <itrace/registers.h> hands out, and the checking of a trace against its replay. */
#ifndef LIB_READ_REGISTERS_H
#define LIB_READ_REGISTERS_H

#include "lib/replay/check.h"

/* A copy of the thread that runs on ahead of the current event's first instruction */
struct lookahead {
	struct machine machine;
	uint64_t run;		/* as struct replay counts them */
	unsigned int done;
	struct itrace_vector vectors[ITRACE_X86_VECTORS];	/* once they differ */
};

struct register_views {
	struct itrace_regs before, within, after, of;
	struct lookahead ahead_within, ahead_after;
};

/* Before the first event, with ITRACE_READ_REGISTERS. @checker hears of all that disagrees. */
void reader_set_checker(struct itrace_reader *reader, struct checker *checker);
/* Checks the current INSN event now, and not only when the next is asked for. */
void reader_check_insn(struct itrace_reader *reader);
/* How many instructions have been decoded, for a checker that is told of a list */
uint64_t reader_place(const struct itrace_reader *reader);

#endif
