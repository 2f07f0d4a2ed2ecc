// SPDX-License-Identifier: LGPL-2.1
#include <stdio.h>

#include "lib/history/journal.h"

/* Of what the kernel wrote. A few instructions can read() megabytes. */
#define CONTENTS_MAX	(16 * MIB)
#define RECENT_BLOCKS	8192

struct filler {
	struct journal *journal;
	struct scan *scan;
	struct itrace_table actors;
	uint32_t actor;		/* of the instructions at hand */
	uint32_t generation;	/* of the blocks below */
	struct recent {
		const struct block *block;
		uint32_t listing;
	} recent[RECENT_BLOCKS];
};

struct numbered_actor {
	struct actor actor;
	uint32_t number;	/* from 1 */
};

static int number_actor(struct filler *filler, struct actor actor, uint32_t *index)
{
	struct numbered_actor *entry = itrace_table_get(&filler->actors, &actor, sizeof(actor),
							sizeof(*entry));
	struct vector *actors = &filler->journal->actors;

	if (!entry || (!entry->number && vector_append(actors, &actor, 1, sizeof(actor))))
		return out_of_memory();
	entry->number = entry->number ?: actors->count;
	*index = entry->number - 1;
	return 0;
}

/* As vector_extend() for one item, which is not zeroed */
static inline void *add(struct vector *vector, size_t size)
{
	if (vector->count == vector->capacity)
		return vector_extend(vector, 1, size);
	return (char *)vector->items + vector->count++ * size;
}

static inline int add_touch(struct journal *journal, struct touch touch, uint64_t position,
			    const uint8_t *bytes)
{
	struct touch *kept = add(&journal->touches, sizeof(touch));

	if (!kept)
		return out_of_memory();
	*kept = touch;
	kept->offset = position - journal->start;
	if (touch.content != CONTENT_BYTES)
		return 0;
	kept->value = journal->contents.count;
	return vector_append(&journal->contents, bytes, touch.length, 1);
}

static int add_effects(struct filler *filler)
{
	const struct vector *effects = &filler->scan->tracker->effects;
	struct journal *journal = filler->journal;
	int err = 0;

	for (size_t i = 0; i < effects->count && !err; i++) {
		const struct effect *effect = (struct effect *)effects->items + i;
		struct touch touch = effect->touch;

		if (touch.content == CONTENT_BYTES && journal->contents.count > CONTENTS_MAX &&
		    !ranges_overlap(touch.address, touch.length, journal->favoured, PAGE))
			touch.content = CONTENT_DROPPED;
		err = number_actor(filler, effect->actor, &touch.actor) ?:
		      add_touch(journal, touch, filler->scan->position, effect->bytes);
	}
	return err;
}

static int add_stint(struct journal *journal, const struct scan *scan)
{
	const struct decoder *decoder = &scan->reader->decoder;
	const struct stretch *stretch = decoder_stretch(decoder);
	struct stint stint = {
		.from = { scan->position, scan->rank - scan->tracker->effects.count },
		.tid = scan->event->tid,
	};

	if (stretch) {
		stint.stamp = stretch->stamp;
		stint.lead = stretch->lead;
		stint.begins_atomic = scan->count && decoder_is_atomic(decoder, scan->position);
	}
	return vector_append(&journal->stints, &stint, 1, sizeof(stint));
}

static int add_event(struct filler *filler)
{
	const struct scan *scan = filler->scan;
	int err = add_stint(filler->journal, scan) ?: add_effects(filler);
	struct note *note;

	if (!err && scan->count)
		err = number_actor(filler, actor_of(scan->tracker->resident), &filler->actor);
	if (err || !scan->tracker->changed)
		return err;
	note = vector_extend(&filler->journal->notes, 1, sizeof(*note));
	if (!note)
		return out_of_memory();
	*note = (struct note){ { scan->position, scan->rank }, *scan->event, scan->object, "" };
	if (scan->event->type == ITRACE_EVENT_COMM)
		snprintf(note->name, sizeof(note->name), "%s", scan->event->comm.name);
	return 0;
}

