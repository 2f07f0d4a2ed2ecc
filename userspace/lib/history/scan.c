// SPDX-License-Identifier: LGPL-2.1
#include "lib/history/scan.h"

#define NUMBER_MAX	(1 << 18)

int scan_start(struct scan *scan, uint64_t position)
{
	*scan = (struct scan){
		.reader = scan->reader, .objects = scan->objects, .tracker = scan->tracker
	};
	return itrace_seek(scan->reader, position);
}

static int find_object(struct scan *scan, const struct itrace_event *event)
{
	const struct itrace_object *object = NULL;

	if (event->type == ITRACE_EVENT_MAP)
		object = event->map->object;
	else if (event->type == ITRACE_EVENT_REGION)
		object = event->region.mapping.object;
	scan->object = object ? objects_get(scan->objects,
					    objects_identity(&scan->reader->decoder.objects, object)) :
				NULL;
	return object && !scan->object ? out_of_memory() : 0;
}

/* The system call or signal that is behind an event's effects, or -1 */
static int64_t writer_of(const struct scan *scan, const struct itrace_event *event)
{
	const struct strand *strand = scan->reader->decoder.strand;

	if (event->memory.cause == ITRACE_MEMORY_SIGNAL)
		return scan->signal;
	return strand->in_syscall && event->memory.cause != ITRACE_MEMORY_KERNEL ?
	       strand->syscall_nr : -1;
}

static int take_event(struct scan *scan, const struct itrace_event *event)
{
	const struct vector *effects = &scan->tracker->effects;
	int err = find_object(scan, event) ?:
		  tracker_follow(scan->tracker, event, scan->object, scan->position);

	scan->event = event;
	if (event->type == ITRACE_EVENT_SIGNAL)
		scan->signal = event->signal.number;
	for (size_t i = 0; i < effects->count; i++) {
		struct touch *touch = &((struct effect *)effects->items)[i].touch;

		if (event->type == ITRACE_EVENT_MEMORY) {
			int64_t number = writer_of(scan, event);

			touch->cause = MIN(event->memory.cause, ITRACE_MEMORY_VOLATILE);
			touch->number = number >= 0 && number < NUMBER_MAX ? number : -1;
		}
		touch->rank = scan->rank++;
	}
	if (scan->rank >= RANK_INSN / 2)
		return fail(E2BIG, "the trace has too many events between two instructions");
	return err;
}

int scan_slowly(struct scan *scan, int decoded)
{
	const struct decoder *decoder = &scan->reader->decoder;
	const struct itrace_event *event = &decoder->event;
	bool announced = scan->announced && event->thread == scan->arrival.thread;

	scan->arrival = (struct itrace_event){
		.type = ITRACE_EVENT_INSN,
		.thread = event->thread,
		.pid = event->pid,
		.tid = event->tid,
	};
	scan->announced = decoded != DECODED_RUN && announces_stores(event);
	if (decoded != DECODED_RUN) {
		scan->chunk_end = NULL;
		return take_event(scan, event);
	}
	scan->chunk_end = decoder->records.end;
	scan->stamp = decoder->stamp;
	scan->unlisted = decoder->run.accesses_unknown && !announced &&
			 decoder->chunk.flags & ITRACE_CHUNK_ACCESSES &&
			 may_store_unlisted(&decoder->run.block->insns[0].public);
	return take_event(scan, &scan->arrival);
}
