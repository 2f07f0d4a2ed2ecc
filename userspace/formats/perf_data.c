// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "formats/perf_data.h"

#define PERF_MAGIC		0x32454c4946524550	/* "PERFILE2" on a little-endian machine */
#define PERF_RECORD_HEADER_ATTR	64
#define PERF_RECORD_HEADER_FEATURE 80
#define HEADER_NRCPUS		7
#define PERF_BUILD_ID_MAX	20
#define ATTR_SIZE		PERF_ATTR_SIZE_VER3
#define NAME_SIZE		256

struct section {
	uint64_t offset;
	uint64_t size;
};

/* A file's header, and its table of one event */
struct file_start {
	uint64_t magic;
	uint64_t header_size;
	uint64_t event_size;
	struct section events;
	struct section records;
	struct section unused;
	uint64_t features[4];
	struct {
		uint8_t attr[ATTR_SIZE];
		struct section ids;
	} event;
};

/* perf warns unless it is told of some. Samples name no CPU, so one is enough. */
static const struct cpu_counts {
	uint32_t available, online;
} cpu_counts = { 1, 1 };

/* Adds the header, and pads @name, which may be NULL, to a whole word. */
static void put_record(FILE *out, uint32_t type, uint16_t misc, const void *fields, size_t size,
		       const char *name)
{
	static const char zeroes[sizeof(uint64_t)];
	size_t length = name ? strnlen(name, PATH_MAX - 1) : 0;
	size_t padding = name ? sizeof(zeroes) - length % sizeof(zeroes) : 0;
	struct perf_event_header header = { type, misc, sizeof(header) + size + length + padding };

	fwrite_unlocked(&header, sizeof(header), 1, out);
	fwrite_unlocked(fields, size, 1, out);
	if (name) {
		fwrite_unlocked(name, 1, length, out);
		fwrite_unlocked(zeroes, 1, padding, out);
	}
}

/* perf shows names as they are, so they are escaped for it. */
static void put_named(FILE *out, uint32_t type, const void *fields, size_t size, const char *name)
{
	char text[NAME_SIZE] = "";
	FILE *stream = fmemopen(text, sizeof(text) - 1, "w");

	if (stream) {
		itrace_print_name(stream, name, NULL);
		fclose(stream);
	}
	put_record(out, type, 0, fields, size, text);
}

static struct perf_event_attr event_of(const struct perf_data *data)
{
	bool accesses = data->sample_type & PERF_SAMPLE_DATA_SRC;

	return (struct perf_event_attr){
		.type = PERF_TYPE_HARDWARE,
		.size = ATTR_SIZE,
		.config = accesses ? PERF_COUNT_HW_CACHE_REFERENCES :
			  data->cycles ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_HW_INSTRUCTIONS,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD |
			       data->sample_type,
		/* Without this, perf adds modifiers to the event's name. */
		.exclude_guest = 1,
	};
}

static void put_file_start(const struct perf_data *data, uint64_t records_end)
{
	struct perf_event_attr attr = event_of(data);
	struct file_start start = {
		.magic = PERF_MAGIC,
		.header_size = offsetof(struct file_start, event),
		.event_size = sizeof(start.event),
		.events = { offsetof(struct file_start, event), sizeof(start.event) },
		.records = { sizeof(start), records_end - sizeof(start) },
		.features = { 1 << HEADER_NRCPUS },
	};

	memcpy(start.event.attr, &attr, ATTR_SIZE);
	fwrite(&start, sizeof(start), 1, data->out);
}

void perf_data_begin(struct perf_data *data)
{
	uint64_t pipe_start[2] = { PERF_MAGIC, sizeof(pipe_start) };
	struct perf_event_attr attr = event_of(data);
	struct {
		uint64_t id;
		struct cpu_counts counts;
	} feature = { HEADER_NRCPUS, cpu_counts };

	data->is_file = ftello(data->out) == 0;
	if (data->is_file) {
		put_file_start(data, sizeof(struct file_start));
	} else {
		fwrite(pipe_start, sizeof(pipe_start), 1, data->out);
		put_record(data->out, PERF_RECORD_HEADER_ATTR, 0, &attr, ATTR_SIZE, NULL);
		put_record(data->out, PERF_RECORD_HEADER_FEATURE, 0, &feature, sizeof(feature), NULL);
	}
	/* perf blames kptr_restrict unless the kernel has a map, so it gets a byte for a start. */
	perf_data_kernel_map(data, UINT64_MAX - 1, 1);
}

int perf_data_end(const struct perf_data *data)
{
	struct section feature = { .size = sizeof(cpu_counts) };
	off_t size;

	if (!data->is_file)
		return 0;
	size = ftello(data->out);
	if (size < 0)
		return -errno;
	/* The table of features follows the records. */
	feature.offset = size + sizeof(feature);
	fwrite(&feature, sizeof(feature), 1, data->out);
	fwrite(&cpu_counts, sizeof(cpu_counts), 1, data->out);
	if (fseeko(data->out, 0, SEEK_SET))
		return -errno;
	put_file_start(data, size);
	return 0;
}

