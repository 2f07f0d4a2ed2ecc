/* SPDX-License-Identifier: GPL-2.0 */
/* Adds up a trace's costs in rows, one for each combination of some keys' values. */
#ifndef ANALYSIS_TALLY_H
#define ANALYSIS_TALLY_H

#include <itrace/itrace.h>

#define TALLY_KEYS_MAX	8

/* A name lasts as long as the reader. */
struct key_value {
	const char *name;	/* NULL for a number */
	uint64_t number;
};

struct tally;

struct key {
	const char *name;
	bool counts_calls;	/* its rows are system calls */
	struct key_value (*value)(struct tally *tally, const struct itrace_event *event);
};

/* Ends with a key that has no name. */
extern const struct key tally_keys[];

struct row {
	struct key_value values[TALLY_KEYS_MAX];
	uint64_t instructions;	/* in user and kernel mode */
	uint64_t kernel_instructions;
	uint64_t loads;
	uint64_t stores;
	uint64_t calls;
};

/* The reader needs ITRACE_READ_EVERY_INSN. Returns NULL if out of memory. */
struct tally *tally_create(struct itrace_reader *reader, const struct key *const *keys,
			   size_t count);
void tally_destroy(struct tally *tally);
/* Returns false if out of memory. */
bool tally_add(struct tally *tally, const struct itrace_event *event);
/* After the last event: the rows, with the most instructions first. */
struct row *const *tally_finish(struct tally *tally, size_t *count);

#endif
