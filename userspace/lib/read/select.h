/* SPDX-License-Identifier: LGPL-2.1 */
/* Decides which instructions and events a selection lets through. */
#ifndef LIB_READ_SELECT_H
#define LIB_READ_SELECT_H

#include "lib/decode/code.h"

/* In the order in which they are made */
enum test { TEST_THREAD, TEST_WINDOW, TEST_OBJECT, TEST_STRETCH, TESTS };

struct selector {
	bool active;
	struct itrace_selection wanted;	/* owns its lists and its string */
	char *real_path;	/* the object's, if it is on this machine */
	bool wants_program;	/* the object is the first program that runs */
	bool keeps_other_objects;
	const struct itrace_object *object;	/* the first that matched */

	/* The answers for the last thread and object that were tested */
	const struct itrace_thread *last_thread;
	const struct itrace_object *last_object;
	bool thread_passed;
	bool object_passed;

	enum test reached;	/* the first that no instruction has passed */
	bool in_stretch_test;	/* the instructions last asked about came that far */
	uint64_t position;	/* instructions that came to the stretch's test */
	bool by_position;	/* those are all, so the reader's position stands for them */
};

/* Before the first event */
void selector_begin(struct selector *selector);

/* After a seek, the stretch is counted from there. */
static inline void selector_count_anew(struct selector *selector)
{
	selector->position = 0;
	selector->by_position = false;
}

void selector_destroy(struct selector *selector);

/* Returns whether the first *@count instructions from @insn are given. It may lower *@count. */
bool selector_takes_insns(struct itrace_reader *reader, const struct insn *insn,
			  unsigned int *count);
bool selector_takes_event(struct itrace_reader *reader);

/* Moves past instructions that selector_takes_insns() was asked about. */
static inline void selector_advance(struct selector *selector, unsigned int count)
{
	selector->position += selector->in_stretch_test ? count : 0;
}

static inline bool selector_is_done(const struct selector *selector)
{
	const struct itrace_selection *wanted = &selector->wanted;

	return wanted->count && selector->position >= wanted->skip &&
	       selector->position - wanted->skip >= wanted->count;
}

#endif
