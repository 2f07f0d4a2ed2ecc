/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the memory of two threads corresponds where no event tells: the first thread's
 * stack, and pages of unknown origin. A shift is an address in B less that in A.
 *
 * The first access to such memory fits any shift, so it could hide an index that
 * differs. A shift is a guess until something that takes no index bears it out.
 */
#ifndef ANALYSIS_COMPARE_LAYOUT_H
#define ANALYSIS_COMPARE_LAYOUT_H

#include "analysis/query/sites.h"
#include "analysis/query/spaces.h"

#define FRAMES_MAX	8

struct touch {
	uint64_t address;
	uint64_t size;
	uint64_t stack;		/* where its process first kept a return address */
	/* An address that ASLR moves with it, or 0. In the first stack: with the strings. */
	uint64_t landmark;
	struct spot spot;
	uint32_t shape;		/* of its process's list of mappings */
	bool has_siblings;	/* other threads, which may have taken mappings in another order */
	bool store;
	bool return_address;	/* it is one that a call stores or a return loads */
};

enum doubt_kind {
	DOUBT_NONE,
	DOUBT_ACCESSES,		/* the instruction's are not all listed */
	DOUBT_PLACE,		/* the two addresses may or may not be the same place */
	DOUBT_STOP,		/* one side's trace ends before its thread does */
};

/* Something that could not be compared */
struct doubt {
	enum doubt_kind kind;
	const struct site *site;	/* A's */
	uint64_t addresses[2];
};

/* What an instruction does to the stack pointer */
struct stack_effect {
	enum { STACK_KEPT, STACK_PUSHED, STACK_POPPED, STACK_ROUNDED, STACK_SET } kind;
	uint64_t alignment;	/* if rounded; 0 if unknown */
};

/* A part of the stack that has a shift of its own */
struct shifted_frame {
	uint64_t shift;
	uint64_t end;		/* in A; what lies below is its own or a later one's */
	struct doubt guess;
};

/* All zeroes knows nothing. */
struct layout {
	/* The stack as it began, and one more for each call in progress that realigned it */
	struct shifted_frame frames[FRAMES_MAX];
	unsigned int frame_count;
	bool realigning;		/* a new shift may show */
	uint64_t pointers[2];		/* the stack pointers, or 0 if unknown */

	/* The latest instruction */
	const struct site *site;
	struct stack_effect effect;
	uint64_t code_shift;

	struct itrace_table pages[2];
	struct page *last_page;
	struct itrace_table image_shifts;	/* of objects whose extent is unknown */
	struct doubt doubt;			/* the first */
};

struct stack_effect stack_effect_of(const struct site *site);
/* Takes in each instruction that both ran, before its accesses. */
void layout_step(struct layout *layout, const struct site *site, struct stack_effect effect,
		 uint64_t code_shift);
/* Says that the instruction's object could not be read, so its data counts as unknown memory. */
void layout_add_image(struct layout *layout);
/* After code that was not compared: where it last kept a return address in each run */
void layout_resume(struct layout *layout, uint64_t a, uint64_t b);
/* Casts doubt on the latest instruction. */
void layout_doubt(struct layout *layout, enum doubt_kind kind, uint64_t a, uint64_t b);

bool stacks_match(struct layout *layout, const struct touch *a, const struct touch *b);
/* @is_placed says that the caller knows them to be the same place. */
bool pages_match(struct layout *layout, uint64_t a, uint64_t b, bool is_placed);

/* For when memory may have been mapped anew. The guesses that are left become doubts. */
void layout_forget_pages(struct layout *layout);
void layout_forget_stack(struct layout *layout);
/* Forgets all but the doubt. */
void layout_finish(struct layout *layout);

#endif
