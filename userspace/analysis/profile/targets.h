/* SPDX-License-Identifier: GPL-2.0 */
/* What an access is to: the values of the keys BY_ACCESS. */
#ifndef ANALYSIS_PROFILE_TARGETS_H
#define ANALYSIS_PROFILE_TARGETS_H

#include "analysis/heap/block.h"
#include "analysis/profile/rows.h"
#include "analysis/query/spaces.h"

#define TARGETS_RECENT	256

struct target {
	struct target_key {
		const char *data;
		struct heap_call allocation;
	} key;
	const struct values *values;
};

struct targets {
	struct rows *rows;
	bool names_data;
	struct observer *observer;	/* NULL unless allocations are named */
	const struct values *none;	/* of an instruction without an access */
	struct itrace_table all;
	struct target *recent[TARGETS_RECENT];
};

/* @traits are those of all the keys. */
void targets_init(struct targets *targets, struct rows *rows, unsigned int traits,
		  struct observer *observer);
void targets_clear(struct targets *targets);
/* Of an access by the current thread. Only naming data needs its @dweller. */
const struct values *target_at(struct targets *targets, const struct dweller *dweller,
			       uint64_t address);

#endif
