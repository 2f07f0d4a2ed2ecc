/* SPDX-License-Identifier: GPL-2.0 */
/* What each process had mapped at any time. perf hears of no unmapping, only of what comes next. */
#ifndef CLI_IMPORT_MAPPED_H
#define CLI_IMPORT_MAPPED_H

#include "cli/import/binaries.h"

/* Begins each item of a list that is sorted by time, and else in the file's order */
struct dated {
	uint64_t time;
	uint64_t order;
};

/* One change to an address space */
struct mapped {
	struct dated at;
	enum { MAPPED_CODE, MAPPED_EXEC, MAPPED_FORK } kind;
	uint32_t parent;	/* of a fork: whose address space it copies */
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct binary *binary;	/* NULL for anonymous memory */
};

struct mapped_query {
	uint32_t pid;
	uint64_t address;
	uint64_t from;		/* the code ran between these times */
	uint64_t until;
	bool anywhen;		/* and not most likely just after @from */
};

struct mapped_answer {
	uint64_t start;		/* it is the same for these addresses */
	uint64_t end;
	const struct mapped *mapping;	/* NULL if there is none */
	bool ambiguous;		/* other code took its place meanwhile */
};

int compare_dated(const void *left, const void *right);

/* @spaces is by pid. All is added, and then sorted, before anything is asked. */
void mapped_add(struct itrace_table *spaces, uint32_t pid, const struct mapped *change);
void mapped_sort(struct itrace_table *spaces);
struct mapped_answer mapped_find(const struct itrace_table *spaces, const struct mapped_query *query);
/* The process's first change after @time, or NULL */
const struct mapped *mapped_after(const struct itrace_table *spaces, uint32_t pid, uint64_t time);
/* The program that the process's exec at @time mapped, or "" */
const char *mapped_program(const struct itrace_table *spaces, uint32_t pid, uint64_t time);

/* Whether @mapping has @address. It narrows the answer to the addresses of which that is so too. */
bool mapped_holds(const struct mapped *mapping, uint64_t address, struct mapped_answer *answer);

#endif
