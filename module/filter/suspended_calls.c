// SPDX-License-Identifier: GPL-2.0

#include <linux/slab.h>

#include "filter/suspended_calls.h"

#define SUSPENDED_MAX	16384

#define suspension_of(rb) rb_entry(rb, struct itrace_suspension, node)

void itrace_suspended_init(struct itrace_suspended *suspended)
{
	spin_lock_init(&suspended->lock);
}

struct itrace_suspension *itrace_suspended_from(struct itrace_suspended *suspended, u64 key)
{
	struct rb_node *node = suspended->calls.rb_node;
	struct itrace_suspension *found = NULL;

	while (node) {
		if (itrace_call_key(&suspension_of(node)->call) >= key) {
			found = suspension_of(node);
			node = node->rb_left;
		} else {
			node = node->rb_right;
		}
	}
	return found;
}

struct itrace_suspension *itrace_suspended_find(struct itrace_suspended *suspended, u64 key)
{
	struct itrace_suspension *found = itrace_suspended_from(suspended, key);

	return found && itrace_call_key(&found->call) == key ? found : NULL;
}

static void count(struct itrace_suspended *suspended, bool doubtful, int change)
{
	unsigned int *counter = doubtful ? &suspended->nr_doubtful : &suspended->nr_certain;

	WRITE_ONCE(*counter, *counter + change);
}

void itrace_suspended_remove(struct itrace_suspended *suspended, struct itrace_suspension *gone)
{
	rb_erase(&gone->node, &suspended->calls);
	count(suspended, gone->doubtful, -1);
	kfree(gone);
}

static bool comes_first(struct rb_node *a, const struct rb_node *b)
{
	return itrace_call_key(&suspension_of(a)->call) < itrace_call_key(&suspension_of(b)->call);
}

bool itrace_suspended_add(struct itrace_suspended *suspended, const struct itrace_suspension *new)
{
	struct itrace_suspension *old, *copy = NULL;

	old = itrace_suspended_find(suspended, itrace_call_key(&new->call));
	if (old)
		itrace_suspended_remove(suspended, old);
	if (suspended->nr_certain + suspended->nr_doubtful < SUSPENDED_MAX)
		copy = kmemdup(new, sizeof(*new), GFP_ATOMIC | __GFP_NOWARN);
	if (!copy)
		return false;
	rb_add(&copy->node, &suspended->calls, comes_first);
	count(suspended, copy->doubtful, 1);
	return true;
}

void itrace_suspended_forget(struct itrace_suspended *suspended, u64 first_key, u64 last_key)
{
	struct itrace_suspension *found;
	unsigned long flags;

	while (READ_ONCE(suspended->calls.rb_node)) {
		spin_lock_irqsave(&suspended->lock, flags);
		found = itrace_suspended_from(suspended, first_key);
		if (found && itrace_call_key(&found->call) > last_key)
			found = NULL;
		if (found)
			itrace_suspended_remove(suspended, found);
		spin_unlock_irqrestore(&suspended->lock, flags);
		if (!found)
			break;
	}
}
