// SPDX-License-Identifier: LGPL-2.1
/* The records that hold instructions: runs, PARTIAL and STEP. */
#include <endian.h>

#include "lib/decode/digest.h"
#include "lib/decode/records.h"

#define PREFETCH_DISTANCE	1024

/* Sets @block and @state; leaves @block NULL if the id is damaged. */
static inline int find_block(struct decoder *decoder, struct cursor *cursor, uint64_t id,
			     struct block **block, uint64_t **state)
{
	struct span *span = decoder->span;
	struct slot *slot;

	*block = NULL;
	if (id >= span->slots.count || !decoder->strand) {
		cursor_reject(cursor);
		return 0;
	}
	decoder->run.id = id;
	slot = (struct slot *)span->slots.items + id;
	*state = (uint64_t *)span->states.items + slot->state;
	*block = span_block(&decoder->spans, span, slot);
	return *block ? 0 : out_of_memory();
}

static void get_value_bytes(struct cursor *cursor, struct itrace_access *access)
{
	struct bytes bytes = get_bytes(cursor, access->size);
	uint64_t value = 0;

	if (access->size > ITRACE_VALUE_MAX)
		cursor_reject(cursor);
	memcpy(&value, bytes.data, MIN(bytes.size, sizeof(value)));
	access->bytes = bytes.data;
	access->value = le64toh(value);
}

static inline void get_sites(struct decoder *decoder, struct cursor *cursor,
			     const struct block *block, unsigned int first, unsigned int end,
			     uint64_t *previous)
{
	bool has_values = decoder->chunk.flags & ITRACE_CHUNK_VALUES;
	struct run *run = &decoder->run;
	/* A copy can stay in registers. */
	struct cursor data = *cursor;

	previous += 2 * first;
	for (unsigned int i = first; i < end; i++, previous += 2) {
		struct itrace_access *access = &run->accesses[i];
		uint32_t size = block->sites[i] >> 1;

		previous[0] += get_signed(&data);
		*access = (struct itrace_access){
			.address = previous[0],
			.size = size,
			.store = block->sites[i] & 1,
		};
		if (!has_values)
			continue;
		if (size > sizeof(uint64_t)) {
			*cursor = data;
			get_value_bytes(cursor, access);
			data = *cursor;
			continue;
		}
		previous[1] += get_signed(&data);
		if (size < sizeof(uint64_t))
			previous[1] &= (UINT64_C(1) << (8 * size)) - 1;
		run->values[i] = htole64(previous[1]);
		access->value = previous[1];
		access->bytes = (const uint8_t *)&run->values[i];
	}
	*cursor = data;
}

/* The results' previous data lie after those of all the accesses. */
static __attribute__((noinline)) void
get_sites_and_results(struct decoder *decoder, struct cursor *cursor, const struct block *block,
		      unsigned int count, uint64_t *previous)
{
	uint64_t *result = previous + 2 * block->site_count;
	unsigned int first = 0;

	for (unsigned int i = 0; i < count; i++) {
		const struct insn *insn = &block->insns[i];

		if (!insn->result && i < count - 1)
			continue;
		get_sites(decoder, cursor, block, first, insn->site_end, previous);
		first = insn->site_end;
		if (!insn->result)
			break;
		result[0] += get_signed(cursor);
		if (decoder->chunk.flags & ITRACE_CHUNK_VALUES)
			result[1] += get_signed(cursor);
		decoder->run.results[i] = (struct result){ .flags = result[0], .value = result[1] };
		result += 2;
	}
}

void get_register_list(struct cursor *record, struct register_list *list)
{
	uint64_t listed = get_number(record);

	list->listed = listed & ALL_REGISTERS;
	for (; listed; listed &= listed - 1) {
		unsigned int number = __builtin_ctzll(listed);
		uint64_t value = get_number(record);

		if (number < ITRACE_X86_REGISTERS)
			list->values[number] = value;
	}
}

