// SPDX-License-Identifier: LGPL-2.1
#include "lib/history/summary.h"

#define LINES_MIN	1024
#define LINES_EACH_MAX	8	/* that one access is entered in */
#define LEAF_SPANS	512

/* Spans of one space and shelf, which are read together */
struct leaf {
	struct span_of_bytes extent;
	struct blob blob;
};

struct part_played *collector_part(struct collector *collector, struct actor actor)
{
	return itrace_table_get(&collector->parts, &actor, sizeof(actor), sizeof(struct part_played));
}

static struct line *find_line(const struct collector *collector, uint32_t space, uint64_t number)
{
	for (size_t slot = slot_of_line(collector, space, number);; slot++) {
		struct line *line = &collector->lines[slot & collector->mask];

		if (!line->space || (line->space == space && line->number == number))
			return line;
	}
}

static int grow(struct collector *collector)
{
	size_t count = collector->lines ? collector->mask + 1 : 0;
	struct line *old = collector->lines, *lines = calloc(2 * count ?: LINES_MIN, sizeof(*old));

	if (!lines)
		return out_of_memory();
	collector->lines = lines;
	collector->mask = (2 * count ?: LINES_MIN) - 1;
	for (size_t i = 0; i < count; i++) {
		if (old[i].space)
			*find_line(collector, old[i].space, old[i].number) = old[i];
	}
	free(old);
	return 0;
}

static int add_span(struct vector *spans, struct span_of_bytes span)
{
	struct span_of_bytes *last = spans->count ?
				     (struct span_of_bytes *)spans->items + spans->count - 1 : NULL;

	if (!last || last->space != span.space || last->shelf != span.shelf ||
	    span.start < last->start || span.start > last->end)
		return vector_append(spans, &span, 1, sizeof(span));
	last->end = MAX(last->end, span.end);
	return 0;
}

void collect_slowly(struct collector *collector, uint32_t space, enum shelf shelf,
		    uint64_t address, uint64_t length)
{
	length = MIN(length, ~address);
	if (shelf == SHELF_CHANGED || length > LINES_EACH_MAX * LINE) {
		collector->error = collector->error ?: add_span(&collector->spans,
			(struct span_of_bytes){ address, address + length, space, shelf });
		return;
	}
	while (length && !collector->error) {
		unsigned int first = address % LINE, count = MIN(length, LINE - first);
		struct line *line;

		if (2 * collector->used >= collector->mask) {
			collector->error = grow(collector);
			continue;
		}
		line = find_line(collector, space, address / LINE);
		collector->used += !line->space;
		line->space = space;
		line->number = address / LINE;
		line->bytes[shelf] |= UINT64_MAX >> (LINE - count) % LINE << first;
		address += count;
		length -= count;
	}
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	return compare_numbers(a->space, b->space) ?: compare_numbers(a->number, b->number);
}

static int compare_spans(const void *left, const void *right)
{
	const struct span_of_bytes *a = left, *b = right;

	return compare_numbers(a->shelf, b->shelf) ?: compare_numbers(a->space, b->space) ?:
	       compare_numbers(a->start, b->start);
}

/* Appends what the sorted @line has on @shelf, with the long spans that come before it. */
static int add_line(struct vector *spans, const struct line *line, enum shelf shelf,
		    const struct vector *long_spans, size_t *next)
{
	const struct span_of_bytes *all = long_spans->items;
	int err = 0;

	for (uint64_t bits = line->bytes[shelf]; bits && !err;) {
		unsigned int first = __builtin_ctzll(bits);
		uint64_t rest = bits + (UINT64_C(1) << first);
		uint64_t last = line->number * LINE + (rest ? __builtin_ctzll(rest) : LINE) - 1;
		struct span_of_bytes span = { line->number * LINE + first, last + !!~last,
					      line->space, shelf };

		while (!err && *next < long_spans->count && compare_spans(&all[*next], &span) < 0)
			err = add_span(spans, all[(*next)++]);
		err = err ?: add_span(spans, span);
		bits &= rest;
	}
	return err;
}

/* Fills @spans, in order and apart. The hash table is of no use afterwards. */
static int list_spans(struct collector *collector, struct vector *spans)
{
	const struct vector *long_spans = &collector->spans;
	struct vector lines = { .items = collector->lines };
	size_t next = 0;
	int err = 0;

	for (size_t i = 0; lines.count < collector->used; i++) {
		if (collector->lines[i].space)
			collector->lines[lines.count++] = collector->lines[i];
	}
	vector_sort(&lines, sizeof(struct line), compare_lines);
	vector_sort(&collector->spans, sizeof(struct span_of_bytes), compare_spans);
	for (enum shelf shelf = 0; shelf < SHELF_CHANGED; shelf++) {
		for (size_t i = 0; i < lines.count && !err; i++)
			err = add_line(spans, &collector->lines[i], shelf, long_spans, &next);
	}
	while (next < long_spans->count && !err)
		err = add_span(spans, ((struct span_of_bytes *)long_spans->items)[next++]);
	return err;
}

static void code_spans(struct codec *codec, struct vector *spans)
{
	struct span_of_bytes *all = codec_vector(codec, spans, sizeof(*all));
	uint64_t end = 0;

	for (size_t i = 0; i < spans->count; i++) {
		all[i].start = end + codec_number(codec, all[i].start - end);
		all[i].end = all[i].start + codec_number(codec, all[i].end - all[i].start);
		end = all[i].end;
	}
}

