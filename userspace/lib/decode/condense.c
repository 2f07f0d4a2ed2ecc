// SPDX-License-Identifier: LGPL-2.1
/*
 * Code without symbols is named by the calls and jumps that first lead to it, so
 * counts alone will not do. Runs are written as they come. A loop that closes and
 * a call that returns are taken back and counted, unless they met something new.
 * What stays is a path that the thread could have taken, with the true stack at
 * each block's first run.
 */
#include "lib/decode/condense.h"

#define ACCESS_SIZE_MAX	(sizeof(struct digested_access) + sizeof(uint64_t) + ITRACE_VALUE_MAX)
#define RUN_SIZE_MAX	(sizeof(struct digested_run) + ITRACE_BLOCK_SITES * ACCESS_SIZE_MAX)

enum departure { BY_UNKNOWN, BY_FLOW, BY_INDIRECT_JUMP, BY_CALL, BY_RETURN };

/* Room for @size more bytes, or NULL */
static inline uint8_t *reserve(struct vector *out, size_t size)
{
	if (out->capacity - out->count < size) {
		if (!vector_extend(out, size, 1))
			return NULL;
		out->count -= size;
	}
	return (uint8_t *)out->items + out->count;
}

static inline uint64_t shape_of(const struct run *run)
{
	uint64_t shape = shape_with(SHAPE_COUNT, run->count) |
			 shape_with(SHAPE_ACCESSES, run->access_count) |
			 shape_with(SHAPE_FLAGS, run->stepped * SHAPE_STEPPED |
						 run->has_sites * SHAPE_SITES |
						 run->accesses_unknown * SHAPE_UNKNOWN);

	if (run->has_sites)
		return shape | shape_with(SHAPE_STORES, run->block->insns[run->count - 1].store_end);
	for (unsigned int i = 0; i < run->access_count; i++) {
		if (run->accesses[i].store)
			shape += shape_with(SHAPE_STORES, 1) +
				 shape_with(SHAPE_STORE_BITS, UINT64_C(1) << i);
	}
	return shape;
}

static inline uint8_t *put_accesses(uint8_t *at, const struct run *run)
{
	const struct itrace_access *access = run->accesses, *end = access + run->access_count;
	bool has_sites = run->has_sites;

	for (; access != end; access++) {
		((struct digested_access *)at)->address = access->address;
		((struct digested_access *)at)->value = access->value;
		at += sizeof(struct digested_access);
		if (!has_sites) {
			uint64_t head = access->size << 2 | access->store |
					(access->bytes ? ITRACE_ACCESS_VALUE : 0);

			at = mempcpy(at, &head, sizeof(head));
		}
		if (access->size > sizeof(uint64_t) && access->bytes)
			at = mempcpy(at, access->bytes, access->size);
	}
	return at;
}

static inline int put_run(struct condenser *condenser, const struct run *run, uint64_t shape)
{
	struct digested_run *head = (struct digested_run *)reserve(condenser->out, RUN_SIZE_MAX);

	if (!head)
		return out_of_memory();
	head->form = ITRACE_FORM_RUN;
	head->taken = run->taken;
	head->call_left_out = false;
	head->is_repeats = false;
	head->id = run->id;
	head->shape = shape;
	head->target = run->target;
	condenser->out->count += put_accesses((uint8_t *)(head + 1), run) - (uint8_t *)head;
	condenser->instructions += run->count;
	return 0;
}

static inline struct tally_mark *mark_at(const struct condenser *condenser, uint32_t id)
{
	return (struct tally_mark *)condenser->marks.items + id;
}

static void keep_trail(struct condenser *condenser)
{
	while (condenser->steps)
		mark_at(condenser, condenser->trail[--condenser->steps].id)->step = 0;
	condenser->floor = 0;
	condenser->calls = 0;
}

int condenser_interrupt(struct condenser *condenser, uint64_t stamp)
{
	uint64_t delta = stamp - condenser->stamp;
	struct vector *out = condenser->out;
	size_t start;
	int err;

	keep_trail(condenser);
	if (!delta || condenser->kind == DIGEST_ALL)
		return 0;
	condenser->stamp = stamp;
	err = put_number(out, ITRACE_REC_STAMP << ITRACE_FORM_BITS) ?: put_number(out, 0);
	start = out->count;
	err = err ?: put_number(out, delta) ?: put_number(out, 0);
	if (!err)
		((uint8_t *)out->items)[start - 1] = out->count - start;
	return err;
}

static int put_repeats(struct condenser *condenser, uint32_t id)
{
	struct tally_mark *mark = mark_at(condenser, id);
	int err = 0;

	for (int taken = 0; taken < 2 && !err; taken++) {
		struct digested_run run = {
			.form = ITRACE_FORM_RUN,
			.taken = taken,
			.is_repeats = true,
			.id = id,
			.shape = mark->shape,
			.repeats = mark->repeats[taken],
		};

		if (run.repeats)
			err = vector_append(condenser->out, &run, sizeof(run), 1);
		condenser->instructions += run.repeats * shape_field(run.shape, SHAPE_COUNT);
		mark->repeats[taken] = 0;
	}
	return err;
}

int condenser_flush(struct condenser *condenser)
{
	int err = 0;

	keep_trail(condenser);
	for (size_t i = 0; i < condenser->marked.count && !err; i++)
		err = put_repeats(condenser, ((uint32_t *)condenser->marked.items)[i]);
	condenser->marked.count = 0;
	condenser->departure = BY_UNKNOWN;
	condenser->era++;
	return err;
}