/* Counts the first @count instructions of @block so many @times, and makes them the run. */
static inline void commit_run(struct decoder *decoder, struct block *block,
			      unsigned int count, unsigned int stores, uint64_t times)
{
	struct itrace_counts *counts = &decoder->strand->thread->counts;
	struct run *run = &decoder->run;
	uint64_t total = count * times;

	if (total > decoder->left) {
		cursor_reject(&decoder->records);
		return;
	}
	decoder->left -= total;
	decoder->position += total;
	decoder->strand->position = decoder->position;
	if (block->insns[0].public.flags & ITRACE_BLOCK_KERNEL)
		counts->kernel_instructions += total;
	else
		counts->instructions += total;
	counts->branches += run->taken * times;
	counts->loads += (run->access_count - stores) * times;
	counts->stores += stores * times;

	run->block = block;
	run->count = count;
	run->done = 0;
	run->accesses_unknown |= !(decoder->chunk.flags & ITRACE_CHUNK_ACCESSES);
}

static inline void run_block(struct decoder *decoder, struct cursor *cursor,
			     struct block *block, unsigned int count, uint64_t *state)
{
	const struct insn *last = &block->insns[count - 1];
	struct run *run = &decoder->run;

	run->stepped = false;
	run->has_sites = decoder->chunk.flags & ITRACE_CHUNK_ACCESSES;
	run->access_count = run->has_sites ? last->site_end : 0;
	run->accesses_unknown = false;
	if (block->result_count && run->has_sites)
		get_sites_and_results(decoder, cursor, block, count, state + 1);
	else
		get_sites(decoder, cursor, block, 0, run->access_count, state + 1);
	if (!cursor->bad)
		commit_run(decoder, block, count, run->has_sites ? last->store_end : 0, 1);
}

static inline uint64_t id_of_run(struct decoder *decoder, uint64_t number)
{
	decoder->next_id += unzigzag(number);
	return decoder->next_id++;
}

int decode_run(struct decoder *decoder, enum itrace_form form, uint64_t number)
{
	struct cursor *cursor = &decoder->records;
	struct block *block;
	uint64_t *state;
	int err = find_block(decoder, cursor, id_of_run(decoder, number), &block, &state);

	if (!block)
		return err;
	if (form == ITRACE_FORM_RUN_TARGET)
		state[0] += get_signed(cursor);
	decoder->run.taken = form != ITRACE_FORM_RUN;
	decoder->run.target = state[0];
	run_block(decoder, cursor, block, block->insn_count, state);
	return 0;
}

int decode_partial(struct decoder *decoder, struct cursor *record)
{
	struct block *block;
	unsigned int count;
	uint64_t *state;
	int err = find_block(decoder, record, get_number(record), &block, &state);

	if (!block)
		return err;
	count = get_at_most(record, block->insn_count);
	decoder->run.taken = false;
	if (count)
		run_block(decoder, record, block, count, state);
	return 0;
}

int decode_step(struct decoder *decoder, struct cursor *record)
{
	struct run *run = &decoder->run;
	struct block *block;
	unsigned int stores = 0;
	uint64_t *state, flags;
	int err = find_block(decoder, record, get_number(record), &block, &state);

	if (!block)
		return err;
	flags = get_number(record);
	run->stepped = !(flags & ITRACE_STEP_INTERPRETED);
	run->has_sites = false;
	run->accesses_unknown = flags & ITRACE_STEP_UNKNOWN;
	run->taken = flags & ITRACE_STEP_TAKEN;
	if (run->taken)
		run->target = insn_end(&block->insns[0]) + get_signed(record);
	run->access_count = get_at_most(record, ITRACE_STEP_ACCESSES);

	for (unsigned int i = 0; i < run->access_count; i++) {
		uint64_t head = get_number(record);

		decoder->step_address += get_signed(record);
		run->accesses[i] = (struct itrace_access){
			.address = decoder->step_address,
			.size = head >> 2,
			.store = head & ITRACE_ACCESS_STORE,
		};
		if (head & ITRACE_ACCESS_VALUE)
			get_value_bytes(record, &run->accesses[i]);
		stores += run->accesses[i].store;
	}
	run->has_list = flags & ITRACE_STEP_REGISTERS;
	if (run->has_list)
		get_register_list(record, &run->list);
	if (!(decoder->chunk.flags & ITRACE_CHUNK_ACCESSES)) {
		run->access_count = 0;
		stores = 0;
	}
	if (!record->bad)
		commit_run(decoder, block, 1, stores, 1);
	return 0;
}

