/* SPDX-License-Identifier: GPL-2.0 */
/* The records of perf.data. As with perf record, a file and a pipe get different headers. */
#ifndef FORMATS_PERF_DATA_H
#define FORMATS_PERF_DATA_H

#include <linux/perf_event.h>

#include <itrace/itrace.h>

struct perf_data {
	FILE *out;
	uint64_t sample_type;	/* the PERF_SAMPLE_* fields besides IP, TID and PERIOD */
	bool cycles;		/* are counted, and not instructions or accesses */
	bool is_file;
};

struct perf_sample {
	uint64_t ip;
	uint32_t pid;
	uint32_t tid;
	uint64_t time;
	uint64_t count;
	bool kernel;
	bool store;
	uint64_t address;
	const struct itrace_path *path;		/* with sites */
};

void perf_data_begin(struct perf_data *data);
int perf_data_end(const struct perf_data *data);
void perf_data_sample(const struct perf_data *data, const struct perf_sample *sample);
void perf_data_comm(const struct perf_data *data, uint32_t pid, uint32_t tid, const char *name);
/* Of a START event. The child gets a copy of its parent's maps. */
void perf_data_fork(const struct perf_data *data, const struct itrace_event *event);
void perf_data_map(const struct perf_data *data, uint32_t pid, const struct itrace_map *map,
		   bool executable);
/* Names a kernel function, for a perf that has no other source of names. */
void perf_data_kernel_symbol(const struct perf_data *data, const struct itrace_symbol *symbol);
/* Or else tells perf where the kernel's code lies, so that it looks up the names itself. */
void perf_data_kernel_map(const struct perf_data *data, uint64_t start, uint64_t length);

#endif
