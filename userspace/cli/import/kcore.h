/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's code, from the copy that "perf record --kcore" makes. A vmlinux
 * will not do, since the kernel rewrites its own branches as it boots and runs.
 */
#ifndef CLI_IMPORT_KCORE_H
#define CLI_IMPORT_KCORE_H

#include "cli/import/mapped.h"

struct kcore {
	struct binary binary;
	struct vector segments;		/* of struct mapped; empty if there is no copy */
	struct vector pokes;		/* by address */
	struct vector poke_times;	/* of uint64_t, in order */
};

/* The kernel has written @bytes over its code. */
void kcore_add_poke(struct kcore *kcore, struct dated at, uint64_t address, struct bytes bytes);
/* After the last of those. @folder is the recording's, or -1. Embeds the kernel's symbols. */
void kcore_open(struct kcore *kcore, int folder, struct itrace_writer *writer);

struct mapped_answer kcore_find(const struct kcore *kcore, uint64_t address);
/* Brings a copy of the code at @address up to @time. */
void kcore_apply_pokes(const struct kcore *kcore, uint64_t time, uint64_t address, uint8_t *code,
		       size_t size);

static inline bool is_kernel_address(uint64_t address)
{
	return address > INT64_MAX;
}

#endif