static inline const uint8_t *get_digested_accesses(struct decoder *decoder,
						   const struct block *block, const uint8_t *at)
{
	uint64_t with_value = decoder->chunk.flags & ITRACE_CHUNK_VALUES ? ITRACE_ACCESS_VALUE : 0;
	struct run *run = &decoder->run;
	bool has_sites = run->has_sites;

	for (unsigned int i = 0, count = run->access_count; i < count; i++) {
		const struct digested_access *fields = (const struct digested_access *)at;
		struct itrace_access *access = &run->accesses[i];
		uint64_t head;

		at += sizeof(*fields);
		if (has_sites) {
			head = (uint64_t)(block->sites[i] >> 1) << 2 | with_value | (block->sites[i] & 1);
		} else {
			memcpy(&head, at, sizeof(head));
			at += sizeof(head);
		}
		access->address = fields->address;
		access->size = head >> 2;
		access->value = fields->value;
		access->store = head & ITRACE_ACCESS_STORE;
		run->values[i] = htole64(fields->value);
		access->bytes = head & ITRACE_ACCESS_VALUE ? (uint8_t *)&run->values[i] : NULL;
		if (head >> 2 > sizeof(uint64_t) && head & ITRACE_ACCESS_VALUE) {
			access->bytes = at;
			at += head >> 2;
		}
	}
	return at;
}

static void make_up_accesses(struct run *run, const struct block *block, uint64_t shape)
{
	uint64_t stores = shape / shape_with(SHAPE_STORE_BITS, 1);

	for (unsigned int i = 0; i < run->access_count; i++)
		run->accesses[i] = (struct itrace_access){
			.store = (run->has_sites ? block->sites[i] : stores >> i) & 1,
		};
}

/* From just after its form. The digest is our own, so nothing in it needs checking. */
int decode_digested_run(struct decoder *decoder)
{
	struct cursor *records = &decoder->records;
	const struct digested_run *head = (const struct digested_run *)(records->at - 1);
	struct run *run = &decoder->run;
	uint64_t *state, shape = head->shape;
	struct block *block;
	int err;

	records->at = (const uint8_t *)(head + 1);
	/* Another core wrote it. */
	__builtin_prefetch(records->at + PREFETCH_DISTANCE);
	err = find_block(decoder, records, head->id, &block, &state);
	if (!block)
		return err;
	run->stepped = shape_field(shape, SHAPE_FLAGS) & SHAPE_STEPPED;
	run->has_sites = shape_field(shape, SHAPE_FLAGS) & SHAPE_SITES;
	run->accesses_unknown = shape_field(shape, SHAPE_FLAGS) & SHAPE_UNKNOWN;
	run->access_count = shape_field(shape, SHAPE_ACCESSES);
	run->taken = head->taken;
	run->call_left_out = head->call_left_out;
	run->target = head->is_repeats ? 0 : head->target;
	run->repeats = head->is_repeats ? head->repeats : 0;
	if (head->is_repeats)
		make_up_accesses(run, block, shape);
	else
		records->at = get_digested_accesses(decoder, block, records->at);
	commit_run(decoder, block, shape_field(shape, SHAPE_COUNT), shape_field(shape, SHAPE_STORES),
		   run->repeats ?: 1);
	return 0;
}
