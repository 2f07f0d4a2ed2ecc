/* SPDX-License-Identifier: GPL-2.0 */
/* What an architecture provides to fill an area. Freestanding. */
#ifndef ITRACE_COMPILER_H
#define ITRACE_COMPILER_H

#include "block/executed.h"
#include "compiled/area.h"

/* Of struct itrace_compiler, in which it keeps a block from planning to emitting. */
extern const size_t itrace_compiler_size;

/* Writes what an empty area holds, and sets code_used and gates. */
void itrace_compiler_begin(struct itrace_area *area);

/* As itrace_area_add(). Fills in the draft's instructions and sites. Returns the variant. */
unsigned int itrace_compiler_plan(struct itrace_area *area, u64 ip, unsigned int size,
				  unsigned int seen, unsigned int options);
/*
 * Appends the planned block's code, adds its entries' size to its head, and fills
 * in where its copy, exits and places are. This and the next fail for lack of room.
 */
bool itrace_compiler_emit(struct itrace_area *area, struct itrace_block *block);
bool itrace_compiler_gate(struct itrace_area *area, const struct itrace_block *block);

void itrace_compiler_link(struct itrace_area *area, const struct itrace_exit *exit, u32 to);
/* Turns the copy's entry into an exit, and returns where that is. */
u32 itrace_compiler_divert_entry(struct itrace_area *area, const struct itrace_copy *copy);

/* The accesses of an irregular block's run, from its entry, which may hold anything. */
void itrace_compiler_accesses(const struct itrace_block *block, const u8 *entry,
			      struct itrace_accesses *accesses);
/* Takes those that copies can change from such a place in an entry, and leaves the others. */
void itrace_compiler_registers(const u8 *from, struct itrace_registers *registers);

#endif /* ITRACE_COMPILER_H */
