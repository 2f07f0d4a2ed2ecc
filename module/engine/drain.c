// SPDX-License-Identifier: GPL-2.0

#include "compiled/log.h"
#include "compiled/port.h"
#include "compiled/source.h"
#include "engine/drain.h"
#include "stream/count.h"
#include "stream/cpu_state.h"

/* Ranges may put a SKIPPED and a RESUME record between any two entries. */
#define GROWTH_WITH_RANGES	(ITRACE_LOG_GROWTH + ITRACE_EVENT_MAX(1) / ITRACE_HEAD_SIZE + 1)

/* Of records from one log. It is reached only if nearly every entry has to be defined. */
#define DRAIN_MAX		SZ_4M

/* A log seldom becomes more records than its size, even with the definitions. */
#define LIKELY_GROWTH		3
/* Less of a sub-buffer than this is not worth a run. */
#define SUBBUF_REST		SZ_128K

/* A reading of both clocks that took longer was probably interrupted. */
#define INSTANT_TICKS		1024
#define INSTANT_TRIES		3

static_assert(DRAIN_MAX < ITRACE_SPAN_EXCESS);

struct drain {
	struct itrace_output *out;
	const struct itrace_diversion *copy;
	struct itrace_log log;
	bool counts, records, stamped, timed;
	u64 instructions;
};

bool itrace_drain_fits(const struct itrace_output *out)
{
	return out->mode == ITRACE_MODE_COUNT ||
	       out->buffer->ring.subbuf_size >= ITRACE_CHUNK_MAX / 2;
}

void itrace_drain_foresee(struct itrace_output *out, const struct itrace_region *region)
{
	itrace_output_foresee(out, min_t(u32, SUBBUF_REST, out->buffer->ring.subbuf_size / 8),
			      region->area->count);
}

/* The bytes of log that are likely to fit in what is left of the sub-buffer. */
static size_t room_in_subbuf(const struct itrace_output *out, const struct itrace_region *region)
{
	size_t left = itrace_output_subbuf_left(out);

	if (left < region->definitions || itrace_output_ranges(out))
		return left / LIKELY_GROWTH;
	/* Apart from those, eight bytes of an address or a value become ten at most. */
	return max(left / LIKELY_GROWTH, (left - region->definitions) / 10 * 8);
}

u32 itrace_drain_room(struct itrace_output *out, const struct itrace_region *region, u32 room)
{
	size_t growth = itrace_output_ranges(out) ? GROWTH_WITH_RANGES : ITRACE_LOG_GROWTH;
	size_t spare, definitions = region->definitions, fitting;

	/* There are no registers to begin a span with in the middle of a log. */
	if (out->on_full != ITRACE_ON_FULL_WAIT)
		room = min_t(size_t, room, room_in_subbuf(out, region));
	spare = out->on_full == ITRACE_ON_FULL_OVERWRITE ? DRAIN_MAX :
		min_t(size_t, itrace_output_spare(out), DRAIN_MAX);
	spare -= min_t(size_t, spare, growth * ITRACE_ENTRY_MAX + 2 * region->widest_definition);

	/* Either every entry needs a definition, or every block does once in each span. */
	definitions *= out->on_full == ITRACE_ON_FULL_WAIT ? 1 : ITRACE_SUBBUFS;
	fitting = max(spare / (growth + DIV_ROUND_UP(region->widest_definition, ITRACE_HEAD_SIZE)),
		      (spare - min(spare, definitions)) / growth);
	return min_t(size_t, room, fitting);
}

struct itrace_instant itrace_drain_instant(void)
{
	struct itrace_instant best = {};
	u64 least = U64_MAX;
	unsigned int i;

	for (i = 0; i < INSTANT_TRIES && least > INSTANT_TICKS; i++) {
		u64 first = itrace_arch_ticks(), ns = itrace_now();
		u64 taken = itrace_arch_ticks() - first;

		if (taken <= least)
			best = (struct itrace_instant) { first + taken / 2, ns };
		least = min(least, taken);
	}
	return best;
}

static const struct itrace_mapping *mapping_of(const struct itrace_block *block)
{
	const struct itrace_source *source = itrace_copy_of(block)->source;

	return source->mapping;
}

static bool is_recorded(const struct drain *drain, const struct itrace_block *block)
{
	return drain->records && block->span != ITRACE_SPAN_EXCLUDED;
}

static void record_registers(struct drain *drain, const struct itrace_block *block)
{
	struct itrace_output *out = drain->out;
	struct itrace_registers logged;

	if (!drain->instructions) {
		itrace_record_registers(out, &drain->copy->registers, false);
	} else if (itrace_registers_due(out) && itrace_log_registers(&drain->log, block, &logged)) {
		itrace_note_registers(out->writer, &logged);
		itrace_record_registers(out, &logged, false);
	}
}

