// SPDX-License-Identifier: LGPL-2.1
/* Opening a history, getting its index, and keeping the segments that were decoded last. */
#include <unistd.h>

#include "lib/decode/seek.h"
#include "lib/history/cache.h"
#include "lib/history/history.h"
#include "lib/history/pages.h"

#define STEP_DEFAULT	(1 << 20)
#define STEP_MAX	(1 << 30)
#define SEGMENTS_MAX	(1 << 20)
/* A shorter trace is indexed in a moment. */
#define KEPT_LENGTH_MIN	(8 * STEP_DEFAULT)

static void forget_segments(struct itrace_history *history)
{
	history->summary_segment = NO_SEGMENT;
	history->tracker_segment = NO_SEGMENT;
	for (size_t i = 0; i < JOURNALS; i++)
		history->journals[i].segment = NO_SEGMENT;
	pages_forget(history);
}

static int check_version(struct itrace_history *history)
{
	struct decoder *decoder = &history->scan.reader->decoder;
	int result = decoder->input.layout.irregular ? decode_item(decoder) : 0;

	if (result > 0 && decoder->chunk.version < ITRACE_FORMAT_VERSION)
		return fail(ENODATA, "an earlier release recorded the trace, without registers, memory or order; record it again");
	return MIN(result, 0);
}

static int choose_place(struct itrace_history *history, const struct vector *key, bool lasts)
{
	bool is_long = history->index.length >= KEPT_LENGTH_MIN;

	if (lasts && (is_long || history->options.folder))
		history->folder = cache_open(history->options.folder);
	history->place = history->folder >= 0 ? STORE_KEPT : is_long ? STORE_TEMPORARY : STORE_MEMORY;
	return store_init(&history->index.store, history->folder, key, "touches") ?:
	       store_init(&history->stacks.store, history->folder, key, "stacks");
}

static int begin(struct itrace_history *history)
{
	struct index *index = &history->index;
	struct vector key = {};
	int lasts, err = itrace_open_again(&history->scan.reader, history->reader, SCAN_FLAGS) ?:
			 check_version(history) ?: itrace_length(history->reader, &index->length);

	if (err)
		return err;
	index->step = MIN(MAX(history->options.segment ?: STEP_DEFAULT, index->length / SEGMENTS_MAX),
			  STEP_MAX);
	history->scanned.length = index->length;
	history->tracker.length = index->length;
	history->scan.objects = &history->reader->decoder.objects;
	history->scan.tracker = &history->scanned;
	history->files.objects = history->scan.objects;
	lasts = cache_key(&key, &history->reader->decoder.input);
	err = MIN(lasts, 0) ?: put_number(&key, index->step) ?: choose_place(history, &key, lasts);
	free(key.items);
	return err;
}

static bool is_interrupted(void *context)
{
	const struct itrace_history_options *options = &((struct itrace_history *)context)->options;

	return options->interrupted && options->interrupted(options->context);
}

int itrace_history_open(struct itrace_history **result, struct itrace_reader *reader,
			const struct itrace_history_options *options)
{
	struct itrace_history *history = calloc(1, sizeof(*history));
	int err;

	*result = NULL;
	if (!history)
		return out_of_memory();
	history->reader = reader;
	history->folder = -1;
	forget_segments(history);
	err = options ? copy_sized(&history->options, sizeof(history->options), options,
				   offsetof(struct itrace_history_options, interrupted)) : 0;
	if (!err && history->options.flags & ~(uint64_t)ITRACE_HISTORY_STACKS)
		err = fail(EOPNOTSUPP, "a flag needs a newer libitrace");
	err = err ?: begin(history);
	if (err) {
		itrace_history_close(history);
		return err;
	}
	stack_index_init(&history->stacks, reader, history->place, history->index.step,
			 is_interrupted, history);
	itrace_history_serve(history, reader);
	*result = history;
	return 0;
}

void itrace_history_serve(struct itrace_history *history, struct itrace_reader *reader)
{
	reader_set_stack_keeper(reader, &history->stacks.keeper);
}

void itrace_history_close(struct itrace_history *history)
{
	if (!history)
		return;
	if (history->reader->stack_keeper == &history->stacks.keeper)
		reader_set_stack_keeper(history->reader, NULL);
	pages_forget(history);
	files_destroy(&history->files);
	tracker_clear(&history->tracker);
	tracker_clear(&history->scanned);
	for (size_t i = 0; i < JOURNALS; i++)
		journal_destroy(&history->journals[i]);
	summary_destroy(&history->summary);
	itrace_close(history->replayer);
	itrace_close(history->scan.reader);
	stack_index_destroy(&history->stacks);
	index_destroy(&history->index);
	if (history->folder >= 0)
		close(history->folder);
	free(history->answer.items);
	free(history->loads.items);
	free(history);
}

