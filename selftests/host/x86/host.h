/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests, the fuzz target and the native benchmark share. */
#ifndef HOST_H
#define HOST_H

#include <string.h>

#include "arch/x86/interp/interp.h"
#include "cpu.h"

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

#define MXCSR_DEFAULT		0x1f80

/* The interpreter's memory: one window, which may all be executed. */
struct host_memory {
	u8 *bytes;
	u64 start, size;
	u64 read_only;		/* bytes at the start */
};

struct host_machine {
	struct x86_cpu cpu;
	struct host_memory memory;
	u32 mxcsr;
	struct itrace_journal journal;
};

extern struct itrace_cache host_cache;

/* @machine is all zeros, or has been used before. */
void machine_start(struct host_machine *machine, const struct x86_regs *regs,
		   const struct host_memory *memory);

/* Adds a block to host_cache. A chain can lead to it only if @code is @in_place in the memory. */
struct itrace_block *add_block(const u8 *code, unsigned int size, u64 ip, unsigned int options,
			       bool in_place);

/* The block is valid until the next call. */
static inline struct itrace_block *make_block(const u8 *code, unsigned int size, u64 ip,
					      unsigned int options)
{
	return add_block(code, size, ip, options, false);
}

/* Runs a chain on the terms in the machine's journal. Returns how many instructions completed. */
unsigned int run_chain(struct host_machine *machine, struct itrace_block *block);
/* Runs one block, once. */
unsigned int run_block(struct host_machine *machine, struct itrace_block *block);

/*
 * Whether the block's instruction @index made just @accesses, with their values if
 * @values. Its notes are at *@data, which is moved past those of the accesses.
 */
bool sites_match(const struct itrace_block *block, unsigned int index, const u64 **data,
		 const struct itrace_accesses *accesses, bool values);

/* The result site of the block's instruction @index, or NULL. */
const struct itrace_site *result_site(const struct itrace_block *block, unsigned int index);
/* Whether the two words at @data are what the format asks of @site, given the registers @after. */
bool result_matches(const struct itrace_site *site, const u64 *data, const struct x86_regs *after);

#endif /* HOST_H */
