// SPDX-License-Identifier: GPL-2.0
#include "cli/import/queue.h"

static void next_handover(struct queue *queue)
{
	if (!spool_next(&queue->handovers, &queue->handover_cursor, &queue->handover,
			sizeof(queue->handover)))
		queue->handover.time = UINT64_MAX;
}

void queue_begin(struct queue *queue, uint64_t time)
{
	queue->fragment.time = time;
	queue->track.until = UINT64_MAX;
	next_handover(queue);
}

bool queue_has_more(struct queue *queue)
{
	struct trace_piece *piece = &queue->piece;

	while (queue->offset >= piece->offset + piece->size) {
		if (!spool_next(&queue->pieces, &queue->piece_cursor, piece, sizeof(*piece)))
			return false;
	}
	return true;
}

size_t queue_read(struct queue *queue, uint8_t *to, size_t size, uint64_t limit)
{
	const struct trace_piece *piece = &queue->piece;
	size_t done = 0;

	while (done < size && queue->offset < limit && queue_has_more(queue) &&
	       queue->offset >= piece->offset) {
		size_t count = MIN(size - done, MIN(limit, piece->offset + piece->size) - queue->offset);

		perf_file_read(queue->file, to + done, count,
			       piece->in_file + (queue->offset - piece->offset));
		queue->offset += count;
		done += count;
	}
	return done;
}

uint64_t queue_next_loss(struct queue *queue)
{
	uint64_t offset;

	return spool_next(&queue->losses, &queue->loss_cursor, &offset, sizeof(offset)) ?
	       offset : UINT64_MAX;
}

bool queue_find_fragment(struct queue *queue, uint64_t offset)
{
	struct trace_fragment *fragment = &queue->fragment;

	if (offset < fragment->end)
		return false;
	do {
		queue->fragment_began = fragment->time;
		/* Whatever lies beyond the last is of any later time. */
		if (!spool_next(&queue->fragments, &queue->fragment_cursor, fragment,
				sizeof(*fragment)))
			*fragment = (struct trace_fragment){
				.start = offset,
				.end = UINT64_MAX,
				.flags = fragment->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW,
				.time = UINT64_MAX,
				.pid = queue->pid,
				.tid = queue->tid,
				.cpu = fragment->cpu,
			};
	} while (offset >= fragment->end && fragment->time != UINT64_MAX);
	return true;
}

void queue_await_fragment(struct queue *queue)
{
	const struct trace_fragment *fragment = &queue->fragment;

	track_bounds(&queue->track, queue->fragment_began, fragment->time);
	if (queue->per_cpu && fragment->tid != NO_ID) {
		queue->pid = fragment->pid;
		queue->tid = fragment->tid;
	}
	queue->waits = true;
	queue->due = fragment->time;
}

void queue_pass_handovers(struct queue *queue, uint64_t time, bool in_scheduler)
{
	struct track *track = &queue->track;

	while (queue->handover.time != UINT64_MAX &&
	       (in_scheduler ? queue->handover.came : queue->handover.time) <= time) {
		/* A thread that came and went within a gap has lost all of that turn. */
		if (queue->waits && queue->tid != NO_ID && track->gap && track->gap != ITRACE_LOST_KERNEL)
			tasks_get(&track->system->tasks, queue->pid, queue->tid, queue->id)->owed_gap =
				track->gap;
		track_time(track, queue->handover.time);
		track_leave(track, queue->handover.how);
		queue->pid = queue->handover.pid;
		queue->tid = queue->handover.tid;
		queue->waits = true;
		queue->due = time;
		next_handover(queue);
	}
}

void queue_go_on(struct queue *queue)
{
	struct track *track = &queue->track;

	queue->waits = false;
	track_enter(track, queue->tid == NO_ID ? NULL :
		    tasks_get(&track->system->tasks, queue->pid, queue->tid, queue->id));
}

void queue_finish(struct queue *queue)
{
	struct track *track = &queue->track;
	const struct task_event *event = track->task ? task_next_event(track->task) : NULL;

	if (queue->promised > queue->last_piece.offset + queue->last_piece.size)
		track_gap(track, ITRACE_LOST_MISSING);
	if (queue->by_handovers && !queue->file->cut)
		queue_pass_handovers(queue, queue->handover.time, false);
	if (!queue->per_cpu && event && event->kind == TASK_EXITS && !queue->file->cut)
		track_reach(track, event->at.time);
	track_rest(track);
	queue->finished = true;
}
