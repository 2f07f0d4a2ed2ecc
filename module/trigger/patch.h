/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads and changes another process's code and semaphores. Unless they say
 * otherwise, functions sleep and need the mmap lock, which they never drop: so
 * what was found of a mapping still holds when it is written to.
 */
#ifndef ITRACE_PATCH_H
#define ITRACE_PATCH_H

#include <linux/mm.h>

#include "trigger/trigger.h"

#define ITRACE_BREAKPOINT_SIZE	UPROBE_SWBP_INSN_SIZE

/* A process's code around an address. What could not be read is zero. */
struct itrace_sample {
	u8 before[ITRACE_CODE_BEFORE], code[ITRACE_CODE_BEFORE];
};

/* These four work in any context. */
bool itrace_is_breakpoint(const u8 *code);
/* Whether the sample, from its address on, is the trigger's code but for breakpoints. */
bool itrace_sample_is(const struct itrace_sample *sample, const struct itrace_trigger *trigger);
/*
 * The one of @triggers of which the sample is a copy, breakpoint and all: at least
 * @evidence telling bytes must agree. NULL also if two could be meant.
 */
struct itrace_trigger *itrace_sample_origin(const struct itrace_sample *sample,
					 struct itrace_trigger *const *triggers, unsigned int count,
					 unsigned int evidence);
/* For the current task, from what is in memory. */
void itrace_sample_peek(struct itrace_sample *sample, u64 addr);

/* Enough where a breakpoint has been run and the program would die of it, and where not. */
#define ITRACE_EVIDENCE_WEAK	4
#define ITRACE_EVIDENCE_STRONG	16

bool itrace_sample_read(struct itrace_sample *sample, struct mm_struct *mm, u64 addr);

/* Whether no file that can be opened by name is behind @vma. */
bool itrace_is_nameless(struct vm_area_struct *vma);
/* Whether @vma has the byte at @offset of the trigger's file at @addr. */
bool itrace_maps_file(struct vm_area_struct *vma, u64 addr, const struct itrace_trigger *trigger,
		      u64 offset);
/* Whether a breakpoint can go there without reaching any other process. */
bool itrace_can_plant(struct vm_area_struct *vma, u64 addr);

/* Each fails if it finds neither the trigger's instruction nor a breakpoint. */
bool itrace_plant(struct mm_struct *mm, u64 addr, const struct itrace_trigger *trigger);
bool itrace_unplant(struct mm_struct *mm, u64 addr, const struct itrace_trigger *trigger);

/* Adds @change to an SDT semaphore, but not below 0. Returns its value, or a negative errno. */
int itrace_semaphore_add(struct mm_struct *mm, u64 addr, int change);

/* Mends the copies of @triggers in executable memory that has no name. Takes the lock itself. */
void itrace_unplant_copies(struct mm_struct *mm, struct itrace_trigger *const *triggers,
			   unsigned int count);

#endif /* ITRACE_PATCH_H */
