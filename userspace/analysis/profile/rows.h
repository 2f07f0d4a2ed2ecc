/* SPDX-License-Identifier: GPL-2.0 */
/* A report's rows, one for each combination of the keys' values. */
#ifndef ANALYSIS_PROFILE_ROWS_H
#define ANALYSIS_PROFILE_ROWS_H

#include "analysis/profile/keys.h"

struct row {
	struct row_key {
		const struct values *group;	/* of the keys BY_CODE */
		const struct values *context;	/* BY_THREAD */
		const struct values *target;	/* BY_ACCESS, or NULL if there are none */
	} key;
	uint32_t open_calls;	/* how often it is on the current stack */
	bool has_weight;
	struct costs self;
	struct costs inclusive;
};

struct rows {
	struct key keys[KEYS_MAX];
	size_t key_count;
	struct situation now;
	struct itrace_table values;
	struct itrace_table all;	/* of struct row */
	size_t count;			/* after rows_finish(): the first that many have any cost */
};

/* The present values of the keys of one @basis. Equal ones have the same address. */
const struct values *rows_values(struct rows *rows, enum key_basis basis);
struct row *rows_find(struct rows *rows, struct site *site, const struct values *context,
		      const struct values *target);
struct values row_values(const struct rows *rows, const struct row *row);
void rows_finish(struct rows *rows);
/* Puts the highest first. */
void rows_sort(struct rows *rows, enum cost cost, bool inclusive);
void rows_clear(struct rows *rows);

static inline struct row *rows_get(struct rows *rows, struct site *site,
				   const struct values *context, const struct values *target)
{
	if (site->context != context || site->row->key.target != target) {
		site->row = rows_find(rows, site, context, target);
		site->context = context;
	}
	return site->row;
}

static inline struct row *row_at(const struct rows *rows, size_t index)
{
	return rows->all.entries[index];
}

#endif
