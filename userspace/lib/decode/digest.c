// SPDX-License-Identifier: LGPL-2.1
#include "lib/decode/condense.h"
#include "lib/decode/records.h"
#include "lib/decode/seek.h"

/* A step ends with the chunk that passes either. */
#define STEP_READS	(MIB / 2)
#define STEP_WRITES	(MIB / 4)

struct digester {
	struct decoder *decoder;
	struct log log;		/* of the input; the reader finds other damage again */
	struct vector messages;	/* items that wait for the end of the open one */
	struct digest_item item;
	size_t item_start;
	bool has_turn;		/* the merge's current one is not begun */
	struct condenser condenser;
};

static void note_damage(void *context, const char *message)
{
	struct vector *messages = &((struct digester *)context)->messages;
	struct digest_item item = { .size = strlen(message) + 1, .is_damage = true };
	uint8_t *room = vector_extend(messages, sizeof(item) + item.size, 1);

	if (room)
		memcpy(mempcpy(room, &item, sizeof(item)), message, item.size);
}

struct digester *digester_create(const struct input *input, const struct track *track,
				 enum digest_kind kind)
{
	struct digester *digester = calloc(1, sizeof(*digester));

	if (!digester)
		return NULL;
	digester->log = (struct log){ .warn = note_damage, .context = digester };
	digester->condenser.kind = kind;
	digester->condenser.era = 1;
	digester->condenser.keeps_generated = input->jits.count || input->jit_logs.count ||
					      !input->has_recording;
	digester->decoder = scout_create(input);
	if (!digester->decoder || merge_start(&digester->decoder->merge, track, 1)) {
		digester_destroy(digester);
		return NULL;
	}
	digester->decoder->input.log = &digester->log;
	return digester;
}

void digester_destroy(struct digester *digester)
{
	if (!digester)
		return;
	scout_destroy(digester->decoder);
	condenser_destroy(&digester->condenser);
	free(digester->messages.items);
	free(digester);
}

/* Whether earlier runs would count differently after a record of @type */
static bool changes_context(uint64_t type)
{
	return type == ITRACE_REC_COMM || type == ITRACE_REC_TAG || type == ITRACE_REC_WINDOW ||
	       type == ITRACE_REC_EXEC || type == ITRACE_REC_LOST || type == ITRACE_REC_STOP ||
	       type == ITRACE_REC_EXIT;
}

static int copy_record(struct condenser *condenser, const struct decoder *decoder,
		       struct bytes record)
{
	struct cursor cursor = cursor_over(record);
	uint64_t type = get_number(&cursor) >> ITRACE_FORM_BITS;

	/* One is written where it is needed, and a PARTIAL of no instruction needs nothing. */
	if ((type == ITRACE_REC_STAMP && condenser->kind != DIGEST_ALL) || type == ITRACE_REC_PARTIAL)
		return 0;
	return (changes_context(type) ? condenser_flush(condenser) : 0) ?:
	       condenser_interrupt(condenser, decoder->stamp) ?:
	       vector_append(condenser->out, record.data, record.size, 1);
}

static int digest_records(struct condenser *condenser, struct decoder *decoder)
{
	/* A record of type 0 makes the reader give up on the span too. */
	static const uint8_t damaged[2];
	int result = 0;

	while (result >= 0 && decoder->records.at != decoder->records.end) {
		const uint8_t *start = decoder->records.at;

		decoder->run.count = 0;
		result = decode_record(decoder);
		if (result < 0)
			break;
		if (decoder->run.count)
			result = condense_run(condenser, decoder);
		else if (decoder->records.at)
			result = copy_record(condenser, decoder,
					     (struct bytes){ start, decoder->records.at - start });
		else
			result = condenser_flush(condenser) ?:
				 condenser_interrupt(condenser, decoder->stamp) ?:
				 vector_append(condenser->out, damaged, sizeof(damaged), 1);
	}
	return result;
}

static int open_item(struct digester *digester)
{
	struct condenser *condenser = &digester->condenser;
	struct decoder *decoder = digester->decoder;
	const struct turn *turn = decoder->merge.current;
	int result;

	digester->item = (struct digest_item){ .chunk = turn->chunk, .unreadable = turn->unreadable };
	digester->item_start = condenser->out->count;
	if (!vector_extend(condenser->out, sizeof(digester->item), 1))
		return out_of_memory();
	condenser->instructions = 0;
	condenser->stamp = turn->chunk.stamp;
	decoder->left = turn->chunk.instructions;
	result = take_turn(decoder);
	if (result >= 0 && !turn->unreadable)
		result = digest_records(condenser, decoder);
	if (decoder->left && !turn->unreadable)
		decoder->span->usable = false;
	return MIN(result, 0);
}

/* Whether nothing can come between the thread's last chunk and @next */
static bool goes_on(const struct digester *digester, const struct turn *next)
{
	const struct chunk *a = &digester->item.chunk, *b = &next->chunk;

	return !digester->item.unreadable && !next->unreadable && digester->decoder->span->usable &&
	       a->thread == b->thread && a->sequence + 1 == b->sequence && a->pid == b->pid &&
	       a->tid == b->tid && a->span == b->span && a->span_index + 1 == b->span_index &&
	       b->span_index && a->flags == b->flags && !(b->flags & ITRACE_CHUNK_OVERRUN) &&
	       a->machine == b->machine;
}

/* @next is NULL at the end. */
static int close_item(struct digester *digester, const struct turn *next)
{
	struct condenser *condenser = &digester->condenser;
	struct digest_item *item = &digester->item;
	struct vector *out = condenser->out;
	int err = next && goes_on(digester, next) ? 0 : condenser_flush(condenser);

	err = err ?: condenser_interrupt(condenser, digester->decoder->left && !item->unreadable ?
						    digester->decoder->stamp : condenser->stamp);
	item->chunk.instructions = condenser->instructions + digester->decoder->left;
	item->size = out->count - digester->item_start - sizeof(*item);
	memcpy((uint8_t *)out->items + digester->item_start, item, sizeof(*item));
	return err;
}

static int put_messages(struct digester *digester, struct vector *out)
{
	size_t size = digester->messages.count;

	digester->messages.count = 0;
	return vector_append(out, digester->messages.items, size, 1);
}

int digester_step(struct digester *digester, struct vector *out)
{
	struct merge *merge = &digester->decoder->merge;
	uint64_t start = merge->done;
	int result = digester->has_turn ? 1 : merge_next(merge);

	digester->condenser.out = out;
	digester->has_turn = true;
	while (result > 0 && merge->done - start < STEP_READS && out->count < STEP_WRITES) {
		int err = put_messages(digester, out) ?: open_item(digester);

		if (err)
			return err;
		result = merge_next(merge);
		err = close_item(digester, merge->current);
		if (err)
			return err;
	}
	return put_messages(digester, out) ?: result;
}
