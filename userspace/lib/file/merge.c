// SPDX-License-Identifier: LGPL-2.1
/*
 * An extent is opened only when the merge reaches its time and is closed at its
 * end, so memory follows the number of CPUs and not the length of the trace.
 */
#include <inttypes.h>

#include "lib/file/merge.h"

#define MERGE_MEMORY_MAX	(1024 * MIB)

/* An open extent */
struct source {
	const struct extent *extent;
	struct chunk chunk;	/* at @position */
	uint64_t position;	/* in the unpacked data, as are the next three */
	uint64_t end;
	uint64_t buffer_start;
	uint64_t buffer_end;
	size_t capacity;
	uint8_t buffer[];
};

static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	return compare_numbers(a->time, b->time);
}

static int compare_chunks(const struct chunk *a, const struct chunk *b)
{
	return compare_numbers(a->time, b->time) ?: compare_numbers(a->group, b->group) ?:
	       compare_numbers(a->cpu, b->cpu) ?: compare_numbers(a->span, b->span) ?:
	       compare_numbers(a->span_index, b->span_index);
}

static bool earlier(const struct source *a, const struct source *b)
{
	return compare_chunks(&a->chunk, &b->chunk) < 0;
}

/* Puts @source, for which the heap has a free place at @at, where it belongs. */
static void heap_settle(struct vector *heap, size_t at, struct source *source)
{
	struct source **sources = heap->items;

	for (; at && earlier(source, sources[(at - 1) / 2]); at = (at - 1) / 2)
		sources[at] = sources[(at - 1) / 2];
	for (size_t child = 2 * at + 1; child < heap->count; child = 2 * at + 1) {
		if (child + 1 < heap->count && earlier(sources[child + 1], sources[child]))
			child++;
		if (!earlier(sources[child], source))
			break;
		sources[at] = sources[child];
		at = child;
	}
	sources[at] = source;
}

static struct source *heap_top(const struct merge *merge)
{
	return merge->heap.count ? *(struct source **)merge->heap.items : NULL;
}

static struct bytes source_bytes(const struct source *source)
{
	return (struct bytes){ source->buffer + (source->position - source->buffer_start),
			       source->buffer_end - source->position };
}

static bool source_has_chunk(struct source *source)
{
	struct bytes bytes = source_bytes(source);

	return chunk_parse(bytes, &source->chunk) == HEADER_VALID &&
	       source->chunk.size <= bytes.size;
}

/* Returns 1 with the chunk at the source's position in its buffer, or 0 at its end. */
static int source_load(struct merge *merge, struct source *source)
{
	const struct extent *extent = source->extent;
	enum header_state state;

	if (source->position == source->end)
		return 0;
	if (source_has_chunk(source))
		return 1;
	if (!extent->unpacked_size) {
		size_t size = MIN(source->capacity, source->end - source->position);
		int err = input_read(extent->file, source->buffer, size,
				     extent->offset + source->position);

		if (err)
			return err;
		source->buffer_start = source->position;
		source->buffer_end = source->position + size;
		if (source_has_chunk(source))
			return 1;
	}
	state = chunk_parse(source_bytes(source), &source->chunk);
	if (state == HEADER_OLDER)
		return refuse_older_stream(extent->file->name);
	if (state == HEADER_NEWER)
		return fail(EPROTONOSUPPORT,
			    "%s holds a stream of version %u; use a newer itrace",
			    extent->file->name, source->chunk.version);
	if (!extent->cut)
		log_damage(merge->input->log, "%s: a chunk in the data at byte %" PRIu64 " is damaged",
			   extent->file->name, extent->offset);
	return 0;
}

static void source_close(struct merge *merge, struct source *source)
{
	merge->memory -= source->capacity;
	free(source);
}

static int source_open(struct merge *merge, const struct extent *extent)
{
	size_t capacity = extent->unpacked_size ?: MIN(extent->length, ITRACE_CHUNK_MAX);
	struct source *source;
	ssize_t result = 0;

	if (merge->memory + capacity > MERGE_MEMORY_MAX)
		return fail(E2BIG, "%s: merging its CPUs would take over %zu MB of memory",
			    extent->file->name, MERGE_MEMORY_MAX / MIB);
	source = malloc(sizeof(*source) + capacity);
	if (!source)
		return out_of_memory();
	*source = (struct source){ .extent = extent, .end = extent->length, .capacity = capacity };
	merge->memory += capacity;

	if (extent->unpacked_size) {
		result = input_unpack(merge->input, extent, source->buffer);
		source->end = result;
		source->buffer_end = result;
	}
	if (result >= 0)
		result = source_load(merge, source);
	if (result > 0 && !vector_extend(&merge->heap, 1, sizeof(struct source *)))
		result = out_of_memory();
	if (result <= 0) {
		source_close(merge, source);
		return result;
	}
	heap_settle(&merge->heap, merge->heap.count - 1, source);
	return 0;
}

static int advance_top(struct merge *merge)
{
	struct source *source = heap_top(merge);
	int result;

	source->position += source->chunk.size;
	result = source_load(merge, source);
	if (result <= 0) {
		struct source *last = ((struct source **)merge->heap.items)[--merge->heap.count];

		source_close(merge, source);
		source = last;
	}
	if (merge->heap.count)
		heap_settle(&merge->heap, 0, source);
	return MIN(result, 0);
}

static int open_due_extents(struct merge *merge)
{
	const struct extent *extents = merge->input->chunks.items;

	while (merge->next_extent < merge->input->chunks.count) {
		const struct source *top = heap_top(merge);
		int err;

		if (top && extents[merge->next_extent].time > top->chunk.time)
			break;
		err = source_open(merge, &extents[merge->next_extent++]);
		if (err)
			return err;
	}
	return 0;
}

int merge_next(struct merge *merge, struct chunk *chunk, struct cursor *records)
{
	const struct source *top;

	do {
		int err = merge->started && heap_top(merge) ? advance_top(merge) : 0;

		err = err ?: open_due_extents(merge);
		top = heap_top(merge);
		if (err || !top)
			return err;
		/* Copies of a chunk sort next to each other. */
	} while (merge->started && !compare_chunks(&top->chunk, &merge->last));

	merge->started = true;
	merge->last = top->chunk;
	*chunk = top->chunk;
	*records = chunk_records(chunk, source_bytes(top).data);
	return 1;
}

void merge_init(struct merge *merge, struct input *input)
{
	merge->input = input;
	vector_sort(&input->chunks, sizeof(struct extent), compare_extents);
}

void merge_destroy(struct merge *merge)
{
	struct source **sources = merge->heap.items;

	for (size_t i = 0; i < merge->heap.count; i++)
		free(sources[i]);
	free(sources);
}
