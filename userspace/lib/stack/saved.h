/* SPDX-License-Identifier: LGPL-2.1 */
/* Shadow stacks as bytes, from which another reader of the trace can go on. */
#ifndef LIB_STACK_SAVED_H
#define LIB_STACK_SAVED_H

#include "lib/file/codec.h"
#include "lib/stack/stack.h"

enum { SAVED_OBJECTS, SAVED_MAPS, SAVED_FUNCTIONS, SAVED_SITES, SAVED_KINDS };

/* All zeroes but for the first two is a new one. */
struct saver {
	struct codec codec;
	struct stacks *stacks;
	uint32_t pid;		/* whose generated code is meant */
	/* Each thing is described once, and then has a number. */
	struct itrace_table numbers[SAVED_KINDS];
	struct vector things[SAVED_KINDS];
};

void saver_destroy(struct saver *saver);

/*
 * Saves all the stacks, or loads them in place of empty ones. Fails with -ESTALE if a frame's
 * symbol is not to be found by its address, as when generated code has been replaced.
 */
int code_stacks(struct saver *saver);

/* Appends what has been learnt of code without symbols since the last call, as of @cut. */
int save_lessons(struct saver *saver, size_t cut);
/* Teaches the catalog what had been learnt by @cut. */
int load_lessons(struct saver *saver, size_t cut);

#endif
