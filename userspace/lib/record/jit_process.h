/* SPDX-License-Identifier: LGPL-2.1 */
/* What it takes to find the files that name a process's generated code, once it has gone. */
#ifndef LIB_RECORD_JIT_PROCESS_H
#define LIB_RECORD_JIT_PROCESS_H

#include "lib/symbols/jit_file.h"

struct jit_process {
	uint32_t pid;
	uint32_t parent;	/* of which /proc has shown it to be a copy, or 0 */
	unsigned long sightings;
	unsigned long glances;
	struct jit_owner owner;
};

/* As the stream tells of it */
struct birth {
	uint32_t pid;
	uint32_t parent;
};

/* The tables are by pid. NULL if out of memory. */
struct jit_process *jit_process_get(struct itrace_table *processes, uint32_t pid);
/* Notes where its files would be, as it may be gone before it is seen to need them. */
void jit_process_glance(struct jit_process *process);
/* It has run code that may be generated. At the first sighting its root must have been set. */
void jit_process_seen(struct itrace_table *processes, struct jit_process *process);
/* Counts their ancestors as seen too, since those may have named the code. */
void jit_processes_add_ancestors(struct itrace_table *processes, const struct itrace_table *births);
/* Puts the contents of a JIT_LOG section in @out, or nothing if there is nothing to tell. */
void jit_process_encode(struct jit_process *process, struct vector *out);
void jit_processes_clear(struct itrace_table *processes);

#endif