static int build(void *context, struct vector *head)
{
	struct itrace_history *history = context;
	struct decoder *decoder = &history->scan.reader->decoder;
	struct codec codec = codec_saving(head);
	int err;

	decoder->input.progress = history->reader->decoder.input.progress;
	decoder->input.progress_context = history->reader->decoder.input.progress_context;
	err = index_build(&history->index, &history->scan, is_interrupted, history) ?:
	      index_code(&history->index, &codec, history->scan.objects);
	merge_end_progress(&decoder->merge);
	decoder->input.progress = NULL;
	return err;
}

static int open_kept(struct itrace_history *history)
{
	struct vector head = {};
	int err = store_open(&history->index.store, &head);
	struct codec codec = codec_loading(&head);

	err = err ?: index_code(&history->index, &codec, history->scan.objects);
	free(head.items);
	return err;
}

int history_prepare(struct itrace_history *history, bool anew)
{
	struct index *index = &history->index;
	int err;

	if (index->open && !anew)
		return 0;
	forget_segments(history);
	index->open = !anew && !open_kept(history);
	if (index->open)
		return 0;
	if (history->options.flags & ITRACE_HISTORY_STACKS)
		stack_index_begin(&history->stacks);
	err = store_make(&index->store, history->place, build, history);
	index->open = !err;
	return stack_index_end(&history->stacks, err) ?: err;
}

int history_prepare_for(struct itrace_history *history, uint64_t position, bool anew)
{
	if (position > history->index.length)
		return refuse_position(position, history->index.length);
	return history_prepare(history, anew);
}

int history_summary(struct itrace_history *history, size_t segment, struct summary **summary)
{
	int err = 0;

	*summary = &history->summary;
	if (history->summary_segment != segment)
		err = summary_read(*summary, &history->index.store,
				   index_segment(&history->index, segment)->summary);
	history->summary_segment = err ? NO_SEGMENT : segment;
	return err;
}

static int load_tracker(struct itrace_history *history, struct tracker *tracker, size_t segment)
{
	struct index *index = &history->index;

	return tracker_load(tracker, &index->store, index_segment(index, segment)->checkpoint,
			    &index->objects);
}

int history_journal(struct itrace_history *history, size_t segment, uint64_t page,
		    const struct journal **result)
{
	struct journal *journal = history->journals, chosen;
	size_t at = 0;
	int err;

	while (at < JOURNALS - 1 && journal[at].segment != segment)
		at++;
	chosen = journal[at];
	memmove(journal + 1, journal, at * sizeof(*journal));
	*journal = chosen;
	*result = journal;
	if (journal->segment == segment && (page == NO_PAGE || page == journal->favoured))
		return 0;
	if (is_interrupted(history))
		return interruption();

	/* Its notes may not be the very same, since names are restated after a seek. */
	if (history->tracker_segment == segment)
		history->tracker_segment = NO_SEGMENT;
	journal->start = segment * history->index.step;
	journal->favoured = page;
	err = load_tracker(history, &history->scanned, segment) ?:
	      scan_start(&history->scan, journal->start) ?:
	      journal_fill(journal, &history->scan, segment_end(&history->index, segment));
	journal->segment = err ? NO_SEGMENT : segment;
	return err;
}

int history_tracker(struct itrace_history *history, struct moment moment,
		    const struct tracker **tracker)
{
	size_t segment = segment_at(history, moment.position), *done = &history->tracker_notes;
	const struct journal *journal;
	int err = history_journal(history, segment, NO_PAGE, &journal);
	const struct note *notes = journal->notes.items;

	*tracker = &history->tracker;
	if (err)
		return err;
	if (history->tracker_segment != segment ||
	    (*done && compare_moments(notes[*done - 1].at, moment) > 0)) {
		*done = 0;
		err = load_tracker(history, &history->tracker, segment);
	}
	for (; !err && *done < journal->notes.count && compare_moments(notes[*done].at, moment) <= 0;
	     ++*done) {
		struct itrace_event event = notes[*done].event;

		if (event.type == ITRACE_EVENT_COMM)
			event.comm.name = notes[*done].name;
		err = tracker_follow(&history->tracker, &event, notes[*done].object,
				     notes[*done].at.position);
	}
	history->tracker_segment = err ? NO_SEGMENT : segment;
	return err;
}
