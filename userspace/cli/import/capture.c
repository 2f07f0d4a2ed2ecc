// SPDX-License-Identifier: GPL-2.0
#include "cli/import/handovers.h"
#include "cli/import/sideband.h"
#include "support/list.h"

#define HOW_TO_RECORD	"record one with 'perf record -e intel_pt/cyc/u -- COMMAND', or on Arm with 'perf record -e cs_etm/cycacc/u -- COMMAND'"

/* Among the words of AUXTRACE_INFO */
#define PT_PMU_TYPE		0
#define PT_SNAPSHOT		8
#define ETM_PMU_TYPE_AND_CPUS	1
#define ETM_SNAPSHOT		2

#define MISC_BUILD_ID_SIZE	(1 << 15)
/* perf pads a piece of trace to a multiple of this. */
#define PIECE_ALIGNMENT		8
#define OFFSET_MAX		(UINT64_C(1) << 62)

static void take_info(struct capture *capture, struct cursor body)
{
	capture->kind = get_fixed(&body, 4);
	get_fixed(&body, 4);
	while (body.end - body.at >= 8)
		*append(&capture->info, uint64_t) = get_fixed(&body, 8);
}

static void find_event(struct capture *capture)
{
	bool is_pt = capture->kind == CAPTURE_PT;
	uint32_t type = is_pt ? capture_info(capture, PT_PMU_TYPE) :
				capture_info(capture, ETM_PMU_TYPE_AND_CPUS) >> 32;
	const struct perf_event_attr *event;

	capture->snapshot = capture_info(capture, is_pt ? PT_SNAPSHOT : ETM_SNAPSHOT);
	for_each_item(event, &capture->file.events) {
		if (event->type == type) {
			capture->event = *event;
			return;
		}
	}
	die("%s is damaged: it does not describe its trace's event", capture->file.path);
}

void capture_open(struct capture *capture, const char *path)
{
	struct perf_file *file = &capture->file;
	struct perf_record record;
	bool has_trace = false;

	perf_file_open(file, path);
	while (!has_trace && perf_file_next(file, &record)) {
		if (record.type == PERF_TOOL_AUXTRACE_INFO && !capture->kind)
			take_info(capture, record.body);
		has_trace = record.type == PERF_TOOL_AUXTRACE;
	}
	if (!has_trace && file->cut)
		die("%s is cut short before any hardware trace", file->path);
	if (!capture->kind && has_trace)
		die("%s is damaged: it does not say what kind of trace it holds", file->path);
	if (!capture->kind)
		die("%s holds no hardware trace; " HOW_TO_RECORD, file->path);
	if (capture->kind != CAPTURE_PT && capture->kind != CAPTURE_ETM)
		die("%s holds %s, not an Intel PT or CoreSight ETM trace; " HOW_TO_RECORD, file->path,
		    capture->kind == CAPTURE_BTS ? "Intel BTS records" :
		    capture->kind == CAPTURE_SPE ? "Arm SPE samples" : "other hardware data");
	if (!has_trace)
		die("%s holds no hardware trace, as perf took no snapshot or only samples; " HOW_TO_RECORD,
		    file->path);
	/* Its size, offset, reference, index and thread come first. */
	get_bytes(&record.body, 32);
	capture->per_cpu = get_fixed(&record.body, 4) != NO_ID;
	find_event(capture);
	perf_file_rewind(file);
}

struct queue *capture_queue(struct capture *capture, uint32_t id)
{
	struct queue *queue = entry_for(&capture->queues, &id, struct queue);

	if (queue->file)
		return queue;
	queue->file = &capture->file;
	queue->per_cpu = capture->per_cpu;
	queue->pid = NO_ID;
	queue->tid = capture->per_cpu ? NO_ID : id;
	queue->track.system = &capture->system;
	queue->track.stream.sink = &capture->system.sink;
	queue->track.stream.buffer = capture->queues.count - 1;
	queue->track.stream.cpu = capture->per_cpu ? id : capture->queues.count - 1;
	return queue;
}

static void end_piece(struct queue *queue)
{
	if (queue->last_piece.size)
		spool_add(&queue->pieces, &queue->last_piece, sizeof(queue->last_piece));
}

static void take_piece(struct capture *capture, struct perf_record *record)
{
	struct trace_piece piece = { .size = record->data_size, .in_file = record->data_at }, *last;
	struct cursor *body = &record->body;
	uint64_t reference, end;
	struct queue *queue;
	uint32_t tid, cpu;

	get_fixed(body, 8);
	piece.offset = get_fixed(body, 8) % OFFSET_MAX;
	reference = get_fixed(body, 8);
	get_fixed(body, 4);
	tid = get_fixed(body, 4);
	cpu = get_fixed(body, 4);
	if (body->bad || !piece.size)
		return;
	queue = capture_queue(capture, capture->per_cpu ? cpu : tid);
	if (queue->tid == NO_ID && tid)
		queue->tid = tid;
	queue->reference = reference;

	last = &queue->last_piece;
	end = last->offset + last->size;
	/* The offsets of Intel PT's snapshots are only those in the ring. */
	if (capture->kind == CAPTURE_PT && capture->snapshot)
		piece.offset = end + 1;
	else if (piece.offset < end && end - piece.offset < MIN(PIECE_ALIGNMENT, last->size))
		last->size -= end - piece.offset;
	else if (piece.offset < end && !capture->snapshot)
		piece.offset = end;
	end_piece(queue);
	*last = piece;
}

