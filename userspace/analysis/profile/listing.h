/* SPDX-License-Identifier: GPL-2.0 */
/* A function's source and disassembly with their costs, ready to be shown in any form. */
#ifndef ANALYSIS_PROFILE_LISTING_H
#define ANALYSIS_PROFILE_LISTING_H

#include "analysis/profile/sources.h"
#include "analysis/query/sites.h"

struct profile {
	const struct itrace_function *function;
	struct costs costs;
	struct vector sites;	/* of struct site *, in order of address */
};

enum entry_kind { ENTRY_FILE, ENTRY_GAP, ENTRY_SOURCE, ENTRY_INSN };

struct entry {
	enum entry_kind kind;
	uint64_t number;	/* of the line, or the instruction's address */
	char *text;		/* NULL for a gap, and for a line that cannot be read */
	const struct itrace_line *line;		/* an instruction's, or NULL */
	const struct source *source;		/* ENTRY_FILE */
	struct costs costs;
};

/* Of the functions that ran, with the most of @cost first. The reader needs stacks. */
struct itrace_table profiles_find(const struct sites *sites, enum cost cost);
void profiles_clear(struct itrace_table *profiles);

/* Both give a vector of entries. The first is empty if no line is known. */
struct vector listing_of_source(const struct profile *profile, struct sites *sites,
				struct sources *sources);
struct vector listing_of_code(const struct profile *profile, struct sites *sites);
void listing_clear(struct vector *listing);

#endif
