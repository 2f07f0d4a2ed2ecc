// SPDX-License-Identifier: LGPL-2.1
/* The pass over a trace that makes its index. */
#include "lib/history/index.h"
#include "lib/history/loads.h"
#include "lib/history/scan.h"
#include "lib/history/summary.h"

/* Where a thread or a CPU has been */
struct trail {
	struct bytes key;
	uint64_t last;		/* the position after its latest item */
	/* The rest is a thread's. */
	uint32_t space;
	uint64_t stamp;		/* of its stretch */
	uint64_t open_from;	/* that stretch's first instruction, or NOWHERE */
	uint64_t idle_from;	/* its START, until it runs; else NOWHERE */
	bool asleep;
};

struct builder {
	struct index *index;
	struct scan *scan;
	struct collector collector;
	struct part_played *part;	/* of the instructions at hand */
	struct loads loads;
	struct table threads;	/* their trails, by tid, as long as they live */
	struct table cpus;
	struct trail *thread;	/* those of the latest item */
	struct trail *cpu;
	struct vector idlers;	/* blind spots, if the trace turns out to have windows */
	bool has_windows;
	uint64_t overwritten_until;
};

static int add_spot(struct vector *spots, struct blind_spot spot)
{
	struct blind_spot *last = spots->count ? (struct blind_spot *)spots->items + spots->count - 1 :
						 NULL;

	if (!last || last->space != spot.space || last->kind != spot.kind || last->to < spot.from)
		return vector_append(spots, &spot, 1, sizeof(spot));
	last->from = MIN(last->from, spot.from);
	last->to = MAX(last->to, spot.to);
	return 0;
}

static int add_gap(struct builder *builder, const struct trail *trail, uint64_t to)
{
	if (trail->last == to)
		return 0;
	return add_spot(&builder->index->spots,
			(struct blind_spot){ trail->last, to, trail->space, ITRACE_FIND_GAP });
}

static int end_idling(struct builder *builder, struct trail *thread, uint64_t position)
{
	struct blind_spot spot = { thread->idle_from, position, thread->space, ITRACE_FIND_WINDOW };

	thread->idle_from = ITRACE_NOWHERE;
	return spot.from < spot.to ? add_spot(&builder->idlers, spot) : 0;
}

/* Whether the gap may have begun as early as the thread's record before */
static bool is_found_late(const struct decoder *decoder, uint32_t reason)
{
	return reason == ITRACE_LOST_MISSING || reason == ITRACE_LOST_DAMAGED ||
	       (reason == ITRACE_LOST_FULL && decoder->group->overflowed);
}

static int follow_thread(struct builder *builder, struct trail *thread)
{
	const struct decoder *decoder = &builder->scan->reader->decoder;
	const struct itrace_event *event = builder->scan->event;
	uint64_t position = builder->scan->position;

	if (thread->stamp != decoder->stamp)
		thread->open_from = ITRACE_NOWHERE;
	thread->stamp = decoder->stamp;
	thread->asleep = event->type == ITRACE_EVENT_SWITCH || event->type == ITRACE_EVENT_SYSCALL;
	switch (event->type) {
	case ITRACE_EVENT_INSN:
		thread->open_from = MIN(thread->open_from, position);
		thread->idle_from = ITRACE_NOWHERE;
		return 0;
	case ITRACE_EVENT_START:
		thread->idle_from = position;
		return 0;
	case ITRACE_EVENT_LOST:
		return is_found_late(decoder, event->lost.reason) ?
		       add_gap(builder, thread, position) : 0;
	case ITRACE_EVENT_WINDOW:
		builder->has_windows = true;
		return end_idling(builder, thread, position);
	case ITRACE_EVENT_STOP:
	case ITRACE_EVENT_EXIT:
		return end_idling(builder, thread, position);
	default:
		return 0;
	}
}

static struct trail *trail_of(struct table *trails, uint64_t key)
{
	struct trail *trail = table_find(trails, &key, sizeof(key));

	if (trail)
		return trail;
	trail = table_add(trails, &key, sizeof(key), sizeof(*trail));
	if (trail) {
		trail->open_from = ITRACE_NOWHERE;
		trail->idle_from = ITRACE_NOWHERE;
	}
	return trail;
}

static int follow_trails(struct builder *builder)
{
	const struct scan *scan = builder->scan;
	const struct decoder *decoder = &scan->reader->decoder;
	const struct resident *resident = scan->tracker->resident;
	int err = 0;

	builder->cpu = trail_of(&builder->cpus, (uint64_t)decoder->chunk.group << 32 |
						decoder->chunk.cpu);
	builder->thread = resident ? trail_of(&builder->threads, resident->tid) : NULL;
	if (!builder->cpu || (resident && !builder->thread))
		return out_of_memory();
	/* So state in a ring begins where the last of the CPUs that overwrote does. */
	if (!resident || decoder->group->overwritten_until > builder->overwritten_until)
		err = add_gap(builder, builder->cpu, scan->position);
	builder->overwritten_until = MAX(builder->overwritten_until,
					 decoder->group->overwritten_until);
	if (!resident)
		return err;
	builder->thread->space = resident->process->space->id;
	err = err ?: follow_thread(builder, builder->thread);
	if (resident->ended != ITRACE_NOWHERE) {
		table_remove(&builder->threads, builder->thread);
		builder->thread = NULL;
	}
	return err;
}

