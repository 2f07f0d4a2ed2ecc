// SPDX-License-Identifier: LGPL-2.1
/* The records of windows and filters, and of the program's own markers, tags and variables. */
#include "lib/decode/records.h"

#define SIGNED_SUFFIX	":s"

/* The last value that a thread was told of a variable */
struct seen_value {
	struct bytes key;
	uint64_t epoch;		/* the strand's, plus 1 */
	uint64_t address;
	uint64_t value;
};

static int decode_window(struct decoder *decoder, struct cursor *record)
{
	struct itrace_event *event = &decoder->event;
	uint64_t change = get_number(record);

	event->window.open = change != ITRACE_WINDOW_CLOSES;
	event->window.number = get_number(record);
	decoder->strand->window = event->window.open ? event->window.number : 0;
	if (change == ITRACE_WINDOW_REPEATED)
		return 0;
	if (event->window.open && !record->bad) {
		decoder->strand->thread->counts.windows += change == ITRACE_WINDOW_OPENS;
		decoder->strand->value_epoch++;
	}
	return emit(decoder, record, ITRACE_EVENT_WINDOW);
}

static int decode_skipped(struct decoder *decoder, struct cursor *record)
{
	struct itrace_counts *counts = &decoder->strand->thread->counts;
	uint64_t count = get_number(record);

	decoder->event.skipped.count = count;
	counts->instructions += count;
	counts->skipped += count;
	return emit(decoder, record, ITRACE_EVENT_SKIPPED);
}

static int decode_marker(struct decoder *decoder, struct cursor *record)
{
	struct itrace_event *event = &decoder->event;
	char *text, *colon;

	event->marker.ip = get_number(record);
	event->marker.is_signed = get_number(record);
	event->marker.unreadable = get_number(record);
	event->marker.arg_count = get_at_most(record, ARRAY_SIZE(decoder->marker_args));
	for (size_t i = 0; i < event->marker.arg_count; i++)
		decoder->marker_args[i] = get_signed(record);
	event->marker.args = decoder->marker_args;

	text = get_text(decoder, record);
	if (!text)
		return out_of_memory();
	colon = strchrnul(text, ':');
	event->marker.provider = text;
	event->marker.name = *colon ? colon + 1 : colon;
	*colon = '\0';
	decoder->strand->thread->counts.markers += !record->bad;
	return emit(decoder, record, ITRACE_EVENT_MARKER);
}

static int decode_tag(struct decoder *decoder, struct cursor *record)
{
	uint64_t tag = get_number(record);

	if (record->bad || tag == decoder->strand->tag)
		return 0;
	strand_set_tag(decoder->strand, tag);
	decoder->event.tag.value = tag;
	return emit(decoder, record, ITRACE_EVENT_TAG);
}

static bool strip_signed_suffix(char *name)
{
	char *suffix = strrchr(name, ':');

	/* A C++ member may be called s. */
	if (!suffix || strcmp(suffix, SIGNED_SUFFIX) != 0 || suffix == name || suffix[-1] == ':')
		return false;
	*suffix = '\0';
	return true;
}

static int decode_value(struct decoder *decoder, struct cursor *record)
{
	struct itrace_event *event = &decoder->event;
	struct strand *strand = decoder->strand;
	struct seen_value *seen;
	unsigned int spare_bits;
	char *name;

	event->value.address = get_number(record);
	event->value.size = get_at_most(record, sizeof(uint64_t));
	event->value.value = get_number(record);
	event->value.stored = get_number(record);
	name = get_text(decoder, record);
	if (!event->value.size)
		cursor_reject(record);
	if (record->bad)
		return 0;
	seen = name ? table_get(&strand->values, name, strlen(name), sizeof(*seen)) : NULL;
	if (!seen)
		return out_of_memory();
	if (!event->value.stored && seen->epoch == strand->value_epoch + 1 &&
	    seen->address == event->value.address && seen->value == event->value.value)
		return 0;
	seen->epoch = strand->value_epoch + 1;
	seen->address = event->value.address;
	seen->value = event->value.value;

	event->value.name = name;
	event->value.is_signed = strip_signed_suffix(name);
	spare_bits = 64 - 8 * event->value.size;
	if (event->value.is_signed)
		event->value.value = (int64_t)(event->value.value << spare_bits) >> spare_bits;
	return emit(decoder, record, ITRACE_EVENT_VALUE);
}

int decode_scope(struct decoder *decoder, uint64_t type, struct cursor *record)
{
	switch (type) {
	case ITRACE_REC_WINDOW:
		return decode_window(decoder, record);
	case ITRACE_REC_SKIPPED:
		return decode_skipped(decoder, record);
	case ITRACE_REC_MARKER:
		return decode_marker(decoder, record);
	case ITRACE_REC_TAG:
		return decode_tag(decoder, record);
	default:
		return decode_value(decoder, record);
	}
}
