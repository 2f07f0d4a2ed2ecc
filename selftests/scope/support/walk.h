/* SPDX-License-Identifier: GPL-2.0 */
/* The workload "walk". */
#ifndef SCOPE_WALK_H
#define SCOPE_WALK_H

#include "group.h"
#include "sequence.h"

struct walk {
	char *path;
	struct sequence whole;	/* equal to ptrace's */
	int status;		/* of exit(), when untraced */
};

/* Set by walk_prepare(). Call that from a constructor, and all tests share the work. */
extern struct walk walk;
void walk_prepare(void);

/* 0 for NULL. */
uint64_t walk_label(const char *label);
/* Adds the event @verb at @label. @rest may be "". */
void walk_event(struct group *group, const char *verb, const char *label, const char *rest);
/* Runs it in @group. It must compute what it does untraced. */
struct sequence walk_trace(struct group *group);
/* Whether @got is that part of the whole, values and all. */
bool walk_equal(struct sequence got, struct cut cut);

#endif
