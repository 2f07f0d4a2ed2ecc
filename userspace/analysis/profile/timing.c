// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile/timing.h"

struct claim {
	struct row *row;
	uint64_t self;
	uint64_t inclusive;
};

/* A thread's time since its last stamp. Other threads' chunks may come before its next. */
struct interval {
	struct vector claims;
	uint64_t start;
	uint64_t ran_before;
	uint64_t weight;
	bool asleep;
};

static struct interval *interval_of(struct timing *timing, const struct itrace_thread *thread)
{
	return item_at(&timing->threads, thread->index, struct interval);
}

static void collect_claims(struct timing *timing, struct interval *interval)
{
	struct row **rows = timing->weighted.items;

	for (size_t i = 0; i < timing->weighted.count; i++) {
		struct row *row = rows[i];

		*append(&interval->claims, struct claim) = (struct claim){
			row, row->self.of[COST_WEIGHT], row->inclusive.of[COST_WEIGHT]
		};
		interval->weight += row->self.of[COST_WEIGHT];
		row->self.of[COST_WEIGHT] = 0;
		row->inclusive.of[COST_WEIGHT] = 0;
		row->has_weight = false;
	}
	timing->weighted.count = 0;
}

static uint64_t scale(uint64_t amount, uint64_t part, uint64_t whole)
{
	return (long double)amount * part / whole;
}

static void share_out(const struct interval *interval, enum cost cost, uint64_t amount,
		      uint64_t whole)
{
	const struct claim *claims = interval->claims.items;
	uint64_t weight = 0, given = 0;

	for (size_t i = 0; i < interval->claims.count; i++) {
		const struct claim *claim = &claims[i];
		/* Rounding the running sum loses nothing. */
		uint64_t own = scale(amount, weight += claim->self, whole) - given;

		given += own;
		claim->row->self.of[cost] += own;
		claim->row->inclusive.of[cost] += claim->inclusive == claim->self ? own :
						  scale(amount, claim->inclusive, whole);
	}
}

static void settle(struct interval *interval, const struct itrace_event *event)
{
	const struct itrace_counts *counts = event->thread->counts;
	uint64_t ran = counts->instructions + counts->kernel_instructions;
	uint64_t whole = interval->weight;

	/* Instructions that were left out keep their share. The counts may be a block ahead. */
	if (ran - interval->ran_before > whole + ITRACE_BLOCK_INSNS && !interval->asleep)
		whole = ran - interval->ran_before;
	if (interval->weight && event->time > interval->start && event->type != ITRACE_EVENT_LOST) {
		share_out(interval, COST_TIME, event->time - interval->start, whole);
		if (interval->asleep && event->chunk_time > interval->start)
			share_out(interval, COST_OFF_CPU, event->chunk_time - interval->start,
				  whole);
	}
	free(interval->claims.items);
	*interval = (struct interval){ .start = event->time, .ran_before = ran };
}

void timing_stamp(struct timing *timing, const struct itrace_event *event)
{
	struct interval *interval;

	if (timing->thread) {
		collect_claims(timing, interval_of(timing, timing->thread));
	} else {
		timing->chunk_times[0] = event->chunk_time;
		timing->chunk_tscs[0] = event->chunk_tsc;
	}
	timing->chunk_times[1] = event->chunk_time;
	timing->chunk_tscs[1] = event->chunk_tsc;
	timing->thread = event->thread;
	timing->time = event->time;

	interval = interval_of(timing, event->thread);
	if (event->time != interval->start) {
		settle(interval, event);
		timing->stamps++;
	}
}

void timing_sleep(struct timing *timing)
{
	interval_of(timing, timing->thread)->asleep = true;
}

double timing_rate(const struct timing *timing)
{
	if (timing->chunk_times[1] <= timing->chunk_times[0] ||
	    timing->chunk_tscs[1] <= timing->chunk_tscs[0])
		return 0;
	return (double)(timing->chunk_tscs[1] - timing->chunk_tscs[0]) /
	       (timing->chunk_times[1] - timing->chunk_times[0]);
}

static void count_ticks(struct costs *costs, double rate)
{
	costs->of[COST_TSC] = MIN(costs->of[COST_TIME] * rate + 0.5, (double)INT64_MAX);
}

void timing_finish(struct timing *timing, struct rows *rows)
{
	for (size_t i = 0; i < rows->all.count; i++) {
		count_ticks(&row_at(rows, i)->self, timing_rate(timing));
		count_ticks(&row_at(rows, i)->inclusive, timing_rate(timing));
	}
}

void timing_clear(struct timing *timing)
{
	for (size_t i = 0; i < timing->threads.count; i++)
		free(((struct interval *)timing->threads.items)[i].claims.items);
	free(timing->threads.items);
	free(timing->weighted.items);
}
