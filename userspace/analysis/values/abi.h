/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where x86-64 code passes arguments and results. Each function adds the operations of a DWARF
 * location to the empty @ops, or leaves that empty if it cannot tell.
 */
#ifndef ANALYSIS_VALUES_ABI_H
#define ANALYSIS_VALUES_ABI_H

#include "analysis/values/types.h"

/* By DWARF's numbers */
enum { DWARF_RAX, DWARF_RDX, DWARF_RCX, DWARF_RBX, DWARF_RSI, DWARF_RDI, DWARF_RBP, DWARF_RSP };
#define DWARF_XMM0	17

/* What earlier arguments or results have taken. All zeroes at first. */
struct passing {
	unsigned int integers;
	unsigned int vectors;
	uint64_t stack;
	bool is_lost;		/* one was not understood, so the later ones could be anywhere */
};

/* After the return. This comes first, as the result's address may be a hidden argument. */
void sysv_place_result(struct passing *arguments, const struct type *type, struct vector *ops);
/* At the function's first instruction */
void sysv_place_argument(struct passing *arguments, const struct type *type, struct vector *ops);
/* In Go since 1.17, if it is in registers */
void go_place_result(struct passing *results, const struct type *type, struct vector *ops);

#endif
