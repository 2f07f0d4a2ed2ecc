/* SPDX-License-Identifier: LGPL-2.1 */
/* Names for kernel code. The reading machine's own kernel is never consulted. */
#ifndef LIB_SYMBOLS_KERNEL_H
#define LIB_SYMBOLS_KERNEL_H

#include "lib/symbols/object.h"

struct kernel {
	struct objects *objects;
	struct vector snapshots;	/* in order of time */
	const struct owner *core;
	const struct owner *data;
	struct bytes build_id;		/* empty if it is unknown */
	struct snapshot *listed;	/* from a copy of /proc/kallsyms, or NULL */
	const char *problem;		/* why there are no names; cleared once it is told */
};

/* From the trace, and from the file @kallsyms if that is not NULL. */
int kernel_init(struct kernel *kernel, struct objects *objects, const char *kallsyms);
/* Whether there is such a file, and the trace has no symbols to tell its boot by */
bool kernel_needs_calls(const struct kernel *kernel);
/* Drops that file unless the kernel's calls to @targets went to its functions. */
void kernel_judge_by_calls(struct kernel *kernel, const struct itrace_table *targets,
			   const char *kallsyms);
void kernel_destroy(struct kernel *kernel);
/* The core kernel's variables; empty if there are none. */
const struct symtab *kernel_data(const struct kernel *kernel);
/* The functions of the core kernel, or NULL if they are unknown */
const struct symtab *kernel_core(const struct kernel *kernel);
/* Returns whether the answer holds at any other time too. */
bool kernel_locate(struct kernel *kernel, uint64_t ip, uint64_t time,
		   struct itrace_location *location);

#endif
