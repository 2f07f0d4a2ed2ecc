/* SPDX-License-Identifier: GPL-2.0 */
/* The container of a perf.data: its header, its events' attributes, its features and records. */
#ifndef CLI_IMPORT_PERF_FILE_H
#define CLI_IMPORT_PERF_FILE_H

#include <linux/perf_event.h>
#include <sys/stat.h>
#include <zstd.h>

#include "lib/file/stream.h"

/* For a process, thread or CPU that a record does not name */
#define NO_ID	UINT32_MAX

/* The records that perf adds to the kernel's */
enum {
	PERF_TOOL_ATTR = 64,
	PERF_TOOL_TRACING_DATA = 66,
	PERF_TOOL_BUILD_ID = 67,
	PERF_TOOL_AUXTRACE_INFO = 70,
	PERF_TOOL_AUXTRACE = 71,
	PERF_TOOL_TIME_CONV = 79,
	PERF_TOOL_FEATURE = 80,
	PERF_TOOL_COMPRESSED = 81,
	PERF_TOOL_COMPRESSED2 = 83,
	PERF_TOOL_TYPES = 128,
};

enum { PERF_FEATURE_BUILD_ID = 2, PERF_FEATURE_CPUID = 9 };

struct perf_record {
	uint32_t type;
	uint16_t misc;
	struct cursor body;	/* lasts until the next record */
	bool follows_damage;
	/* Of the trace that comes after an AUXTRACE, as far as the file has it */
	uint64_t data_at;
	uint64_t data_size;
	/* Where and when the kernel wrote it */
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu;
	uint64_t time;		/* if the file is not timed, the record's number */
};

struct perf_file {
	const char *path;
	int fd;
	int folder;		/* if perf made a folder of it, and else -1 */
	struct stat status;
	struct vector events;	/* of struct perf_event_attr */
	bool timed;		/* all of the kernel's records have a time */
	bool cut;
	uint64_t damages;

	/* The rest is the file's own. */
	struct itrace_table event_ids;
	bool mixed_trailers;
	uint64_t features;	/* a bit for each of the first 64 */
	uint64_t events_end;	/* of the last ATTR record that was taken in */
	uint64_t start;		/* of the records, like the next two */
	uint64_t end;
	uint64_t position;
	uint64_t number;
	uint8_t *buffer;
	uint64_t buffer_start;
	size_t buffer_size;
	ZSTD_DCtx *zstd;
	ZSTD_inBuffer packed;
	ZSTD_outBuffer unpacked;
	size_t unpacked_taken;
};

/* These die if the file cannot be read or is no perf.data. Damage is passed over and counted. */
void perf_file_open(struct perf_file *file, const char *path);
void perf_file_read(const struct perf_file *file, void *data, size_t size, uint64_t offset);
/* Returns false after the last. */
bool perf_file_next(struct perf_file *file, struct perf_record *record);
void perf_file_rewind(struct perf_file *file);
/* What the caller frees; empty if the file has no such feature after its records. */
struct bytes perf_file_feature(struct perf_file *file, unsigned int number);

/* Up to the first NUL, or else all that is left */
static inline struct bytes get_name(struct cursor *cursor)
{
	return get_bytes(cursor, strnlen((const char *)cursor->at, cursor->end - cursor->at));
}

#endif
