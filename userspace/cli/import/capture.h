/* SPDX-License-Identifier: GPL-2.0 */
/* All that a perf.data says about its hardware trace, gathered before that is decoded. */
#ifndef CLI_IMPORT_CAPTURE_H
#define CLI_IMPORT_CAPTURE_H

#include "cli/import/queue.h"

/* perf's numbers for the kinds of trace */
enum capture_kind { CAPTURE_NONE, CAPTURE_PT, CAPTURE_BTS, CAPTURE_ETM, CAPTURE_SPE };

/* How a CoreSight source's bytes are labelled, which newer kernels tell */
struct source_label {
	uint32_t cpu;
	uint64_t label;
};

struct capture {
	struct perf_file file;
	uint32_t kind;
	struct vector info;		/* of uint64_t: the AUXTRACE_INFO record's words */
	struct perf_event_attr event;	/* the trace's */
	char *cpuid;			/* or NULL */
	bool per_cpu;
	bool snapshot;
	bool has_switches;
	bool cpu_wide_switches;		/* and not only those of the traced threads */
	uint64_t first_time;		/* when tracing began, or 0 */
	uint64_t last_time;		/* of any record */
	uint64_t lost_records;
	struct itrace_table queues;
	struct itrace_table labels;	/* of struct source_label */
	struct traced_system system;
};

/* What decodes one kind of trace */
struct trace_decoder {
	uint16_t machine;
	/* Dies if it cannot do this capture. Sets the system's clocks and flags, and may add queues. */
	void (*prepare)(struct capture *capture);
	/* Goes on until the queue waits or is finished. */
	void (*decode)(struct capture *capture, struct queue *queue);
};

extern const struct trace_decoder pt_decoder, etm_decoder;

/* Reads as far as it takes to know the kind. Dies if there is no trace, or one of another kind. */
void capture_open(struct capture *capture, const char *path);
/* Reads all of the records. */
void capture_survey(struct capture *capture);
struct queue *capture_queue(struct capture *capture, uint32_t id);

/* 0 past the last */
static inline uint64_t capture_info(const struct capture *capture, size_t index)
{
	return index < capture->info.count ? ((uint64_t *)capture->info.items)[index] : 0;
}

#endif
