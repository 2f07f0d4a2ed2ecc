/* SPDX-License-Identifier: GPL-2.0 */
/* The few known names that are nearest to one that was mistyped. */
#ifndef RESOLVE_SUGGEST_H
#define RESOLVE_SUGGEST_H

#include <stddef.h>

#define SUGGESTIONS_MAX	5

struct suggestions {
	const char *typed;
	size_t count;
	struct suggestion {
		char *name;
		size_t distance;
	} best[SUGGESTIONS_MAX + 1];
};

/* Of equally near names, the first wins. */
void suggestions_offer(struct suggestions *suggestions, const char *name);
/* Frees them. Returns "; did you mean A or B?" or "", to be freed. */
char *suggestions_finish(struct suggestions *suggestions);

#endif
