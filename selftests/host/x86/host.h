/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests and the fuzz target share. */
#ifndef HOST_H
#define HOST_H

#include "arch/x86/interp/interp.h"
#include "arch/x86/mem.h"

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

/* Fills in boot_cpu_data. */
void detect_processor(void);

/* The block is valid until the next call. */
const struct itrace_block *make_block(const u8 *code, unsigned int size, u64 ip,
				      unsigned int options);

/* A batch of one block. */
unsigned int run_block(struct x86_cpu *cpu, const struct itrace_block *block);

/* Whether the block's instruction @index, whose first site is @site, made just @accesses. */
bool sites_match(const struct x86_cpu *cpu, const struct itrace_block *block, unsigned int index,
		 unsigned int site, const struct itrace_accesses *accesses);

#endif /* HOST_H */
