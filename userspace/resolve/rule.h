/* SPDX-License-Identifier: GPL-2.0 */
/* One option of "itrace record" that names something in a program. */
#ifndef RESOLVE_RULE_H
#define RESOLVE_RULE_H

#include "resolve/process.h"
#include "resolve/symbols.h"

enum action {
	ACTION_FUNCTION,
	ACTION_START,
	ACTION_STOP,
	ACTION_MARKER,
	ACTION_TAG,
	ACTION_INCLUDE,
	ACTION_EXCLUDE,
	ACTION_WATCH,
};

enum subject {
	SUBJECT_FUNCTION,
	SUBJECT_FUNCTION_OR_OBJECT,
	SUBJECT_OBJECT,
	SUBJECT_MARKER,
	SUBJECT_ADDRESS,
	SUBJECT_VARIABLE,
};

struct rule {
	enum action action;
	enum subject subject;
	char *text;		/* the option and its value, for messages */
	char *name;		/* as typed, without the object */
	struct wanted_name wanted;
	char *object;		/* or NULL */
	uint64_t start, end;
	bool optional;		/* nothing is said if it matches nothing */
	bool open;		/* it also applies to objects that come later */

	bool resolved;
	bool refused;		/* it was found but is of no use, which has been said */
	struct image *lacking;	/* an image that is the object, but has no such name */
	struct vector bound;	/* of struct image *: where it has been placed */
	struct vector variables;	/* of struct global */
};

/* Appends to @rules what an option stands for. Exits on a mistake. */
void rules_parse(struct vector *rules, enum action action, const char *value);
/* The rule that keeps tags up to date outside windows */
void rules_add_tags(struct vector *rules);

static inline bool rule_opens(const struct rule *rule)
{
	return rule->action == ACTION_FUNCTION || rule->action == ACTION_START;
}

static inline bool rule_is_range(const struct rule *rule)
{
	return rule->action == ACTION_INCLUDE || rule->action == ACTION_EXCLUDE;
}

#endif
