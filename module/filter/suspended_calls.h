/* SPDX-License-Identifier: GPL-2.0 */
/* A process's calls whose threads have gone to another stack. Any thread may take one up again. */
#ifndef ITRACE_SUSPENDED_CALLS_H
#define ITRACE_SUSPENDED_CALLS_H

#include <linux/rbtree.h>
#include <linux/spinlock.h>

#include "filter/call.h"

struct itrace_suspension {
	struct rb_node node;
	struct itrace_call call;
	u64 sp;			/* near which it was left */
	bool doubtful;
	u32 group, thread;	/* that left it */
	bool recorded;
	u64 number, position;	/* of its window */
};

struct itrace_suspended {
	spinlock_t lock;
	struct rb_root calls;
	unsigned int nr_certain, nr_doubtful;
	u64 next_checked;
};

/* What a suspended call is found by. */
static inline u64 itrace_call_key(const struct itrace_call *call)
{
	return call->goroutine ?: call->frame;
}

/* Any context. */
void itrace_suspended_init(struct itrace_suspended *suspended);
void itrace_suspended_forget(struct itrace_suspended *suspended, u64 first_key, u64 last_key);

/* The rest need the lock, and interrupts off. Adding copies, and fails past a limit. */
bool itrace_suspended_add(struct itrace_suspended *suspended, const struct itrace_suspension *new);
/* The first from @key on, or NULL. */
struct itrace_suspension *itrace_suspended_from(struct itrace_suspended *suspended, u64 key);
struct itrace_suspension *itrace_suspended_find(struct itrace_suspended *suspended, u64 key);
void itrace_suspended_remove(struct itrace_suspended *suspended, struct itrace_suspension *gone);

#endif /* ITRACE_SUSPENDED_CALLS_H */