void condenser_destroy(struct condenser *condenser)
{
	free(condenser->marks.items);
	free(condenser->marked.items);
}

/* Makes the block's mark one of this era and of @shape. */
static __attribute__((noinline)) int renew_mark(struct condenser *condenser, const struct run *run,
						uint64_t shape)
{
	const struct itrace_insn *first = &run->block->insns[0].public;
	struct vector *marks = &condenser->marks;
	struct tally_mark *mark;
	int err;

	if (run->id >= marks->count && !vector_extend(marks, run->id + 1 - marks->count, sizeof(*mark)))
		return out_of_memory();
	keep_trail(condenser);
	mark = mark_at(condenser, run->id);
	err = mark->era == condenser->era ? put_repeats(condenser, run->id) :
	      vector_append(&condenser->marked, &run->id, 1, sizeof(run->id));
	*mark = (struct tally_mark){
		.era = condenser->era,
		.shape = shape,
		.is_kept = first->flags & ITRACE_BLOCK_KERNEL ||
			   (condenser->keeps_generated && first->map && map_jit(first->map)),
	};
	return err;
}

/* Counts the runs after the trail's first @steps, in place of writing them. */
static inline void take_back(struct condenser *condenser, uint32_t steps)
{
	while (condenser->steps > steps) {
		const struct trail_step *step = &condenser->trail[--condenser->steps];
		struct tally_mark *mark = mark_at(condenser, step->id);

		mark->repeats[step->taken]++;
		mark->step = step->earlier;
		condenser->instructions -= shape_field(mark->shape, SHAPE_COUNT);
		condenser->out->count = step->offset;
	}
}

/* Returns false if the return is not the innermost call's own. */
static inline bool follow_return(struct condenser *condenser)
{
	const struct trail_call *call;
	uint8_t *written;

	if (!condenser->calls) {
		condenser->floor = condenser->steps;
		return true;
	}
	call = &condenser->open[--condenser->calls];
	if (call->return_ip != condenser->target || call->slot != condenser->slot)
		return false;
	take_back(condenser, call->steps);
	condenser->floor = call->floor;
	written = (uint8_t *)condenser->out->items + condenser->trail[call->steps - 1].offset;
	((struct digested_run *)written)->call_left_out = true;
	return true;
}

static inline void note_departure(struct condenser *condenser, const struct run *run)
{
	const struct insn *last = &run->block->insns[run->count - 1];

	condenser->departure = BY_FLOW;
	condenser->target = run->taken ? run->target : insn_end(last);
	if (!run->taken || last->taken_kind < ITRACE_INSN_JUMP_INDIRECT)
		return;
	if (last->taken_kind == ITRACE_INSN_JUMP_INDIRECT) {
		condenser->departure = BY_INDIRECT_JUMP;
	} else if (last->taken_kind == ITRACE_INSN_RETURN) {
		condenser->departure = BY_RETURN;
		condenser->slot = run_return_slot(run, false);
	} else if (run->target != insn_end(last)) {
		condenser->departure = BY_CALL;
		if (!condenser->steps)
			return;
		condenser->open[condenser->calls++] = (struct trail_call){
			condenser->steps, condenser->floor, insn_end(last), run_return_slot(run, true)
		};
		condenser->floor = condenser->steps;
	}
}

static inline int extend_path(struct condenser *condenser, const struct decoder *decoder,
			      struct tally_mark *mark)
{
	const struct run *run = &decoder->run;
	unsigned int arrival = 1 << condenser->departure;
	int err = 0;

	if (!(mark->arrivals & arrival) || mark->is_kept || condenser->steps == TRAIL_MAX ||
	    run->block->insns[0].public.ip != condenser->target ||
	    (condenser->departure == BY_RETURN && !follow_return(condenser))) {
		mark->arrivals |= arrival;
		err = condenser_interrupt(condenser, decoder->stamp);
	} else {
		if (mark->step > condenser->floor)
			take_back(condenser, mark->step - 1);
		condenser->trail[condenser->steps++] = (struct trail_step){
			condenser->out->count, run->id, mark->step, run->taken
		};
		mark->step = condenser->steps;
	}
	note_departure(condenser, run);
	return err ?: put_run(condenser, run, mark->shape);
}

int condense_run(struct condenser *condenser, const struct decoder *decoder)
{
	const struct run *run = &decoder->run;
	uint64_t shape = shape_of(run);
	struct tally_mark *mark;

	if (condenser->kind == DIGEST_ALL)
		return put_run(condenser, run, shape);
	/* A count of cycles is of the instructions that follow it. */
	if (decoder->chunk.flags & ITRACE_CHUNK_CYCLES)
		return condenser_interrupt(condenser, decoder->stamp) ?: put_run(condenser, run, shape);
	if (run->id >= condenser->marks.count || mark_at(condenser, run->id)->era != condenser->era ||
	    mark_at(condenser, run->id)->shape != shape) {
		int err = renew_mark(condenser, run, shape);

		if (err)
			return err;
	}
	mark = mark_at(condenser, run->id);
	if (condenser->kind == DIGEST_PATH)
		return extend_path(condenser, decoder, mark);
	mark->repeats[run->taken]++;
	return 0;
}
