// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "resolve/suggest.h"
#include "support/list.h"

#define COMPARED_MAX	128
#define EDITS_MAX	3
#define PART_MIN	3
#define FAR		SIZE_MAX

/* Insertions, deletions, replacements and swaps of neighbours, whatever the case */
static size_t edits(const char *a, size_t a_length, const char *b, size_t b_length)
{
	uint8_t cost[COMPARED_MAX + 1][COMPARED_MAX + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			size_t best = MAX(i, j);

			if (i && j) {
				best = cost[i - 1][j - 1] + !!strncasecmp(a + i - 1, b + j - 1, 1);
				best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1u);
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1u);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

static size_t typing_distance(const char *typed, const char *name)
{
	size_t length = strlen(typed), name_length = strlen(name), count;
	size_t allowed = MIN((length + 2) / 3, EDITS_MAX);

	if (MAX(length, name_length) > COMPARED_MAX || length > name_length + allowed ||
	    name_length > length + allowed)
		return FAR;
	count = edits(typed, length, name, name_length);
	return count <= allowed ? count : FAR;
}

/* What follows the last scope or provider */
static const char *last_part(const char *name)
{
	const char *colon = strrchr(name, ':');

	return colon ? colon + 1 : name;
}

/* Slips of the hand come first, then a missing or wrong scope, then longer names. */
static size_t distance(const char *typed, const char *name)
{
	size_t whole = typing_distance(typed, name);
	size_t part = typing_distance(last_part(typed), last_part(name));

	if (part != FAR)
		return MIN(whole, part + 1);
	if (whole == FAR && strlen(typed) >= PART_MIN && strcasestr(name, typed))
		return EDITS_MAX + 1 + strlen(name) - strlen(typed);
	return whole;
}

void suggestions_offer(struct suggestions *suggestions, const char *name)
{
	struct suggestion *best = suggestions->best;
	size_t how_far = distance(suggestions->typed, name), at;

	if (how_far == FAR)
		return;
	for (at = 0; at < suggestions->count; at++) {
		if (!strcmp(best[at].name, name))
			return;
	}
	for (; at && best[at - 1].distance > how_far; at--)
		best[at] = best[at - 1];
	best[at] = (struct suggestion){ text_of("%s", name), how_far };
	if (suggestions->count < SUGGESTIONS_MAX)
		suggestions->count++;
	else
		free(best[SUGGESTIONS_MAX].name);
}

char *suggestions_finish(struct suggestions *suggestions)
{
	char *text;
	size_t size;
	FILE *out = need(open_memstream(&text, &size));

	for (size_t i = 0; i < suggestions->count; i++) {
		bool last = i + 1 == suggestions->count;

		fprintf(out, "%s%s%s", !i ? "; did you mean " : last ? " or " : ", ",
			suggestions->best[i].name, last ? "?" : "");
		free(suggestions->best[i].name);
	}
	fclose(out);
	return need(text);
}
