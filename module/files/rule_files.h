/* SPDX-License-Identifier: GPL-2.0 */
/* A group's lists of ranges, events and watches. Functions sleep, and take the control lock. */
#ifndef ITRACE_RULE_FILES_H
#define ITRACE_RULE_FILES_H

#include "stream/stream.h"

enum itrace_rule_list {
	ITRACE_RULES_RANGES,
	ITRACE_RULES_EVENTS,
	ITRACE_RULES_WATCHES,
	ITRACE_RULES_UNREACHED,	/* can only be shown */
};

/* @line is a rule to add, or "clear". */
int itrace_rules_write(struct itrace_group *group, enum itrace_rule_list list, char *line);
/* The rules, a line each. Free with kvfree(). */
char *itrace_rules_show(struct itrace_group *group, enum itrace_rule_list list);
void itrace_rules_clear_all(struct itrace_group *group);

#endif /* ITRACE_RULE_FILES_H */
