/* SPDX-License-Identifier: LGPL-2.1 */
/* The stacks of coroutines, fibers and goroutines that no thread is running. */
#ifndef LIB_STACK_PARKED_H
#define LIB_STACK_PARKED_H

#include <sys/queue.h>

#include "lib/base/util.h"

/* Beyond it the oldest stacks are forgotten. A fiber that has ended looks like any other. */
#define PARKED_FRAMES_MAX	(1 << 17)

struct function;
struct stack;
struct stacks;

/* A frame of a parked stack that could go on */
struct resumption {
	struct parked *stack;	/* NULL if there is none, or no telling which */
	uint32_t level;
	bool moved;		/* the stack is no longer at its addresses */
};

TAILQ_HEAD(parked_list, parked);

struct parking {
	struct table waiting;
	struct parked_list all;		/* oldest first */
	size_t frames;
};

/* Moves all of the thread's frames to the parking, which leaves its stack empty. */
int stack_park(struct stacks *stacks, struct stack *stack);
/* Gives the empty @stack the frames of @from, up to the one that goes on. */
int stack_resume(struct stacks *stacks, struct stack *stack, struct resumption from);

/*
 * The frame in process @pid that waits for a return or long jump to @ip, with its return address
 * at @slot or, for 0, at an unknown place. Several will do if they have the same callers.
 */
struct resumption parked_find(const struct parking *parking, uint32_t pid, uint64_t slot,
			      uint64_t ip);
bool parked_waits(const struct parking *parking, uint32_t pid, uint64_t slot, uint64_t ip);
/* In the stack that last had @ticket: the innermost that waits for @ip, or else runs @function */
struct resumption parked_find_ticket(const struct parking *parking, uint32_t pid, uint64_t ticket,
				     uint64_t ip, const struct function *function);
uint64_t resumption_slot(struct resumption resumption);

/* The oldest first, with a NULL @parked; NULL past the last */
const struct parked *parked_next(const struct parking *parking, const struct parked *parked);
/* Gives the empty @stack what stack_park() would make @parked of again. */
int parked_copy(struct stacks *stacks, struct stack *stack, const struct parked *parked,
		uint32_t *pid);

void parking_forget(struct parking *parking, uint32_t pid);
void parking_destroy(struct parking *parking);

#endif
