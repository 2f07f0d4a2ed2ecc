// SPDX-License-Identifier: GPL-2.0
#include "cli/import/handovers.h"

void handovers_end(struct queue *queue)
{
	if (queue->handover_is_open)
		spool_add(&queue->handovers, &queue->last_handover, sizeof(queue->last_handover));
	queue->handover_is_open = false;
}

static void thread_comes(struct queue *queue, uint64_t time, uint32_t pid, uint32_t tid)
{
	struct cpu_handover *handover = &queue->last_handover;

	if (!queue->handover_is_open && queue->handovers.count && handover->tid == tid)
		return;
	if (!queue->handover_is_open)
		*handover = (struct cpu_handover){ .time = queue->handovers.count ? time : 0 };
	handover->came = queue->handovers.count ? time : 0;
	handover->pid = pid;
	handover->tid = tid;
	queue->handover_is_open = true;
	handovers_end(queue);
}

static void thread_goes(struct queue *queue, const struct perf_record *record, enum track_leaving how)
{
	if (!queue->handovers.count && !queue->handover_is_open)
		thread_comes(queue, 0, record->pid, record->tid);
	handovers_end(queue);
	queue->last_handover = (struct cpu_handover){ record->time, UINT64_MAX, NO_ID, NO_ID, how };
	queue->handover_is_open = true;
}

void handovers_lose(struct queue *queue)
{
	handovers_end(queue);
	if (queue->handovers.count)
		thread_comes(queue, queue->last_time, NO_ID, NO_ID);
}

void handovers_take(struct capture *capture, const struct perf_record *record)
{
	struct queue *queue = capture_queue(capture, record->cpu);
	struct cursor body = record->body;
	uint32_t pid = get_fixed(&body, 4), tid = get_fixed(&body, 4);

	switch (record->type) {
	case PERF_RECORD_SWITCH_CPU_WIDE:
	case PERF_RECORD_SWITCH:
		capture->has_switches = true;
		capture->cpu_wide_switches |= record->type == PERF_RECORD_SWITCH_CPU_WIDE;
		if (record->type == PERF_RECORD_SWITCH && capture->cpu_wide_switches)
			break;
		if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
			thread_comes(queue, record->time, record->pid, record->tid);
		else if (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
			thread_goes(queue, record, TRACK_PREEMPTED);
		else
			thread_goes(queue, record, TRACK_ASLEEP);
		break;
	case PERF_RECORD_ITRACE_START:
		thread_comes(queue, record->time, pid, tid);
		break;
	/* A thread's own events are gone before its last switch. */
	case PERF_RECORD_EXIT:
		if (!capture->cpu_wide_switches)
			thread_goes(queue, record, TRACK_UNSEEN);
		break;
	case PERF_RECORD_LOST:
		handovers_lose(queue);
		break;
	}
	queue->last_time = record->time;
}
