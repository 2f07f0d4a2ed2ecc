/* SPDX-License-Identifier: GPL-2.0 */
/* Finds functions by address, and global variables, in an object's compilation units. */
#ifndef ANALYSIS_VALUES_UNITS_H
#define ANALYSIS_VALUES_UNITS_H

#include "analysis/values/expression.h"

struct debug_object {
	const struct itrace_object *object;
	bool is_open;
	struct debug_info *info;	/* NULL if it has no DWARF */
	Dwarf_CFI *eh_frame;		/* or NULL */
	struct thread_storage thread_storage;
	bool has_globals;
	struct vector globals;		/* by address */
};

struct unit {
	Dwarf_CU *key;
	Dwarf_Die top;			/* the split unit's, if there is one */
	bool has_types;			/* what -g1 and assemblers leave out */
	struct vector functions;
};

struct debug_object *debug_object_of(struct inspector *inspector, const struct itrace_object *object);
/* The one that holds @die */
struct unit *unit_of(struct inspector *inspector, const struct debug_object *object, Dwarf_Die *die);
/* These take addresses as linked, and give NULL if there is none. */
Dwarf_Die *function_at(struct inspector *inspector, const struct debug_object *object,
		       uint64_t address);
Dwarf_Die *global_at(struct debug_object *object, uint64_t address);
/* Of several, the one in the unit of @near, which may be NULL, or else one that is exported */
Dwarf_Die *global_named(struct inspector *inspector, struct debug_object *object, const char *name,
			const Dwarf_Die *near);
void units_clear(struct inspector *inspector);

#endif