static int add_touch(struct builder *builder, struct actor actor, const struct touch *touch)
{
	struct part_played *part = collector_part(&builder->collector, actor);

	if (!part)
		return out_of_memory();
	part->kinds |= kind_of(touch) | (is_barrier(touch) ? TOUCH_BARRIER : 0);
	if (kind_of(touch) & TOUCH_RANGED && !is_barrier(touch))
		collect_slowly(&builder->collector, actor.space, shelf_of(kind_of(touch)),
			       touch->address, touch->length);
	return 0;
}

static int add_event(struct builder *builder)
{
	const struct tracker *tracker = builder->scan->tracker;
	const struct effect *effects = tracker->effects.items;
	int err = follow_trails(builder);

	for (size_t i = 0; i < tracker->effects.count && !err; i++)
		err = add_touch(builder, effects[i].actor, &effects[i].touch);
	if (!err && tracker->changed)
		err = loads_follow(&builder->loads, tracker);
	builder->index->has_accesses |= builder->scan->reader->decoder.chunk.flags &
					ITRACE_CHUNK_ACCESSES;
	if (err || !builder->scan->count)
		return err;
	builder->part = collector_part(&builder->collector, actor_of(tracker->resident));
	if (!builder->part)
		return out_of_memory();
	builder->part->kinds |= ITRACE_FIND_INSN |
				(builder->scan->unlisted ? ITRACE_FIND_PERHAPS | TOUCH_BARRIER : 0);
	return 0;
}

static inline void add_insns(struct builder *builder)
{
	const struct scan *scan = builder->scan;
	const struct run *run = &scan->reader->decoder.run;
	const struct insn *insns = run->block->insns + scan->first;
	unsigned int end = accesses_before(run, scan->first + scan->count);
	uint32_t space = builder->part->actor.space, kinds = 0;

	collect(&builder->collector, space, SHELF_RUN, insns->public.ip,
		MAX(insn_end(&insns[scan->count - 1]) - insns->public.ip,
		    insns[scan->count - 1].public.ip - insns->public.ip + 1));
	for (unsigned int i = accesses_before(run, scan->first); i < end; i++) {
		const struct itrace_access *access = &run->accesses[i];

		kinds |= access->store ? ITRACE_FIND_STORE : ITRACE_FIND_LOAD;
		collect(&builder->collector, space, access->store ? SHELF_WRITTEN : SHELF_READ,
			access->address, access->size);
	}
	builder->part->kinds |= kinds;
}

static int add_segment(struct builder *builder)
{
	struct index *index = builder->index;
	size_t number = index->segments.count;
	struct segment segment = { .open_from = number * index->step };
	uint64_t end = segment_end(index, number);
	struct scan *scan = builder->scan;
	const struct trail *trail;
	int result;

	for (size_t at = 0; (trail = table_next(&builder->threads, &at));)
		segment.open_from = MIN(segment.open_from, trail->open_from);
	result = tracker_save(scan->tracker, &index->store, &segment.checkpoint);
	scan->chunk_end = NULL;
	while (!result && (result = scan_next(scan, end)) > 0) {
		result = scan->event ? add_event(builder) : 0;
		if (result)
			break;
		if (scan->count)
			add_insns(builder);
		builder->cpu->last = scan->position + scan->count;
		if (builder->thread)
			builder->thread->last = scan->position + scan->count;
	}
	return result ?: collector_save(&builder->collector, &index->store, &segment.summary) ?:
	       vector_append(&index->segments, &segment, 1, sizeof(segment));
}

static int finish(struct builder *builder)
{
	struct index *index = builder->index;
	struct vector data = {};
	struct codec codec = codec_saving(&data);
	struct trail *thread;
	int err = 0;

	/* In a trace that is cut short, some CPUs' chunks end earlier than others'. */
	for (size_t at = 0; !err && (thread = table_next(&builder->threads, &at));) {
		if (!thread->asleep && thread->last < index->length)
			err = add_gap(builder, thread, ITRACE_NOWHERE);
		if (!err && thread->idle_from != ITRACE_NOWHERE)
			err = end_idling(builder, thread, ITRACE_NOWHERE);
	}
	if (!err && builder->has_windows)
		err = vector_append(&index->spots, builder->idlers.items, builder->idlers.count,
				    sizeof(struct blind_spot));
	code_loads(&codec, &builder->loads.all, NULL);
	err = err ?: codec_error(&codec) ?: store_put(&index->store, &data, &index->loads);
	free(data.items);
	return err;
}

int index_build(struct index *index, struct scan *scan, bool (*interrupted)(void *context),
		void *context)
{
	struct builder builder = { .index = index, .scan = scan };
	int err = scan_start(scan, 0);

	tracker_clear(scan->tracker);
	index->segments.count = 0;
	index->spots.count = 0;
	while (!err && index->segments.count <= index->length / index->step)
		err = interrupted(context) ? interruption() : add_segment(&builder);
	err = err ?: finish(&builder);
	collector_destroy(&builder.collector);
	loads_destroy(&builder.loads);
	table_clear(&builder.threads, free);
	table_clear(&builder.cpus, free);
	free(builder.idlers.items);
	return err;
}