static void record_atomic(struct drain *drain)
{
	u64 began, ended;

	if (!drain->timed)
		itrace_log_set_clock(&drain->log, drain->copy->time, itrace_drain_instant());
	drain->timed = true;
	itrace_log_times(&drain->log, &began, &ended);
	itrace_record_stamp(drain->out, began, ended);
}

/* Whether @block is to be written, and there are @size bytes of room for that. */
static bool prepare(struct drain *drain, struct itrace_block *block, size_t size)
{
	if (!is_recorded(drain, block) || drain->out->mode == ITRACE_MODE_COUNT ||
	    !itrace_record_prepare(drain->out, mapping_of(block), block, size))
		return false;
	if (!drain->stamped)
		itrace_record_stamp(drain->out, drain->copy->time.ns, 0);
	drain->stamped = true;
	record_registers(drain, block);
	return true;
}

static void account(struct drain *drain, u64 tally, bool recorded)
{
	unsigned int count = itrace_tallied(tally, ITRACE_TALLY_INSN);

	drain->instructions += count;
	if (!drain->counts)
		return;
	itrace_count_tally(drain->out, tally, recorded);
	drain->out->stats[ITRACE_STAT_COMPILED] += count;
	if (!recorded)
		itrace_record_skip(drain->out, count);
}

static void take_regular(struct drain *drain)
{
	struct itrace_output *out = drain->out;
	struct itrace_log *log = &drain->log;
	struct itrace_block *block = log->block;
	u64 tally;

	if (prepare(drain, block, ITRACE_LOG_GROWTH * itrace_entry_size(block->head))) {
		if (block->atomic)
			record_atomic(drain);
		tally = itrace_log_encode(log, &out->encoder, out->end);
		out->writer->next_ip = itrace_log_ip(log);
	} else {
		tally = itrace_log_count(log, drain->records && out->mode != ITRACE_MODE_COUNT);
	}
	account(drain, tally, is_recorded(drain, block));
}

static void take_irregular(struct drain *drain)
{
	struct itrace_executed *insn = &this_cpu_read(itrace_cpu_state)->logged;
	struct itrace_block *block = drain->log.block;
	struct itrace_output *out = drain->out;
	u64 tally = ITRACE_TALLY_INSN;
	/* That needs the entry to be the next still. */
	bool writes = prepare(drain, block, itrace_step_max(0));
	unsigned int i;

	itrace_log_step(&drain->log, insn);
	for (i = 0; i < insn->accesses.count; i++)
		tally += insn->accesses.list[i].flags & ITRACE_ACCESS_STORE ? ITRACE_TALLY_STORE :
									      ITRACE_TALLY_LOAD;
	if (writes && itrace_record_prepare(out, mapping_of(block), block,
					    itrace_step_max(insn->accesses.count))) {
		itrace_put_step(&out->encoder, insn, block->id);
		out->writer->next_ip = insn->next_ip;
	}
	account(drain, tally, is_recorded(drain, block));
}

static void take_partial(struct drain *drain, const struct itrace_stop *stop)
{
	struct itrace_block *block = stop->block;
	struct itrace_output *out = drain->out;
	size_t size = itrace_entry_size(block->head);

	if (prepare(drain, block, ITRACE_LOG_GROWTH * size)) {
		itrace_put_partial(&out->encoder, block, stop->nr_partial,
				   itrace_log_partial(&drain->log));
		out->writer->next_ip = stop->ip;
	}
	account(drain, itrace_block_tally(block, stop->nr_partial), is_recorded(drain, block));
}

struct itrace_drained itrace_drain(struct itrace_output *out, const struct itrace_area *area,
				   const struct itrace_stop *stop, bool counts,
				   const struct itrace_diversion *copy)
{
	struct drain drain = {
		.out = out, .copy = copy, .counts = counts, .records = counts && copy->records,
	};

	itrace_log_open(&drain.log, area, stop);
	drain.log.registers = &copy->registers;
	while (drain.log.block) {
		if (itrace_block_irregular(drain.log.block))
			take_irregular(&drain);
		else
			take_regular(&drain);
	}
	if (stop->spoiled || itrace_log_spoiled(&drain.log)) {
		if (counts)
			itrace_record_gap(out, ITRACE_LOST_UNSEEN);
		return (struct itrace_drained) { drain.instructions };
	}
	if (stop->nr_partial)
		take_partial(&drain, stop);
	return (struct itrace_drained) { drain.instructions, drain.log.previous };
}
