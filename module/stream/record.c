// SPDX-License-Identifier: GPL-2.0
/*
 * Code is described once in a span, as a block, and referred to by its id from
 * then on. A block in turn refers to the mapping that it lies in.
 */

#include "stream/cpu_state.h"
#include "stream/record.h"

#define MAP_MAX(mapping)	(ITRACE_TYPED_MAX + 8 * ITRACE_NUMBER_MAX + ITRACE_BUILD_ID_MAX + \
				 (mapping)->path_size)

/* By these, what one thread has done comes to be known to another. */
static bool begins_stretch(enum itrace_record_type type)
{
	return type == ITRACE_REC_SYSCALL || type == ITRACE_REC_SWITCH || type == ITRACE_REC_FORK ||
	       type == ITRACE_REC_EXEC || type == ITRACE_REC_MARKER || type == ITRACE_REC_STOP ||
	       type == ITRACE_REC_EXIT;
}

bool itrace_record_event(struct itrace_output *out, enum itrace_record_type type,
			 const u64 *numbers, unsigned int count, const char *text)
{
	size_t size = ITRACE_EVENT_MAX(count) + (text ? ITRACE_NUMBER_MAX + strlen(text) : 0);
	bool last = type == ITRACE_REC_STOP || type == ITRACE_REC_EXIT;

	/* A thread that was recorded before the mode changed still needs its end. */
	if (out->mode == ITRACE_MODE_COUNT && !(last && out->writer->sequence))
		return false;
	if (!itrace_output_room(out, ITRACE_STAMP_MAX + size))
		return false;
	if (begins_stretch(type))
		itrace_output_stamp(out, itrace_now(), 0);
	itrace_output_event(out, type, numbers, count, text);
	return true;
}

void itrace_record_gap(struct itrace_output *out, enum itrace_lost_reason reason)
{
	if (out->mode != ITRACE_MODE_COUNT || out->writer->sequence)
		itrace_output_gap(out, reason);
	else if (reason != ITRACE_LOST_PAUSED)
		out->stats[ITRACE_STAT_LOST]++;
}

void itrace_record_skipped(struct itrace_output *out)
{
	struct itrace_writer *writer = out->writer;

	if (writer->skipped)
		itrace_record_event(out, ITRACE_REC_SKIPPED, &writer->skipped, 1, NULL);
	writer->skipped = 0;
}

void itrace_record_tag(struct itrace_output *out, u64 tag)
{
	if (tag == out->writer->tag)
		return;
	itrace_record_skipped(out);
	itrace_record_event(out, ITRACE_REC_TAG, &tag, 1, NULL);
	out->writer->tag = tag;
	out->writer->ever_tagged = true;
}

bool itrace_record_resume(struct itrace_output *out, u64 ip)
{
	struct itrace_writer *writer = out->writer;

	if (writer->next_ip == ip)
		return true;
	itrace_record_skipped(out);
	if (!itrace_record_event(out, ITRACE_REC_RESUME, &ip, 1, NULL))
		return false;
	/* What was said within the gap does not outlast it. */
	if (writer->in_gap)
		itrace_writer_miss(writer, ITRACE_MISSED_GAP);
	writer->in_gap = false;
	writer->next_ip = ip;
	return true;
}

void itrace_record_name(struct itrace_output *out)
{
	struct itrace_writer *writer = out->writer;

	if (!memcmp(writer->name, writer->task->comm, sizeof(writer->name)))
		return;
	memcpy(writer->name, writer->task->comm, sizeof(writer->name));
	memcpy(writer->counters->name, writer->name, sizeof(writer->name));
	writer->named_span = 0;
	itrace_output_flush(out);
}

static unsigned int slot_of(const struct itrace_mapping *mapping)
{
	return mapping ? 1 + mapping->id % (ITRACE_SPAN_MAPS - 1) : 0;
}

u8 *itrace_put_map_place(u8 *pos, unsigned int slot, const struct itrace_mapping *mapping)
{
	pos = itrace_put(pos, slot);
	pos = itrace_put(pos, mapping->range.start);
	pos = itrace_put(pos, mapping->range.last - mapping->range.start + 1);
	return itrace_put(pos, mapping->offset);
}

u8 *itrace_put_map_identity(u8 *pos, const struct itrace_mapping *mapping)
{
	pos = itrace_put(pos, mapping->file_size);
	pos = itrace_put(pos, mapping->mtime);
	pos = itrace_put_bytes(pos, mapping->build_id, mapping->build_id_size);
	return itrace_put_bytes(pos, mapping->path, mapping->path_size);
}

static void put_map(struct itrace_output *out, const struct itrace_mapping *mapping)
{
	u8 *payload = itrace_begin_typed(out->encoder.pos, ITRACE_REC_MAP);
	u8 *pos = itrace_put_map_place(payload, slot_of(mapping), mapping);

	pos = itrace_put_map_identity(pos, mapping);
	out->encoder.pos = itrace_end_typed(payload, pos);
	out->span_maps[slot_of(mapping)] = mapping->id;
}

