/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where a parameter or local is at an instruction. For reading in sequence: look it up once for
 * each piece of code, keep the answer, and evaluate that on the registers of each run.
 */
#ifndef ANALYSIS_VALUES_WHEREABOUTS_H
#define ANALYSIS_VALUES_WHEREABOUTS_H

#include "analysis/values/inspector.h"

/* A frame's state just before one of its instructions */
struct moment {
	const struct itrace_regs *regs;		/* NULL if none are known */
	/* Before the first instruction of its function, or of the one that it is inlined in; or NULL */
	const struct itrace_regs *entry;
	struct memory_source memory;
	uint64_t bias;		/* the instruction's address in the process, less that as linked */
};

/* Lasts as long as the inspector. */
struct whereabouts {
	const char *name;
	const struct type *type;
	bool is_parameter;
	bool is_gone;		/* optimised out here */
	bool needs_entry;	/* it is unknown without a moment's @entry */
	bool is_fixed;		/* it has one place for its whole scope, even before it is set */
	/* A bit for each of the values in a moment's @regs that it reads; all, if a vector is read */
	uint32_t registers;
	/* Linked addresses around the instruction for which all of this holds */
	uint64_t start;
	uint64_t end;
};

/*
 * Of the variable @name that is in scope at @insn in one frame: that of the @inlined call, which
 * is itrace_inlined_of() or one of its callers, or with NULL that of the function itself.
 * NULL if the frame has none there, or has no DWARF. Asking again gives the same pointer.
 *
 * Until a prologue has stored a parameter in the frame, it is where the caller put it.
 */
const struct whereabouts *whereabouts_of(struct inspector *inspector,
					 const struct itrace_insn *insn,
					 const struct itrace_inlined *inlined, const char *name);

/*
 * A variable that is in memory is not read by this, so a caller's datum from the time of its call
 * stays good, and datum_number() or datum_print() later give what it holds then.
 */
void whereabouts_evaluate(const struct whereabouts *where, const struct moment *moment,
			  struct datum *datum);

#endif
