/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes calls in order of entry, though their results come in order of return. Only so many wait
 * for an earlier one. Text then goes on without that, and JSON in a temporary file.
 */
#ifndef CLI_CALLS_LISTING_H
#define CLI_CALLS_LISTING_H

#include "cli/calls/call.h"

#define WAITING_MAX	32768

struct listing {
	FILE *out;
	bool is_json;
	bool has_values;
	bool has_cycles;

	bool has_heading;
	struct call *waiting[WAITING_MAX];
	uint64_t first;
	uint64_t end;
	FILE *spool;		/* lines, and holes for the overdue ones */
	FILE *late;		/* what belongs in those */
	size_t holes;		/* that are still open */
};

/* The call that the next one would not wait for any longer, or NULL */
struct call *listing_due(const struct listing *listing);
/* Takes over @call, which must stay as it is once it has been ended. */
void listing_add(struct listing *listing, struct call *call);
void listing_end(struct listing *listing, struct call *call);
void listing_destroy(struct listing *listing);

#endif
