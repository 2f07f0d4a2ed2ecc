/* SPDX-License-Identifier: GPL-2.0 */
/* Where a call's arguments and results can be read. */
#ifndef ANALYSIS_VALUES_SIGNATURE_H
#define ANALYSIS_VALUES_SIGNATURE_H

#include "analysis/values/whereabouts.h"

/* Lasts as long as the inspector. Addresses are as linked. */
struct signature {
	const void *key;
	uint64_t entry;
	/* Where the parameters are to be read: without optimisation, once the prologue has stored them */
	uint64_t settled;
	bool is_variadic;
	size_t parameter_count;
	size_t result_count;	/* none for an inlined call */
	/* The parameters, and then the results, which are to be read just after the return */
	const struct whereabouts **places;
};

/* Of a frame at @insn, as for whereabouts_of(). NULL without DWARF. */
const struct signature *signature_of(struct inspector *inspector, const struct itrace_insn *insn,
				     const struct itrace_inlined *inlined);
void signatures_clear(struct inspector *inspector);

#endif
