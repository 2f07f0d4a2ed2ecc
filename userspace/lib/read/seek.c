// SPDX-License-Identifier: LGPL-2.1
/* Going to a position or a cut, with all that the reader keeps on top of its decoder. */
#include "lib/decode/seek.h"
#include "lib/read/reader.h"

static const struct layout *layout_of(const struct itrace_reader *reader)
{
	return &reader->decoder.input.layout;
}

static void drop_event(struct itrace_reader *reader)
{
	struct decoder *decoder = &reader->decoder;

	decoder->run.next = NULL;
	decoder->run.end = NULL;
	decoder->event.type = 0;
	reader->part.waiting = false;
	reader->ended = false;
	reader->stop = 0;
	merge_pause_at(&decoder->merge, NULL);
	stacks_unannounce(&reader->stacks);
}

static int restart(struct itrace_reader *reader, size_t cut)
{
	stacks_forget(&reader->stacks);
	if (reader->flags & ITRACE_READ_STACKS) {
		itrace_table_clear(&reader->catalog.lessons);
		catalog_relearn(&reader->catalog);
	}
	reader->lacks_callers = false;
	return decoder_restart(&reader->decoder, cut) ?: decoder_catch_up(&reader->decoder);
}

/* Ends with a part of a run left, if @position is inside one. */
static int read_until(struct itrace_reader *reader, uint64_t position)
{
	struct decoder *decoder = &reader->decoder;
	const struct run *run = &decoder->run;
	int result = 1;

	decoder->wanted = position;
	while (result > 0 && decoder_place(decoder) < position) {
		if (run->done != run->count) {
			result = refine_pass_over(reader, MIN(position, decoder->position) -
							  decoder_place(decoder)) ?: 1;
			continue;
		}
		result = decode_item(decoder);
		if (result == 1 && reader->flags & ITRACE_READ_STACKS)
			result = stacks_follow_event(&reader->stacks, &decoder->event) ?: 1;
	}
	decoder->wanted = UINT64_MAX;
	if (result >= 0 && decoder_place(decoder) < position)
		return refuse_position(position, decoder->position);
	return MIN(result, 0);
}

static int find_cut(struct itrace_reader *reader, uint64_t position, size_t *cut)
{
	*cut = CUT_START;
	if (!(reader->flags & ITRACE_READ_STACKS))
		*cut = layout_cut_before(layout_of(reader), position);
	else if (reader->stack_keeper && position)
		return reader->stack_keeper->find(reader, position, cut);
	return 0;
}

static int read_from(struct itrace_reader *reader, size_t cut, uint64_t position)
{
	int err = restart(reader, cut);

	if (!err && cut && reader->flags & ITRACE_READ_STACKS)
		err = reader->stack_keeper->restore(reader, cut);
	return err ?: read_until(reader, position);
}

/* Whether the thread that has just run would have more registers if less had been passed over */
static bool lacks_registers(const struct decoder *decoder)
{
	return decoder->replay.running && decoder->strand->lacks_registers;
}

static int go_to(struct itrace_reader *reader, uint64_t position)
{
	struct decoder *decoder = &reader->decoder;
	size_t cut;
	int err = find_cut(reader, position, &cut);

	if (err)
		return err;
	if (!reader->stacks.ended && !reader->lacks_callers && decoder_is_near(decoder, position, cut))
		err = read_until(reader, position);
	else
		err = read_from(reader, cut, position);

	for (uint64_t back = 1; !err && decoder->cut && lacks_registers(decoder); back *= 2) {
		err = find_cut(reader, position - MIN(position, back), &cut);
		if (!err && cut < decoder->cut)
			err = read_from(reader, cut, position);
	}
	return err;
}

static int begin_seek(struct itrace_reader *reader)
{
	reader_begin(reader);
	drop_event(reader);
	selector_count_anew(&reader->selector);
	return reader->error;
}

static int end_seek(struct itrace_reader *reader, int err)
{
	struct run *run = &reader->decoder.run;

	merge_end_progress(&reader->decoder.merge);
	drop_event(reader);
	reader->part.first = run->done;
	if (err != -ERANGE && err != -EINTR)
		reader->error = err;
	if (!err && !reader->refined && !(reader->flags & ITRACE_READ_NO_INSNS) &&
	    run->done != run->count)
		queue_insns(reader, run->done, run->count - run->done);
	return err;
}

int itrace_seek(struct itrace_reader *reader, uint64_t position)
{
	const struct layout *layout = layout_of(reader);

	if (!layout->irregular && position > layout->instructions)
		return refuse_position(position, layout->instructions);
	return end_seek(reader, begin_seek(reader) ?: go_to(reader, position));
}

int reader_seek_cut(struct itrace_reader *reader, size_t cut)
{
	int err;

	if (cut && !layout_cut(layout_of(reader), cut))
		return fail(ERANGE, "the trace has no cut %zu", cut);
	err = begin_seek(reader) ?: restart(reader, cut);
	reader->lacks_callers = cut && reader->flags & ITRACE_READ_STACKS;
	return end_seek(reader, err);
}

/* What is decoded on the way to the cut is given as far as the selection lets it through. */
int reader_seek_for_skip(struct itrace_reader *reader)
{
	size_t cut = layout_cut_before(layout_of(reader), reader->selector.wanted.skip);

	/* Stacks are followed through all that is skipped. */
	if (!cut || !reader->selector.by_position || reader->flags & ITRACE_READ_STACKS)
		return 0;
	return decoder_restart(&reader->decoder, cut);
}

void reader_pause_at(struct itrace_reader *reader, size_t number)
{
	const struct cut *cut = layout_cut(layout_of(reader), number);

	merge_pause_at(&reader->decoder.merge, cut ? &cut->slice->first : NULL);
}

int reader_list_cuts(const struct itrace_reader *reader, uint64_t spacing, struct vector *cuts)
{
	const struct cut *cut;
	uint64_t last = 0;
	size_t number = CUT_START;
	int err = vector_append(cuts, &number, 1, sizeof(number));

	while (!err && (cut = layout_cut(layout_of(reader), ++number))) {
		if (cut->at_most - last < spacing)
			continue;
		last = cut->at_most;
		err = vector_append(cuts, &number, 1, sizeof(number));
	}
	return err;
}

void reader_stop_after(struct itrace_reader *reader, uint64_t position)
{
	reader->stop = position + 1;
}

void reader_speak_as(struct itrace_reader *reader, const struct itrace_reader *first)
{
	reader->decoder.log.warn = first->decoder.log.warn;
	reader->decoder.log.context = first->decoder.log.context;
	reader->decoder.input.progress = first->decoder.input.progress;
	reader->decoder.input.progress_context = first->decoder.input.progress_context;
}

void reader_set_stack_keeper(struct itrace_reader *reader, const struct stack_keeper *keeper)
{
	reader->stack_keeper = keeper;
}
