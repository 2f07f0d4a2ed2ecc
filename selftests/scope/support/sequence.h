/* SPDX-License-Identifier: GPL-2.0 */
/* A whole trace, cut down by the test itself, is what a filtered one must equal. */
#ifndef SCOPE_SEQUENCE_H
#define SCOPE_SEQUENCE_H

#include <stdbool.h>

#include "trace.h"

struct executed {
	uint32_t tid;
	struct itrace_insn code;
	uint64_t address;		/* as linked */
	uint64_t next_ip;
	const char *object, *symbol;	/* "" if none */
	uint64_t tag;
	size_t access_count;
	struct itrace_access *accesses;
};

/* The instructions of one thread after another, in the order of their tids. */
struct sequence {
	struct executed *list;
	size_t count;
	uint64_t skipped;
	uint64_t windows;	/* opened by a start, and recorded */
};

/* Addresses are as linked, and 0 is none. */
struct cut {
	const char *object;	/* the path that @start and @stop are in; NULL for any */
	uint64_t start, stop;
	const char *caller;	/* a window also ends in a function with this prefix */
	uint64_t skip, count, period, nth;
	uint64_t include[2], exclude[2];
};

/* The trace must have no gap. */
struct sequence sequence_read(const char *pattern);
/* What follows the last gap in a trace of one thread. */
struct sequence sequence_read_end(const char *pattern);
/* Traces all of @argv. With @stepped, that must equal what ptrace sees. */
struct sequence sequence_whole(char *const argv[], bool stepped);
struct sequence sequence_cut(struct sequence whole, struct cut cut);

enum likeness {
	SAME_CODE,		/* linked addresses, bytes and the sizes of accesses */
	SAME_EVERYTHING,	/* also the addresses of this run, and values */
};

/* Says where they differ. An empty @wanted is a mistake in the test, and equals nothing. */
bool sequence_equal(struct sequence got, struct sequence wanted, enum likeness likeness);

#endif
