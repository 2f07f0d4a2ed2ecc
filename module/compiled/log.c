// SPDX-License-Identifier: GPL-2.0

#include <linux/minmax.h>
#include <linux/nospec.h>

#include "block/runs.h"
#include "compiled/compiler.h"
#include "compiled/log.h"

/* Bytes of log whose blocks cannot overflow a tally. */
#define TALLY_REACH	4096
/* Of the fraction in nanoseconds a tick. */
#define RATE_BITS	24

/* What the loops keep in registers. */
struct cursor {
	struct itrace_block *const *blocks;
	unsigned long count;
	const u8 *at, *end;
	struct itrace_block *block;
	u32 head;
};

static __always_inline void look(struct cursor *c)
{
	struct itrace_block *block;
	unsigned long index;

	/* Even at the end, there is slack to read from. */
	c->head = READ_ONCE(*(const u32 *)c->at);
	c->block = NULL;
	index = c->head >> ITRACE_HEAD_SHIFT;
	if (unlikely(index >= c->count ||
		     itrace_entry_size(c->head) - 1UL >= (size_t)(c->end - c->at)))
		return;
	block = c->blocks[array_index_nospec(index, c->count)];
	if (likely(block->head == c->head))
		c->block = block;
}

static __always_inline struct cursor cursor_of(const struct itrace_log *log)
{
	return (struct cursor) {
		.blocks = log->area->blocks,
		.count = log->area->count,
		.at = log->at,
		.end = log->end,
		.block = log->block,
		.head = log->block ? log->block->head : 0,
	};
}

/* The size is taken from the head, so that the next one need not wait for the block. */
static __always_inline void advance(struct cursor *c)
{
	c->at += itrace_entry_size(c->head);
	look(c);
}

static __always_inline void settle(struct itrace_log *log, const struct cursor *c,
				   struct itrace_block *previous)
{
	log->at = c->at;
	log->block = c->block;
	log->previous = previous;
}

void itrace_log_open(struct itrace_log *log, const struct itrace_area *area,
		     const struct itrace_stop *stop)
{
	struct cursor c;

	*log = (struct itrace_log) {
		.area = area,
		.at = area->data + area->log_start,
		.end = area->data + stop->log_end,
		.end_ip = stop->nr_partial ? stop->block->ip : stop->ip,
	};
	c = cursor_of(log);
	look(&c);
	settle(log, &c, NULL);
}

void itrace_log_set_clock(struct itrace_log *log, struct itrace_instant start,
			  struct itrace_instant end)
{
	log->start = start;
	log->ticks = end.ticks > start.ticks ? end.ticks - start.ticks : 1;
	log->rate = end.ns > start.ns ? ((end.ns - start.ns) << RATE_BITS) / log->ticks : 0;
}

static u64 time_of(const struct itrace_log *log, u64 ticks)
{
	ticks -= min(ticks, log->start.ticks);
	return log->start.ns + (min(ticks, log->ticks) * log->rate >> RATE_BITS);
}

void itrace_log_times(const struct itrace_log *log, u64 *began, u64 *ended)
{
	const u64 *times = (const u64 *)(log->at + itrace_copy_of(log->block)->places.times);

	*began = time_of(log, READ_ONCE(times[0]));
	*ended = time_of(log, READ_ONCE(times[1]));
}

static bool registers_at(const struct itrace_log *log, unsigned int place,
			 struct itrace_registers *registers)
{
	registers->known = false;
	if (place && log->registers) {
		*registers = *log->registers;
		itrace_compiler_registers(log->at + place, registers);
	}
	return registers->known;
}

bool itrace_log_registers(const struct itrace_log *log, const struct itrace_block *block,
			  struct itrace_registers *registers)
{
	return registers_at(log, itrace_copy_of(block)->places.before, registers);
}

/* Without @encoder it only counts. */
static __always_inline u64 take(struct itrace_log *log, const u8 *last, bool by_span,
				struct itrace_encoder *encoder, unsigned int flags)
{
	struct cursor c = cursor_of(log);
	u64 tally = 0, span = c.block->span;
	struct itrace_block *block;

	do {
		const u64 *data = (const u64 *)(c.at + ITRACE_HEAD_SIZE);
		u64 next_ip;
		bool taken;

		block = c.block;
		advance(&c);
		next_ip = likely(c.block) ? c.block->ip : log->end_ip;
		taken = next_ip != block->untaken_ip;
		tally += block->tally + taken * ITRACE_TALLY_BRANCH;
		if (encoder)
			itrace_put_run(encoder, block, taken, next_ip, data, flags);
	} while (likely(c.block && c.at <= last && !itrace_block_irregular(c.block) &&
			!(encoder && c.block->atomic) && (!by_span || c.block->span == span)));
	settle(log, &c, block);
	return tally;
}

u64 itrace_log_count(struct itrace_log *log, bool by_span)
{
	const u8 *last = log->at + TALLY_REACH;

	return by_span ? take(log, last, true, NULL, 0) : take(log, last, false, NULL, 0);
}

u64 itrace_log_encode(struct itrace_log *log, struct itrace_encoder *encoder, const u8 *limit)
{
	long reach = (limit - encoder->pos) / ITRACE_LOG_GROWTH - ITRACE_ENTRY_MAX;
	const u8 *last = log->at + (reach > 0 ? min_t(long, reach, TALLY_REACH) : 0);
	struct itrace_encoder e = *encoder;
	u64 tally;

	if (e.flags & ITRACE_CHUNK_VALUES)
		tally = take(log, last, true, &e, ITRACE_CHUNK_ACCESSES | ITRACE_CHUNK_VALUES);
	else if (e.flags & ITRACE_CHUNK_ACCESSES)
		tally = take(log, last, true, &e, ITRACE_CHUNK_ACCESSES);
	else
		tally = take(log, last, true, &e, 0);
	e.instructions += itrace_tallied(tally, ITRACE_TALLY_INSN);
	*encoder = e;
	return tally;
}

void itrace_log_step(struct itrace_log *log, struct itrace_executed *insn)
{
	struct itrace_block *block = log->block;
	struct cursor c = cursor_of(log);

	insn->ip = block->ip;
	insn->size = block->code_size;
	insn->next_ip = insn->ip + insn->size;
	insn->kind = block->last_kind;
	insn->flags = block->variant & ITRACE_VARIANT_FLAGS;
	insn->interpreted = true;
	insn->sets_tag = false;
	/* So all are listed: the reader cannot tell which of them the instruction left alone. */
	insn->before.known = false;
	registers_at(log, itrace_copy_of(block)->places.after, &insn->after);
	itrace_compiler_accesses(block, c.at, &insn->accesses);
	advance(&c);
	settle(log, &c, block);
}

bool itrace_log_retract(const struct itrace_area *area, struct itrace_stop *stop)
{
	struct itrace_log log;
	struct cursor c;

	itrace_log_open(&log, area, stop);
	for (c = cursor_of(&log); c.block; advance(&c)) {
		struct itrace_block *block = c.block;

		if (c.at + itrace_entry_size(c.head) != c.end)
			continue;
		stop->log_end = c.at - area->data;
		stop->block = block;
		stop->nr_partial = block->nr_insns - 1;
		stop->ip = block->ip + block->code_size - block->insns[stop->nr_partial].size;
		stop->sought = false;
		return true;
	}
	return false;
}
