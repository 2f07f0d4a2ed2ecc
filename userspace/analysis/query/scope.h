/* SPDX-License-Identifier: GPL-2.0 */
/* Selects instructions by their function, or by one on their stack. */
#ifndef ANALYSIS_QUERY_SCOPE_H
#define ANALYSIS_QUERY_SCOPE_H

#include "analysis/query/typed_name.h"

struct pattern {
	struct typed_name typed;
	bool with_callees;
	bool matched;
};

/* All zeroes is one that selects everything. It serves one reader at a time. */
struct scope {
	struct vector patterns;
	uint8_t tests;		/* the kinds of pattern, each of which must match */
	struct itrace_array verdicts;	/* by function */
};

/* Takes names with commas between them. */
void scope_add(struct scope *scope, const char *names, bool with_callees);
bool scope_holds_frame(struct scope *scope, struct itrace_reader *reader,
		       const struct itrace_frame *frame);
/* A name that nothing has matched, or NULL */
const char *scope_unmatched(const struct scope *scope);
/* Makes a scope with the same names, for another reader. */
void scope_copy(struct scope *copy, const struct scope *scope);
void scope_clear(struct scope *scope);

/* The ITRACE_READ_* flags that it needs */
static inline uint64_t scope_flags(const struct scope *scope)
{
	return scope->patterns.count ? ITRACE_READ_STACKS : 0;
}

/* Whether the current event is selected */
static inline bool scope_holds(struct scope *scope, struct itrace_reader *reader)
{
	return !scope->patterns.count || scope_holds_frame(scope, reader, itrace_stack(reader));
}

#endif
