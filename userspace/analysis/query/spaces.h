/* SPDX-License-Identifier: GPL-2.0 */
/* What lies where in each process, as far as the trace tells. */
#ifndef ANALYSIS_QUERY_SPACES_H
#define ANALYSIS_QUERY_SPACES_H

#include "analysis/query/regions.h"
#include "lib/arch/arch.h"

/* The smallest of any architecture. ASLR moves all but the first stack by whole ones. */
#define PAGE	4096

/* The number of a later thread's stack whose mmap is not in the trace */
#define UNMAPPED_STACK	UINT32_MAX

/* An address without the effect of ASLR */
struct spot {
	enum area area;
	/*
	 * Of an mmap, among those of the thread that made it; or in a list of mappings.
	 * 0 for the first thread's stack.
	 */
	uint32_t number;
	const struct itrace_object *object;
	/* In an object as linked; from the heap's or mapping's start; else the address */
	uint64_t offset;
};

struct space {
	uint32_t pid;
	uint32_t threads;
	uint64_t id;		/* from 1, and new after an exec */
	uint64_t stack;		/* its first thread's */
	/*
	 * Its highest address if it was listed; else the highest that was touched, if all was seen
	 * since an exec; else 0. Start-up code reads the environment, which is at the very top.
	 */
	uint64_t stack_top;
	bool seen_from_exec;
	uint64_t heap_start;
	uint64_t heap_end;
	struct regions images;
	struct regions mmaps;
	/* The latest list of mappings, and a hash of their sizes and kinds in order */
	struct regions listed;
	uint32_t listed_count;
	uint64_t shape;
};

/* A thread's part */
struct dweller {
	struct space *space;
	const struct itrace_map *last_map;
	uint64_t stack;		/* where it first showed its stack pointer, or 0 */
	uint32_t mmap_count;
	bool is_leader;
};

/* All zeroes is one that has seen nothing. */
struct spaces {
	struct itrace_table by_pid;
	struct itrace_array threads;
	uint64_t last_id;
};

/* The kernel has the upper half on every 64-bit architecture. */
static inline bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

/* Whether its last access is at the stack pointer, as where a call keeps its return address */
static inline bool shows_stack(const struct itrace_insn *insn)
{
	const struct arch *arch = arch_of(insn->machine);

	if (arch && arch->moves_stack)
		return arch->moves_stack(insn);
	return insn->kind >= ITRACE_INSN_CALL && insn->kind <= ITRACE_INSN_RETURN;
}

/* The address of the last such access of an INSN or BLOCK event, or 0 */
uint64_t stack_shown_by(const struct itrace_event *event);

/* Takes in any event of a thread. The result lasts until the next. */
struct dweller *spaces_follow(struct spaces *spaces, const struct itrace_event *event);
/* Learns of objects and the stack from an INSN or BLOCK event, which only naming needs. */
void dweller_learn(struct dweller *dweller, struct itrace_reader *reader,
		   const struct itrace_event *event);
/* Likewise from a REGION event, before any code has run there */
void dweller_learn_region(struct dweller *dweller, struct itrace_reader *reader,
			  const struct itrace_event *event);
/* Keeps its space's @stack_top. Takes every BLOCK event. */
void dweller_learn_top(struct dweller *dweller, const struct itrace_event *event);
/* Tells it ahead of time what dweller_learn() would. */
void dweller_set_stack(struct dweller *dweller, uint64_t stack);
struct spot dweller_find(const struct dweller *dweller, uint64_t address);
void spaces_clear(struct spaces *spaces);

/* NULL if it is in none */
const struct itrace_symbol *spot_variable(struct itrace_reader *reader, const struct spot *spot);
/* For a spot without a variable: its object's path, or such as "[heap]" */
const char *spot_area_name(const struct spot *spot);
/* Such as "table+0x40", in a text to free */
char *spot_text(struct itrace_reader *reader, const struct spot *spot);

#endif
