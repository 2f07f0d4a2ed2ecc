// SPDX-License-Identifier: LGPL-2.1
/* Where the current event is, among all instructions and among other threads' stretches. */
#include "lib/decode/seek.h"
#include "lib/read/reader.h"

/* How many instructions came before the event */
static uint64_t event_place(const struct itrace_reader *reader)
{
	const struct decoder *decoder = &reader->decoder;
	const struct run *run = &decoder->run;
	uint64_t run_start = decoder->position - run->count;

	switch (decoder->event.type) {
	case ITRACE_EVENT_INSN:
	case ITRACE_EVENT_BRANCH:
		return run_start + (run->next - 1 - run->block->insns);
	case ITRACE_EVENT_BLOCK:
		return run_start + reader->part.first;
	default:
		return reader->part.waiting ? run_start + reader->part.first : decoder_place(decoder);
	}
}

uint64_t itrace_position(struct itrace_reader *reader)
{
	if (reader->decoder.event.type == ITRACE_EVENT_FAULT)
		return decoder_thread_position(&reader->decoder);
	return event_place(reader);
}

int itrace_length(struct itrace_reader *reader, uint64_t *length)
{
	return decoder_find_length(&reader->decoder, length);
}

static bool is_atomic(const struct itrace_reader *reader)
{
	const struct itrace_event *event = &reader->decoder.event;

	return decoder_is_atomic(&reader->decoder, event_place(reader)) &&
	       event->type != ITRACE_EVENT_ENTER && event->type != ITRACE_EVENT_LEAVE;
}

uint64_t itrace_stretch_begin(struct itrace_reader *reader)
{
	const struct stretch *stretch = decoder_stretch(&reader->decoder);

	if (!stretch)
		return 0;
	return stretch->stamp - (is_atomic(reader) ? stretch->lead : 0);
}

int itrace_stretch_end(struct itrace_reader *reader, uint64_t *end)
{
	const struct itrace_event *event = &reader->decoder.event;
	const struct stretch *stretch = decoder_stretch(&reader->decoder);

	*end = UINT64_MAX;
	if (!stretch)
		return 0;
	if (!is_atomic(reader) ||
	    (event->type == ITRACE_EVENT_BLOCK && event->block.code->insn_count > 1))
		return decoder_find_stretch_end(&reader->decoder, event_place(reader), end);
	*end = stretch->stamp;
	return 0;
}

uint64_t itrace_previous_stretch_end(const struct itrace_reader *reader)
{
	const struct stretch *stretch = decoder_stretch(&reader->decoder);

	return stretch ? stretch->stamp - stretch->lead : UINT64_MAX;
}
