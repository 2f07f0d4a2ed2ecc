/* SPDX-License-Identifier: GPL-2.0 */
/* One line of "itrace calls". */
#ifndef CLI_CALLS_CALL_H
#define CLI_CALLS_CALL_H

#include "support/need.h"

struct costs {
	uint64_t instructions;
	uint64_t cycles;
	uint64_t measured;	/* the instructions that those cover */
};

enum call_kind { CALL_PLAIN, CALL_TAIL, CALL_INLINED, CALL_SIGNAL, CALL_SYSTEM };

struct argument {
	const char *name;	/* not its own */
	char *text;
};

struct call {
	const char *name;
	enum call_kind kind;
	uint32_t tid;
	uint32_t depth;
	uint64_t position;
	struct costs costs;
	bool is_resumed;	/* its beginning was not seen */
	bool has_returned;
	bool has_arguments;	/* even if there are none */
	bool is_variadic;
	size_t argument_count;
	struct argument *arguments;
	char *returned;		/* or NULL */

	/* The tree's */
	const struct signature *signature;
	uint64_t bias;
	uint64_t awaited_ip;	/* at which its arguments can be read, or 0 */
	struct copy *copy;	/* of an inlined one */
	bool is_running;
	uint64_t serial;

	/* The listing's */
	bool is_over;
	bool is_overdue;	/* later lines have not waited for it */
	off_t hole;
};

#endif