static int add_listing(struct journal *journal, const struct block *block)
{
	struct listing *listing = vector_extend(&journal->listings, 1, sizeof(*listing));
	int err = 0;

	if (!listing)
		return out_of_memory();
	listing->ip = block->insns[0].public.ip;
	listing->bytes = journal->contents.count;
	for (unsigned int i = 0; i < block->insn_count && !err; i++) {
		const struct itrace_insn *insn = &block->insns[i].public;

		listing->starts[i + 1] = listing->starts[i] + insn->length;
		err = vector_append(&journal->contents, insn->bytes, insn->length, 1);
	}
	return err;
}

static inline int add_passage(struct filler *filler)
{
	const struct scan *scan = filler->scan;
	const struct decoder *decoder = &scan->reader->decoder;
	const struct block *block = decoder->run.block;
	struct recent *recent = &filler->recent[(uintptr_t)block / 64 % RECENT_BLOCKS];
	struct journal *journal = filler->journal;
	struct passage *passage;

	if (filler->generation != decoder->spans.code.generation)
		memset(filler->recent, 0, sizeof(filler->recent));
	filler->generation = decoder->spans.code.generation;
	if (recent->block != block) {
		*recent = (struct recent){ block, journal->listings.count };
		if (add_listing(journal, block))
			return -ENOMEM;
	}
	passage = add(&journal->passages, sizeof(*passage));
	if (!passage)
		return out_of_memory();
	*passage = (struct passage){ scan->position - journal->start, recent->listing, filler->actor,
				     scan->first, scan->count };
	return 0;
}

static inline int add_accesses(struct filler *filler)
{
	const struct scan *scan = filler->scan;
	const struct run *run = &scan->reader->decoder.run;
	unsigned int next = accesses_before(run, scan->first);
	struct touch touch;
	int err = 0;

	for (unsigned int i = 0; i < scan->count; i++) {
		const struct itrace_insn *insn = &run->block->insns[scan->first + i].public;
		unsigned int first = next, end = accesses_before(run, scan->first + i + 1);

		for (; next < end && !err; next++) {
			touch = touch_of_access(insn, run->accesses + first, &run->accesses[next]);
			touch.rank = RANK_INSN + 1 + next - first;
			touch.actor = filler->actor;
			err = add_touch(filler->journal, touch, scan->position + i,
					run->accesses[next].bytes);
		}
	}
	if (err || !scan->unlisted)
		return err;
	touch = make_touch(ITRACE_FIND_PERHAPS, 0, EVERYWHERE, CONTENT_UNKNOWN, -1);
	touch.rank = RANK_UNLISTED;
	touch.actor = filler->actor;
	return add_touch(filler->journal, touch, scan->position, NULL);
}

static void each_vector(struct journal *journal, void (*visit)(struct vector *vector))
{
	visit(&journal->touches);
	visit(&journal->passages);
	visit(&journal->notes);
	visit(&journal->stints);
	visit(&journal->actors);
	visit(&journal->listings);
	visit(&journal->contents);
}

static void empty(struct vector *vector)
{
	vector->count = 0;
}

static void release(struct vector *vector)
{
	free(vector->items);
}

int journal_fill(struct journal *journal, struct scan *scan, uint64_t end)
{
	struct filler *filler = calloc(1, sizeof(*filler));
	int result = 0;

	if (!filler)
		return out_of_memory();
	filler->journal = journal;
	filler->scan = scan;
	each_vector(journal, empty);
	while (!result && (result = scan_next(scan, end)) > 0) {
		result = scan->event ? add_event(filler) : 0;
		if (!result && scan->count)
			result = add_passage(filler) ?: add_accesses(filler);
	}
	itrace_table_clear(&filler->actors);
	free(filler);
	return result;
}

void journal_destroy(struct journal *journal)
{
	each_vector(journal, release);
}

size_t touches_before(const struct vector *touches, uint64_t start, struct moment moment)
{
	const struct touch *all = touches->items;
	size_t low = 0, high = touches->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_moments(moment_of(&all[middle], start), moment) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

size_t passages_before(const struct journal *journal, uint64_t position)
{
	const struct passage *all = journal->passages.items;
	size_t low = 0, high = journal->passages.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (journal->start + all[middle].offset + all[middle].count <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