static int save_leaves(struct summary *summary, const struct vector *spans)
{
	struct span_of_bytes *all = spans->items;
	int err = 0;

	for (size_t first = 0, end; first < spans->count && !err; first = end) {
		struct codec codec = codec_saving(&summary->data);
		struct leaf leaf = { .extent = all[first] };

		for (end = first; end < MIN(spans->count, first + LEAF_SPANS) &&
		     all[end].space == all[first].space && all[end].shelf == all[first].shelf; end++)
			leaf.extent.end = all[end].end;
		summary->data.count = 0;
		code_spans(&codec, &(struct vector){ all + first, end - first, 0 });
		err = codec_error(&codec) ?: store_put(summary->store, &summary->data, &leaf.blob) ?:
		      vector_append(&summary->leaves, &leaf, 1, sizeof(leaf));
	}
	return err;
}

static int code_summary(struct codec *codec, struct summary *summary)
{
	struct part_played *parts = codec_vector(codec, &summary->parts, sizeof(*parts));
	struct leaf *leaves = codec_vector(codec, &summary->leaves, sizeof(*leaves));

	for (size_t i = 0; i < summary->parts.count; i++) {
		codec_field(codec, parts[i].actor.pid);
		codec_field(codec, parts[i].actor.tid);
		codec_field(codec, parts[i].actor.space);
		codec_field(codec, parts[i].kinds);
	}
	for (size_t i = 0; i < summary->leaves.count; i++) {
		codec_field(codec, leaves[i].extent.start);
		codec_field(codec, leaves[i].extent.end);
		codec_field(codec, leaves[i].extent.space);
		codec_field(codec, leaves[i].extent.shelf);
		code_blob(codec, &leaves[i].blob);
	}
	return codec_error(codec);
}

int collector_save(struct collector *collector, struct store *store, struct blob *blob)
{
	struct summary summary = { .store = store };
	struct codec codec = codec_saving(&summary.data);
	int err = collector->error ?: list_spans(collector, &summary.spans) ?:
		  save_leaves(&summary, &summary.spans);

	for (size_t i = 0; i < collector->parts.count && !err; i++)
		err = vector_append(&summary.parts, collector->parts.entries[i], 1,
				    sizeof(struct part_played));
	summary.data.count = 0;
	err = err ?: code_summary(&codec, &summary) ?: store_put(store, &summary.data, blob);
	summary_destroy(&summary);

	/* The next segment is likely to need as much, unless this one needed far less. */
	if (16 * collector->used < collector->mask) {
		collector_destroy(collector);
		return err;
	}
	if (collector->lines)
		memset(collector->lines, 0, (collector->mask + 1) * sizeof(struct line));
	collector->used = 0;
	collector->spans.count = 0;
	itrace_table_clear(&collector->parts);
	return err;
}

void collector_destroy(struct collector *collector)
{
	itrace_table_clear(&collector->parts);
	free(collector->lines);
	free(collector->spans.items);
	*collector = (struct collector){};
}

int summary_read(struct summary *summary, struct store *store, struct blob blob)
{
	int err = store_get(store, blob, &summary->data);
	struct codec codec = codec_loading(&summary->data);

	summary->store = store;
	summary->open = NULL;
	return err ?: code_summary(&codec, summary);
}

void summary_destroy(struct summary *summary)
{
	free(summary->parts.items);
	free(summary->leaves.items);
	free(summary->spans.items);
	free(summary->data.items);
	*summary = (struct summary){};
}

static int open_leaf(struct summary *summary, const struct leaf *leaf)
{
	struct codec codec;
	int err;

	if (summary->open == leaf)
		return 0;
	summary->open = NULL;
	err = store_get(summary->store, leaf->blob, &summary->data);
	if (err)
		return err;
	codec = codec_loading(&summary->data);
	code_spans(&codec, &summary->spans);
	summary->open = codec_ok(&codec) ? leaf : NULL;
	return codec_error(&codec);
}

/* Of @items that begin with a span: the first that does not lie before @wanted, if it overlaps */
static const void *first_from(const struct vector *items, size_t size,
			      const struct span_of_bytes *wanted)
{
	const struct span_of_bytes *span;
	size_t low = 0, high = items->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		struct span_of_bytes last;

		last = *(struct span_of_bytes *)((char *)items->items + middle * size);
		last.start = last.end - 1;
		if (compare_spans(&last, wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == items->count)
		return NULL;
	span = (struct span_of_bytes *)((char *)items->items + low * size);
	return span->space == wanted->space && span->shelf == wanted->shelf &&
	       span->start < wanted->end ? span : NULL;
}

int summary_find(struct summary *summary, struct span_of_bytes *wanted)
{
	const struct leaf *leaf = first_from(&summary->leaves, sizeof(*leaf), wanted);
	const struct span_of_bytes *span;
	int err;

	if (!leaf || wanted->start >= wanted->end)
		return 0;
	err = open_leaf(summary, leaf);
	if (err)
		return err;
	/* In a leaf they have no space and no shelf. */
	span = first_from(&summary->spans, sizeof(*span),
			  &(struct span_of_bytes){ wanted->start, wanted->end, 0, 0 });
	if (!span)
		return 0;
	wanted->start = MAX(wanted->start, span->start);
	wanted->end = MIN(wanted->end, span->end);
	return 1;
}