static void put_block(struct itrace_output *out, struct itrace_block *block, unsigned int slot)
{
	/* For user code whose mapping is unknown, the definition serves this once. */
	block->span = slot || block->variant & ITRACE_BLOCK_KERNEL ? out->span : 0;
	out->encoder.pos = itrace_put_block(out->encoder.pos, block, out->span_blocks++, slot);
}

/* Defines @block in the present span, with @size bytes of room after it. */
static noinline bool define(struct itrace_output *out, const struct itrace_mapping *mapping,
			    struct itrace_block *block, size_t size)
{
	size += itrace_block_max(block) + (mapping ? MAP_MAX(mapping) : 0);

	if (out->span_blocks == ITRACE_SPAN_BLOCKS)
		itrace_output_end_span(out);
	/* A map leads its chunk, so that a recorder finds it without decoding. */
	if (mapping && out->span_maps[slot_of(mapping)] != mapping->id)
		itrace_output_flush(out);
	if (!itrace_output_room(out, size))
		return false;

	if (mapping && out->span_maps[slot_of(mapping)] != mapping->id)
		put_map(out, mapping);
	if (block->span != out->span)
		put_block(out, block, slot_of(mapping));
	return true;
}

size_t itrace_definition_max(const struct itrace_mapping *mapping, const struct itrace_block *block)
{
	return ITRACE_HEADER_SIZE + sizeof(u64) + MAP_MAX(mapping) + itrace_block_max(block);
}

bool itrace_record_prepare(struct itrace_output *out, const struct itrace_mapping *mapping,
			   struct itrace_block *block, size_t size)
{
	size += ITRACE_CONTEXT_MAX;
	return itrace_record_resume(out, block->ip) &&
	       ((block->span == out->span && itrace_output_left(out) >= size) ||
		define(out, mapping, block, size));
}

size_t itrace_record_ready(struct itrace_output *out, struct itrace_mappings *mappings,
			   struct itrace_block *block)
{
	size_t each = itrace_insn_max(out->encoder.flags), size = block->nr_insns * each;

	if (block->span != out->span || out->writer->next_ip != block->ip ||
	    itrace_output_left(out) < size + ITRACE_CONTEXT_MAX) {
		const struct itrace_mapping *mapping = itrace_mappings_find(mappings, block->ip);

		if (!mapping || !itrace_record_prepare(out, mapping, block, size) ||
		    itrace_output_low(out))
			return 0;
	}
	return (itrace_output_left(out) - ITRACE_CONTEXT_MAX) / each;
}

/* Too short to be worth a call to memcmp(). */
static bool has_code(const struct itrace_block *block, const struct itrace_executed *insn)
{
	unsigned int i;
	u8 changes = block->code_size ^ insn->size;

	for (i = 0; !changes && i < insn->size; i++)
		changes = block->code[i] ^ insn->code[i];
	return !changes;
}

static struct itrace_block *block_of(const struct itrace_executed *insn, u64 layout)
{
	struct itrace_cache *cache = &this_cpu_read(itrace_cpu_state)->cache;
	unsigned int variant = ITRACE_VARIANT_STEPPED | insn->flags;
	struct itrace_block *block = itrace_cache_find(cache, insn->ip, layout, variant);
	struct itrace_draft *draft = &cache->draft;

	if (block && has_code(block, insn))
		return block;

	draft->nr_insns = 1;
	draft->nr_sites = 0;
	draft->ops_size = 0;
	draft->atomic = false;
	draft->code_size = insn->size;
	memcpy(itrace_draft_code(draft, insn->ip), insn->code, sizeof(insn->code));
	draft->insns[0] = (struct itrace_block_insn) { .size = insn->size, .kind = insn->kind };
	return itrace_cache_add(cache, insn->ip, layout, variant);
}

static void record_context(struct itrace_output *out, const struct itrace_executed *insn)
{
	itrace_record_registers(out, &insn->before, false);
	itrace_note_registers(out->writer, &insn->after);
	if (insn->atomic)
		itrace_record_stamp(out, insn->began, itrace_now());
	else if (insn->began)
		itrace_record_stamp(out, insn->began, 0);
}

__flatten void itrace_record_step(struct itrace_output *out, struct itrace_mappings *mappings,
				  const struct itrace_executed *insn)
{
	bool taken = itrace_branch_taken(insn->kind, insn->ip + insn->size, insn->next_ip);
	size_t size = ITRACE_CONTEXT_MAX + itrace_step_max(insn->accesses.count);
	struct itrace_writer *writer = out->writer;
	struct itrace_block *block;

	if (out->mode == ITRACE_MODE_COUNT) {
		itrace_record_gap(out, ITRACE_LOST_PAUSED);
		return;
	}

	if (!itrace_record_resume(out, insn->ip))
		return;
	block = block_of(insn, itrace_mappings_layout(mappings));
	if ((block->span != out->span || itrace_output_left(out) < size) &&
	    !define(out, itrace_mappings_find(mappings, insn->ip), block, size))
		return;
	if (!(insn->flags & ITRACE_BLOCK_KERNEL))
		record_context(out, insn);
	itrace_put_step(&out->encoder, insn, block->id);
	writer->next_ip = taken ? insn->next_ip : insn->ip + insn->size;
}
