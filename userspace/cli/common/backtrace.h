/* SPDX-License-Identifier: GPL-2.0 */
/* The call stack at an instruction, in a form that lasts as long as the reader. */
#ifndef CLI_COMMON_BACKTRACE_H
#define CLI_COMMON_BACKTRACE_H

#include "cli/common/cli.h"
#include "formats/json.h"

#define BACKTRACE_MAX	64

struct backtrace {
	uint32_t depth;		/* may be more than are kept */
	struct call {
		const struct itrace_function *function;
		const struct itrace_line *line;
		const struct itrace_insn *site;		/* NULL unless it made a call */
		bool by_signal;				/* the function is its handler */
	} calls[BACKTRACE_MAX];
};

/* @insn is one of the current event's. The reader needs ITRACE_READ_STACKS. */
void backtrace_take(struct backtrace *backtrace, struct itrace_reader *reader,
		    const struct itrace_insn *insn);
/* Leaves out the frames of the compiler's intrinsics. */
void backtrace_print(const struct backtrace *backtrace, struct itrace_reader *reader, FILE *out);
void backtrace_json(const struct backtrace *backtrace, struct json *json, const char *key);
/* " at FILE:LINE", or nothing for NULL */
void print_at_line(FILE *out, const struct itrace_line *line);

#endif
