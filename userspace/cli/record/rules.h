/* SPDX-License-Identifier: GPL-2.0 */
/* Gives a group the ranges, events and watches of a plan, and keeps them up to date. */
#ifndef CLI_RECORD_RULES_H
#define CLI_RECORD_RULES_H

#include "cli/record/plan.h"
#include "resolve/resolve.h"

struct rules {
	struct resolver resolver;
	struct itrace_session *session;
	struct vector events;	/* of struct line: those that are expected to be hit */
};

/* The steps of a recording, in order. The first two die on failure. */
void rules_resolve(struct rules *rules, const struct plan *plan);
void rules_install(struct rules *rules, struct itrace_session *session);
/* Once the running targets are enabled */
void rules_attach(struct rules *rules);
/* Looks at a process that is held, for what it has loaded. */
void rules_follow(struct rules *rules, pid_t pid);
/* Warns of what never resolved or never fired. */
void rules_finish(struct rules *rules);

/* In place of rules_install(): prints what it would write. */
void rules_print(struct rules *rules);

/* One of the group's lists, to be freed. Dies on failure. */
char *read_group_list(struct itrace_session *session, const char *name);
/* The same for one that is open. */
char *read_list(int fd, const char *name);

#endif
