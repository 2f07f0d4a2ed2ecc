/* SPDX-License-Identifier: GPL-2.0 */
/* One record for each instruction of the code that ran, wherever it was loaded. */
#ifndef ANALYSIS_QUERY_SITES_H
#define ANALYSIS_QUERY_SITES_H

#include "analysis/query/costs.h"
#include "support/need.h"

struct site {
	struct site_key {
		const struct itrace_object *object;
		const struct itrace_symbol *symbol;
		uint64_t address;	/* as linked, else in the file, else as it ran */
		uint8_t bytes[16];
	} key;
	size_t index;		/* counts from 0 in order of appearance */
	const struct itrace_insn *insn;
	/* The one that it first ran in, not an inlined one; NULL unless stacks are read */
	const struct itrace_function *function;

	/* Only with the sites' @inlining */
	struct site *outer;	/* stands for the inlined call that holds it, or is NULL */
	const struct itrace_inlined *call;	/* if it stands for one, and is no instruction */
	bool is_entry;		/* of an inlined call */

	/* The tally's: the keys' values that depend on the code, and the latest row */
	const struct values *group;
	const struct values *context;
	struct row *row;
	struct costs costs;
};

/* All zeroes but for @reader is an empty one. */
struct sites {
	struct itrace_reader *reader;
	bool inlining;
	struct itrace_table all;
	struct itrace_table calls;
	struct itrace_array by_block;	/* of struct site ** */
};

/* The frame that @frame is inlined in, or else @frame, which may be NULL */
static inline const struct itrace_frame *host_of(const struct itrace_frame *frame)
{
	while (frame && frame->inlined)
		frame = frame->caller;
	return frame;
}

/* @insn must last, as those of itrace_block_at() and of frames do. */
struct site *site_of(struct sites *sites, const struct itrace_insn *insn,
		     const struct itrace_function *function);
/* One for each instruction of the current BLOCK event */
struct site *const *sites_of_block(struct sites *sites, const struct itrace_block *block);
/* All of them by object and address, to free */
struct site **sites_in_order(const struct sites *sites);
void sites_clear(struct sites *sites);

static inline bool site_follows(const struct site *site, const struct site *before)
{
	return site->key.object == before->key.object &&
	       site->key.address == before->key.address + before->insn->length;
}

/* Texts to free: the instruction with any target as linked, and such as "main+0x1c". */
char *site_disassembly(struct sites *sites, const struct site *site);
char *insn_place(struct itrace_reader *reader, const struct itrace_insn *insn);

#endif
