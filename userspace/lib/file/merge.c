// SPDX-License-Identifier: LGPL-2.1
/*
 * A track is opened only when the merge reaches it and is closed at its end, so
 * memory follows the number of CPUs and not the length of the trace.
 */
#include <inttypes.h>

#include "lib/file/merge.h"

#define MERGE_MEMORY_MAX	(1024 * MIB)
#define PROGRESS_STEP		MIB

/* An open track */
struct source {
	struct turn turn;
	struct track rest;	/* begins with the present slice */
	const struct extent *extent;
	bool unreadable;	/* the extent is */
	uint64_t position;	/* in its unpacked data, as are the next three */
	uint64_t end;
	uint64_t buffer_start;
	uint64_t buffer_end;
	uint8_t *buffer;
	size_t capacity;
	uint64_t bookmark[];
};

static bool earlier(const struct source *a, const struct source *b)
{
	return compare_orders(&a->turn.order, &b->turn.order) < 0;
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

static struct source *heap_at(const struct merge *merge, size_t index)
{
	return index < merge->heap.count ? ((struct source **)merge->heap.items)[index] : NULL;
}

static struct bytes bytes_at(const struct source *source, uint64_t position)
{
	return (struct bytes){ source->buffer + (position - source->buffer_start),
			       source->buffer_end - position };
}

/* Whether the buffer holds the chunk at the position. The next one's stamp bounds its own. */
static bool find_chunk(const struct merge *merge, struct source *source)
{
	struct bytes bytes = bytes_at(source, source->position);
	struct turn *turn = &source->turn;
	struct chunk next;

	if (chunk_parse(bytes, &turn->chunk) != HEADER_VALID ||
	    turn->chunk.size > MIN(bytes.size, source->end - source->position))
		return false;
	turn->records = chunk_records(&turn->chunk, bytes.data);
	turn->unreadable = false;
	if (merge->input->layout.irregular)
		turn->stamp_max = UINT64_MAX;
	else if (source->position + turn->chunk.size == source->end)
		turn->stamp_max = source->rest.first->next_stamp;
	else if (chunk_parse(bytes_at(source, source->position + turn->chunk.size), &next) ==
		 HEADER_VALID)
		turn->stamp_max = next.stamp;
	else
		return false;
	return true;
}

static int make_room(struct merge *merge, struct source *source, size_t capacity)
{
	if (capacity <= source->capacity)
		return 0;
	if (merge->memory - source->capacity + capacity > MERGE_MEMORY_MAX)
		return fail(E2BIG, "%s: merging its CPUs would take over %zu MB of memory",
			    source->extent->file->name, MERGE_MEMORY_MAX / MIB);
	free(source->buffer);
	merge->memory += capacity - source->capacity;
	source->capacity = capacity;
	source->buffer = malloc(capacity);
	return source->buffer ? 0 : out_of_memory();
}

/* Returns 1 if the section holds just what the layout says, 0 if not, or an error. */
static int check_summary(const struct merge *merge, const struct source *source)
{
	const struct vector *all = &merge->input->layout.slices;
	const struct slice *said = source->rest.first;
	const struct slice *end = (const struct slice *)all->items + all->count;
	struct vector found = {};
	int result;

	while (said->offset)
		said--;
	result = slices_add_all(&found, 0, bytes_at(source, 0), source->extent->cut);
	for (size_t i = 0; i < found.count && result > 0; i++)
		result = said + i != end && slices_equal(said + i, (struct slice *)found.items + i);
	free(found.items);
	if (!result)
		log_damage(merge->input->log,
			   "%s: the data at byte %" PRIu64 " does not agree with its summary",
			   source->extent->file->name, source->extent->offset);
	return result;
}

static int unpack(struct merge *merge, struct source *source)
{
	ssize_t result = make_room(merge, source, source->extent->unpacked_size) ?:
			 input_unpack(merge->input, source->extent, source->buffer);

	source->buffer_start = 0;
	source->buffer_end = MAX(result, 0);
	if (result > 0 && !merge->input->layout.irregular)
		result = check_summary(merge, source);
	source->unreadable = result <= 0;
	return MIN(result, 0);
}

static int enter_slice(struct merge *merge, struct source *source)
{
	const struct slice *slice = source->rest.first;
	const struct extent *extent = (struct extent *)merge->input->chunks.items + slice->extent;

	source->position = slice->offset;
	source->end = slice->offset + slice->size;
	if (extent == source->extent)
		return 0;
	source->extent = extent;
	if (extent->unpacked_size)
		return unpack(merge, source);
	source->unreadable = false;
	source->buffer_start = source->position;
	source->buffer_end = source->position;
	return make_room(merge, source, MIN(extent->length, ITRACE_CHUNK_MAX + CHUNK_HEADER_MAX));
}

static int refill(struct source *source)
{
	const struct extent *extent = source->extent;
	size_t size = MIN(source->capacity, extent->length - source->position);

	source->buffer_start = source->position;
	source->buffer_end = source->position + size;
	return input_read(extent->file, source->buffer, size, extent->offset + source->position);
}

/* There is no whole chunk at the position. */
static int end_early(struct merge *merge, struct source *source)
{
	const struct extent *extent = source->extent;
	struct chunk chunk;
	enum header_state state = chunk_parse(bytes_at(source, source->position), &chunk);

	if (state == HEADER_OLDER)
		return refuse_older_stream(extent->file->name);
	if (state == HEADER_NEWER)
		return fail(EPROTONOSUPPORT,
			    "%s holds a stream of version %u; use a newer itrace",
			    extent->file->name, chunk.version);
	if (!extent->cut)
		log_damage(merge->input->log, "%s: a chunk in the data at byte %" PRIu64 " is damaged",
			   extent->file->name, extent->offset);
	return 0;
}

/* Its instructions keep their positions, as they do for a seek that passes over them. */
static void stand_in_for_slice(struct source *source)
{
	const struct slice *slice = source->rest.first;

	source->turn.unreadable = true;
	source->turn.records = (struct cursor){};
	source->turn.chunk = (struct chunk){
		.size = slice->size,
		.stamp = slice->first.stamp,
		.time = slice->first.time,
		.group = slice->first.group,
		.cpu = slice->first.cpu,
		.instructions = slice->instructions,
	};
}

/* Returns 1 with the chunk at the source's position, 0 at the track's end, or an error. */
static int read_chunk(struct merge *merge, struct source *source)
{
	int err = 0;

	if (source->position == source->end) {
		if (source->extent && ++source->rest.first == source->rest.end)
			return 0;
		err = enter_slice(merge, source);
	}
	if (err || (source->unreadable && merge->input->layout.irregular))
		return err;
	if (source->unreadable) {
		stand_in_for_slice(source);
		return 1;
	}
	if (find_chunk(merge, source))
		return 1;
	if (!source->extent->unpacked_size)
		err = refill(source);
	return err ?: find_chunk(merge, source) ? 1 : end_early(merge, source);
}

static int source_load(struct merge *merge, struct source *source)
{
	int result = source->rest.feed ? merge->take(source->rest.feed, &source->turn) :
					 read_chunk(merge, source);

	source->turn.order = order_of(&source->turn.chunk);
	source->turn.begun = false;
	return result;
}

static void source_close(struct merge *merge, struct source *source)
{
	merge->memory -= source->capacity;
	free(source->buffer);
	free(source);
}

static int source_open(struct merge *merge, const struct track *track)
{
	struct source *source = calloc(1, sizeof(*source) + merge->bookmark_size);
	int result;

	if (!source)
		return out_of_memory();
	source->rest = *track;
	source->turn.bookmark = source->bookmark;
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

static void tell_progress(struct merge *merge)
{
	const struct input *input = merge->input;

	if (!input->progress || merge->done < merge->told + PROGRESS_STEP ||
	    merge->done >= input->layout.bytes)
		return;
	merge->told = merge->done;
	input->progress(input->progress_context, merge->done, input->layout.bytes);
}

void merge_end_progress(struct merge *merge)
{
	const struct input *input = merge->input;

	if (merge->told && input->progress)
		input->progress(input->progress_context, input->layout.bytes, input->layout.bytes);
	merge->told = 0;
}

static int advance_top(struct merge *merge)
{
	struct source *source = heap_at(merge, 0);
	int result;

	source->position += source->turn.chunk.size;
	merge->done += source->turn.chunk.size;
	tell_progress(merge);
	result = source_load(merge, source);
	if (result <= 0) {
		struct source *last = heap_at(merge, merge->heap.count - 1);

		merge->heap.count--;
		source_close(merge, source);
		source = last;
	}
	if (merge->heap.count)
		heap_settle(&merge->heap, 0, source);
	return MIN(result, 0);
}

static const struct track *next_track(const struct merge *merge)
{
	const struct track *tracks = merge->tracks.items;

	return merge->next_track < merge->tracks.count ? &tracks[merge->next_track] : NULL;
}

static int open_due_tracks(struct merge *merge)
{
	const struct track *track;
	int err = 0;

	while (!err && (track = next_track(merge))) {
		const struct source *top = heap_at(merge, 0);

		if (top && compare_orders(&track->first->first, &top->turn.order) > 0)
			break;
		merge->next_track++;
		err = source_open(merge, track);
	}
	return err;
}

static void find_horizon(struct merge *merge)
{
	const struct track *track = next_track(merge);
	uint64_t horizon = track ? track->first->first.stamp : UINT64_MAX;

	for (size_t child = 1; child <= 2 && child < merge->heap.count; child++)
		horizon = MIN(horizon, heap_at(merge, child)->turn.order.stamp);
	merge->horizon = merge->pause ? MIN(horizon, merge->pause->stamp) : horizon;
}

int merge_next(struct merge *merge)
{
	bool ends_top = merge->current;
	struct source *top;

	merge->current = NULL;
	merge->paused = false;
	do {
		int err = (ends_top ? advance_top(merge) : 0) ?: open_due_tracks(merge);

		top = heap_at(merge, 0);
		if (err || !top)
			return err;
		/* Copies of a chunk sort next to each other. */
		ends_top = !top->turn.begun && merge->started &&
			   !compare_orders(&top->turn.order, &merge->last);
	} while (ends_top);

	merge->paused = merge->pause && compare_orders(&top->turn.order, merge->pause) >= 0;
	if (merge->paused)
		return 0;
	if (!top->turn.begun)
		merge->last = top->turn.order;
	merge->started = true;
	merge->current = &top->turn;
	find_horizon(merge);
	return 1;
}

void merge_put_off(struct merge *merge, uint64_t stamp)
{
	merge->current->order.stamp = stamp;
	merge->current->begun = true;
	merge->current = NULL;
	heap_settle(&merge->heap, 0, heap_at(merge, 0));
}

void merge_pause_at(struct merge *merge, const struct order *order)
{
	merge->pause = order;
	merge->paused = false;
	find_horizon(merge);
}

static int compare_tracks(const void *left, const void *right)
{
	const struct track *a = left, *b = right;

	return compare_orders(&a->first->first, &b->first->first) ?:
	       compare_numbers(a->first->extent, b->first->extent);
}

int merge_start(struct merge *merge, const struct track *tracks, size_t count)
{
	int err;

	merge_end_progress(merge);
	merge_destroy(merge);
	*merge = (struct merge){
		.input = merge->input,
		.bookmark_size = merge->bookmark_size,
		.take = merge->take,
	};
	err = vector_append(&merge->tracks, tracks, count, sizeof(*tracks));
	vector_sort(&merge->tracks, sizeof(*tracks), compare_tracks);
	return err;
}

void merge_destroy(struct merge *merge)
{
	for (size_t i = 0; i < merge->heap.count; i++)
		source_close(merge, heap_at(merge, i));
	free(merge->heap.items);
	free(merge->tracks.items);
}
