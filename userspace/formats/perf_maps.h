/* SPDX-License-Identifier: GPL-2.0 */
/* Telling perf, once, where code lies: a trace repeats its maps. */
#ifndef FORMATS_PERF_MAPS_H
#define FORMATS_PERF_MAPS_H

#include "formats/perf_data.h"

struct perf_maps {
	bool kallsyms;			/* perf is to name the kernel's functions */
	struct itrace_table processes;
	struct itrace_table kernel;	/* the symbols or objects that were told */
};

/* Whether perf has @map for the process. If not, samples that are held must be written first. */
bool perf_maps_has(const struct perf_maps *maps, uint32_t pid, const struct itrace_map *map);
int perf_maps_add(struct perf_maps *maps, const struct perf_data *data, uint32_t pid,
		  const struct itrace_map *map);
/* The other segments of the object that holds @insn, so that perf can name its variables */
void perf_maps_add_data(const struct perf_data *data, struct itrace_reader *reader, uint32_t pid,
			const struct itrace_insn *insn);
int perf_maps_add_kernel(struct perf_maps *maps, const struct perf_data *data,
			 struct itrace_reader *reader, const struct itrace_insn *insn);
void perf_maps_forget(struct perf_maps *maps, uint32_t pid);
void perf_maps_release(struct perf_maps *maps);

#endif
