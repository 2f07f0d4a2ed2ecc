/* SPDX-License-Identifier: GPL-2.0 */
/* What the DWARF of one reader's objects tells of variables. It is read when it is asked about. */
#ifndef ANALYSIS_VALUES_INSPECTOR_H
#define ANALYSIS_VALUES_INSPECTOR_H

#include "analysis/values/datum.h"

/* All zeroes but for @reader at first. It must be cleared before that is closed. */
struct inspector {
	struct itrace_reader *reader;
	struct itrace_table types;
	struct itrace_table units;
	struct itrace_table routines;
	struct itrace_table objects;
	struct itrace_table rules;
	struct itrace_table places;
	struct itrace_table signatures;
};

void inspector_clear(struct inspector *inspector);

/* Of the global or static variable that begins at the linked @address; NULL if DWARF has none */
const struct type *inspector_type_at(struct inspector *inspector, const struct itrace_object *object,
				     uint64_t address);
/*
 * A name such as "stats.slots[3].hits" for @size bytes at @offset in @variable, or "stats+24"
 * without DWARF. To be freed. @variable is from itrace_find_variable(), and is demangled.
 */
char *inspector_name_part(struct inspector *inspector, const struct itrace_object *object,
			  const struct itrace_symbol *variable, uint64_t offset, uint64_t size);

#endif
