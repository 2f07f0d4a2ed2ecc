// SPDX-License-Identifier: GPL-2.0
#include "analysis/query/scope.h"
#include "support/message.h"

/* The word of a frame's notes that is ours */
#define NOTE_VERDICT	0

/* Whether it passes the test of --sym, and that of --function */
enum { KNOWN = 1 << 0, OWN = 1 << 1, WITH_CALLEES = 1 << 2 };

void scope_add(struct scope *scope, const char *names, bool with_callees)
{
	while (*names) {
		char *text = need(name_list_next(&names));

		if (*text) {
			struct pattern *pattern = append(&scope->patterns, struct pattern);

			typed_init(&pattern->typed, text);
			pattern->with_callees = with_callees;
			scope->tests |= with_callees ? WITH_CALLEES : OWN;
		}
		free(text);
	}
}

static uint8_t judge(struct scope *scope, struct itrace_reader *reader,
		     const struct itrace_function *function)
{
	uint8_t *verdict = item_at(&scope->verdicts, function->index, uint8_t);
	struct pattern *patterns = scope->patterns.items;

	if (*verdict & KNOWN)
		return *verdict;
	*verdict = KNOWN;
	for (size_t i = 0; i < scope->patterns.count; i++) {
		if (!typed_fits_function(&patterns[i].typed, reader, function))
			continue;
		patterns[i].matched = true;
		*verdict |= patterns[i].with_callees ? WITH_CALLEES : OWN;
	}
	return *verdict;
}

static uint64_t verdict_of(struct scope *scope, struct itrace_reader *reader,
			   const struct itrace_frame *frame)
{
	uint64_t *verdict = &frame->notes[NOTE_VERDICT];

	if (!*verdict) {
		*verdict = judge(scope, reader, frame->function);
		/* What is inlined in a function is among its own instructions. */
		if (frame->caller)
			*verdict |= verdict_of(scope, reader, frame->caller) &
				    (frame->inlined ? OWN | WITH_CALLEES : WITH_CALLEES);
	}
	return *verdict;
}

bool scope_holds_frame(struct scope *scope, struct itrace_reader *reader,
		       const struct itrace_frame *frame)
{
	return frame && (verdict_of(scope, reader, frame) & scope->tests) == scope->tests;
}

const char *scope_unmatched(const struct scope *scope)
{
	const struct pattern *patterns = scope->patterns.items;

	for (size_t i = 0; i < scope->patterns.count; i++) {
		if (!patterns[i].matched)
			return patterns[i].typed.wanted.text;
	}
	return NULL;
}

void scope_copy(struct scope *copy, const struct scope *scope)
{
	const struct pattern *patterns = scope->patterns.items;

	*copy = (struct scope){};
	for (size_t i = 0; i < scope->patterns.count; i++)
		scope_add(copy, patterns[i].typed.wanted.text, patterns[i].with_callees);
}

void scope_clear(struct scope *scope)
{
	for (size_t i = 0; i < scope->patterns.count; i++)
		typed_destroy(&((struct pattern *)scope->patterns.items)[i].typed);
	free(scope->patterns.items);
	free(scope->verdicts.items);
	*scope = (struct scope){};
}