static void take_fragment(struct capture *capture, struct perf_record *record)
{
	uint32_t id = capture->per_cpu ? record->cpu : record->tid;
	struct trace_fragment fragment = {
		.start = get_fixed(&record->body, 8) % OFFSET_MAX,
		.time = MIN(record->time, UINT64_MAX - 1),
		.pid = record->pid,
		.tid = record->tid,
		.cpu = record->cpu,
	};
	uint64_t size = get_fixed(&record->body, 8) % OFFSET_MAX;
	struct queue *queue;

	fragment.flags = get_fixed(&record->body, 8);
	if (record->body.bad || id == NO_ID || (capture->kind == CAPTURE_PT && capture->snapshot))
		return;
	/* A ring's record has the offset of its end. */
	if (fragment.flags & PERF_AUX_FLAG_OVERWRITE)
		fragment.start -= MIN(size, fragment.start);
	fragment.end = fragment.start + size;
	queue = capture_queue(capture, id);
	if (size)
		spool_add(&queue->fragments, &fragment, sizeof(fragment));
	if (fragment.flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION))
		spool_add(&queue->losses, &fragment.end, sizeof(fragment.end));
	if (!capture->snapshot)
		queue->promised = MAX(queue->promised, fragment.end);
}

static void take_build_id(struct capture *capture, uint16_t misc, struct cursor body)
{
	uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct bytes id;
	size_t size;

	get_fixed(&body, 4);
	id = get_bytes(&body, PERF_BUILD_ID_SIZE);
	size = get_fixed(&body, 4) & UINT8_MAX;
	if (misc & MISC_BUILD_ID_SIZE)
		id.size = MIN(id.size, size);
	if (!body.bad && mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER)
		binaries_note_build_id(&capture->system.binaries, get_name(&body), id);
}

static void take_feature(struct capture *capture, uint64_t number, struct cursor data)
{
	while (number == PERF_FEATURE_BUILD_ID && data.at != data.end) {
		uint64_t header = get_fixed(&data, sizeof(header));

		take_build_id(capture, header >> 32,
			      cursor_over(get_bytes(&data, (header >> 48) - sizeof(header))));
	}
	if (number == PERF_FEATURE_CPUID && get_fixed(&data, 4) && !capture->cpuid)
		capture->cpuid = need(strndup((const char *)data.at, data.end - data.at));
}

static void take_scale(struct tick_scale *scale, struct cursor body)
{
	scale->shift = get_fixed(&body, 8) % 64;
	scale->multiplier = get_fixed(&body, 8);
	scale->zero = get_fixed(&body, 8);
	scale->base = get_fixed(&body, 8);
	scale->mask = get_fixed(&body, 8);
	/* The second of two flags says that the counter is short. */
	if (!(get_fixed(&body, 2) >> 8))
		scale->mask = 0;
}

static void take_record(struct capture *capture, struct perf_record *record)
{
	switch (record->type) {
	case PERF_RECORD_LOST:
		get_fixed(&record->body, 8);
		capture->lost_records += get_fixed(&record->body, 8);
		break;
	case PERF_RECORD_AUX:
		take_fragment(capture, record);
		break;
	case PERF_RECORD_ITRACE_START:
		capture->first_time = MIN(capture->first_time ?: UINT64_MAX, record->time);
		break;
	case PERF_RECORD_AUX_OUTPUT_HW_ID:
		entry_for(&capture->labels, &record->cpu, struct source_label)->label =
			get_fixed(&record->body, 8);
		break;
	case PERF_TOOL_AUXTRACE:
		take_piece(capture, record);
		break;
	case PERF_TOOL_TIME_CONV:
		take_scale(&capture->system.sink.scale, record->body);
		break;
	case PERF_TOOL_BUILD_ID:
		take_build_id(capture, record->misc, record->body);
		break;
	case PERF_TOOL_FEATURE: {
		uint64_t number = get_fixed(&record->body, 8);

		take_feature(capture, number, record->body);
		break;
	}
	default:
		sideband_take(capture, record);
		break;
	}
}

void capture_survey(struct capture *capture)
{
	static const unsigned int features[] = { PERF_FEATURE_BUILD_ID, PERF_FEATURE_CPUID };
	struct itrace_table *queues = &capture->queues;
	struct perf_record record;

	while (perf_file_next(&capture->file, &record)) {
		for (size_t i = 0; record.follows_damage && i < queues->count; i++)
			handovers_lose(queues->entries[i]);
		if (capture->per_cpu && record.cpu != NO_ID && record.time)
			handovers_take(capture, &record);
		capture->last_time = MAX(capture->last_time, record.time);
		take_record(capture, &record);
	}
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		struct bytes data = perf_file_feature(&capture->file, features[i]);

		if (data.size)
			take_feature(capture, features[i], cursor_over(data));
		free((void *)data.data);
	}
	for (size_t i = 0; i < queues->count; i++) {
		end_piece(queues->entries[i]);
		handovers_end(queues->entries[i]);
	}
	tasks_sort(&capture->system.tasks);
	mapped_sort(&capture->system.spaces);
}
