/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who uses which bytes of the contended cache lines. That would take too much memory to keep
 * for every line, so it takes a second pass, once the model has found them.
 */
#ifndef ANALYSIS_PROFILE_SHARING_H
#define ANALYSIS_PROFILE_SHARING_H

#include "analysis/model/coherence.h"
#include "analysis/profile/key_value.h"
#include "analysis/query/scope.h"

/* The accesses that one line of source made to the same bytes */
struct line_use {
	uint32_t offset;	/* in the cache line */
	uint32_t size;
	const char *data;	/* a variable as it is linked, an allocation site, or such as [stack] */
	const char *field;	/* such as "stats.slots[3].hits" or "server.c:80+16" */
	const char *function;
	const struct itrace_line *line;		/* or NULL */
	uint64_t loads;
	uint64_t stores;
	struct vector tids;	/* of uint32_t, in order */
};

struct contended_line {
	struct line_address at;
	const struct shared_line *model;
	uint32_t pid;
	/* Most of its transfers would remain if each field had a line to itself. */
	bool is_true;
	struct vector tids;
	struct vector data;	/* of const char *: those of its uses, each once */
	struct vector uses;	/* in order of offset */
	struct vector visits;	/* the pass's own */
};

struct sharing {
	struct itrace_table lines;	/* of struct contended_line, in the model's order */
	struct itrace_reader *reader;
	struct names names;
};

/*
 * Reads through @reader, a new one that selects what the model's did, for @count of the model's
 * @lines. It must have ITRACE_READ_BLOCKS and the @scope's flags, and must outlast @sharing.
 */
void sharing_find(struct sharing *sharing, struct itrace_reader *reader, const struct scope *scope,
		  const struct coherence *coherence, const struct shared_line *const *lines,
		  size_t count);
void sharing_clear(struct sharing *sharing);

#endif