static uint64_t *put_chain(uint64_t *at, const struct perf_sample *sample)
{
	uint64_t *count = at++;
	bool kernel = sample->kernel;

	*at++ = kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
	*at++ = sample->ip;
	for (const struct itrace_path *path = sample->path; path; path = path->caller) {
		if (!path->site_ip)
			continue;
		/* The kernel has the upper half of the addresses. */
		if (kernel && path->site_ip <= INT64_MAX) {
			kernel = false;
			*at++ = PERF_CONTEXT_USER;
		}
		*at++ = path->site_ip;
	}
	*count = at - count - 1;
	return at;
}

void perf_data_sample(const struct perf_data *data, const struct perf_sample *sample)
{
	uint64_t words[ITRACE_STACK_MAX + 16], *at = words;

	*at++ = sample->ip;
	memcpy(at++, (uint32_t[]){ sample->pid, sample->tid }, sizeof(*at));
	if (data->sample_type & PERF_SAMPLE_TIME)
		*at++ = sample->time;
	if (data->sample_type & PERF_SAMPLE_ADDR)
		*at++ = sample->address;
	*at++ = sample->count;
	if (data->sample_type & PERF_SAMPLE_CALLCHAIN)
		at = put_chain(at, sample);
	/* "perf report --mem-mode" adds up weights in place of periods. */
	if (data->sample_type & PERF_SAMPLE_WEIGHT)
		*at++ = sample->count;
	if (data->sample_type & PERF_SAMPLE_DATA_SRC)
		*at++ = (sample->store ? PERF_MEM_S(OP, STORE) : PERF_MEM_S(OP, LOAD)) |
			PERF_MEM_S(LVL, NA) | PERF_MEM_S(SNOOP, NA) | PERF_MEM_S(LOCK, NA) |
			PERF_MEM_S(TLB, NA);
	put_record(data->out, PERF_RECORD_SAMPLE,
		   sample->kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, words,
		   (at - words) * sizeof(*at), NULL);
}

void perf_data_comm(const struct perf_data *data, uint32_t pid, uint32_t tid, const char *name)
{
	uint32_t ids[] = { pid, tid };

	put_named(data->out, PERF_RECORD_COMM, ids, sizeof(ids), name);
}

void perf_data_fork(const struct perf_data *data, const struct itrace_event *event)
{
	struct {
		uint32_t pid, parent_pid, tid, parent_tid;
		uint64_t time;
	} fields = { event->pid, event->start.parent_pid, event->tid, event->start.parent_tid, 0 };

	put_record(data->out, PERF_RECORD_FORK, 0, &fields, sizeof(fields), NULL);
}

struct map_fields {
	uint32_t pid, tid;
	uint64_t start, length, offset;
};

void perf_data_map(const struct perf_data *data, uint32_t pid, const struct itrace_map *map,
		   bool executable)
{
	uint16_t misc = PERF_RECORD_MISC_USER | (executable ? 0 : PERF_RECORD_MISC_MMAP_DATA);
	const struct itrace_object *object = map->object;
	struct {
		struct map_fields map;
		uint8_t build_id_size, reserved[3], build_id[PERF_BUILD_ID_MAX];
		uint32_t protection, flags;
	} fields = {
		.map = { pid, pid, map->start, map->length, map->file_offset },
		.protection = PROT_READ | (executable ? PROT_EXEC : 0),
		.flags = MAP_PRIVATE,
	};

	/* With the build id, perf does not take names from a file that has changed. */
	if (object && object->build_id_size && object->build_id_size <= PERF_BUILD_ID_MAX) {
		misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		fields.build_id_size = object->build_id_size;
		memcpy(fields.build_id, object->build_id, object->build_id_size);
	}
	put_record(data->out, PERF_RECORD_MMAP2, misc, &fields, sizeof(fields),
		   object ? object->path : "//anon");
}

void perf_data_kernel_symbol(const struct perf_data *data, const struct itrace_symbol *symbol)
{
	struct {
		uint64_t address;
		uint32_t length;
		uint16_t type, flags;
	} fields = { symbol->address, symbol->length, PERF_RECORD_KSYMBOL_TYPE_UNKNOWN, 0 };

	put_named(data->out, PERF_RECORD_KSYMBOL, &fields, sizeof(fields), symbol->name);
}

void perf_data_kernel_map(const struct perf_data *data, uint64_t start, uint64_t length)
{
	/* perf compares the offset with its own _text, to undo the kernel's random placement. */
	struct map_fields fields = { -1, 0, start, length, start };

	put_record(data->out, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, &fields, sizeof(fields),
		   "[kernel.kallsyms]_text");
}
