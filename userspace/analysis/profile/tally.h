/* SPDX-License-Identifier: GPL-2.0 */
/* Adds up a trace's costs, by row and by instruction. */
#ifndef ANALYSIS_PROFILE_TALLY_H
#define ANALYSIS_PROFILE_TALLY_H

#include "analysis/model/cache.h"
#include "analysis/model/predictor.h"
#include "analysis/profile/batches.h"
#include "analysis/profile/callers.h"
#include "analysis/profile/targets.h"
#include "analysis/query/scope.h"

struct tally_plan {
	struct key keys[KEYS_MAX];
	size_t key_count;	/* at least 1 for a tally */
	bool inclusive;		/* not with a key BY_ACCESS */
	bool timed;
	bool modelled;
	bool mangled;
	struct geometry geometries[CACHE_LEVELS];
	struct scope scope;
};

struct tally {
	struct tally_plan plan;
	struct rows rows;
	struct sites sites;
	struct costs total;
	struct timing timing;
	uint64_t with_accesses;		/* instructions of a step trace */
	uint64_t accesses_unknown;	/* those of them that may have more than are listed */
	bool imported;			/* from trace hardware, so it may have cycles */
	struct observer *observer;	/* NULL unless a key needs one */
	bool by_data;			/* it has keys BY_ACCESS */

	/* The rest is the tally's own. */
	unsigned int traits;
	bool follows_variables;
	bool follows_spaces;
	struct itrace_array threads;
	struct site nowhere;
	const struct values *context;	/* NULL if it may have changed */
	bool in_kernel;
	struct callers callers;
	struct batches batches;
	struct targets targets;
	struct spaces spaces;
	struct dweller *dweller;
	struct cache caches[CACHE_LEVELS];
	struct predictor predictor;
};

/* The KEY_* traits of all its keys */
unsigned int tally_plan_traits(const struct tally_plan *plan);
/* The ITRACE_READ_* flags for its reader. Whoever else needs blocks in order must drop REPEATS. */
uint64_t tally_plan_flags(const struct tally_plan *plan);

/* Only before the first event, since it may add to the reader's flags */
struct tally *tally_create(struct itrace_reader *reader, const struct tally_plan *plan);
/* Takes in any event. Returns its instructions' sites if it is a BLOCK that was counted. */
struct site *const *tally_add(struct tally *tally, const struct itrace_event *event);
/* After the last event */
void tally_finish(struct tally *tally);
void tally_destroy(struct tally *tally);

#endif
