/* SPDX-License-Identifier: LGPL-2.1 */
/* The part of the index that has the shadow stacks at some cuts, for seeks with stacks. */
#ifndef LIB_HISTORY_STACK_INDEX_H
#define LIB_HISTORY_STACK_INDEX_H

#include <pthread.h>
#include <stdatomic.h>

#include "lib/history/store.h"
#include "lib/read/reader.h"

struct stack_index {
	struct stack_keeper keeper;
	struct itrace_reader *reader;	/* the user's */
	struct store store;
	enum store_place place;
	uint64_t spacing;	/* in instructions */
	bool (*interrupted)(void *context);
	void *context;

	bool open;
	struct vector shots;
	struct blob lessons;

	/* While it is built */
	struct itrace_reader *builder;
	bool in_background;
	pthread_t thread;
	atomic_bool abandoned;
};

/* Its store has been set up. */
void stack_index_init(struct stack_index *index, struct itrace_reader *reader,
		      enum store_place place, uint64_t spacing, bool (*interrupted)(void *context),
		      void *context);
void stack_index_destroy(struct stack_index *index);

/* Begins to build it on another thread, if it is needed and that can be done. */
void stack_index_begin(struct stack_index *index);
/* Waits for that, or with @abandon stops it. It fails only if it is interrupted. */
int stack_index_end(struct stack_index *index, bool abandon);

#endif
