/* SPDX-License-Identifier: GPL-2.0 */
/* Adds up a trace's costs in rows, one for each combination of some keys' values. */
#ifndef ANALYSIS_TALLY_H
#define ANALYSIS_TALLY_H

#include <itrace/itrace.h>

#include "variables.h"

#define TALLY_KEYS_MAX	8
#define VARIABLE_KEY	"var:"

enum value_kind { VALUE_NAME, VALUE_UNSIGNED, VALUE_SIGNED, VALUE_UNKNOWN };

struct key_value {
	enum value_kind kind;
	union {
		uint64_t number;
		const char *name;	/* lasts as long as the reader and the tally */
	};
};

struct tally;

struct key {
	const char *name;
	const char *variable;	/* of var:NAME */
	bool counts_calls;	/* its rows are system calls */
	struct key_value (*value)(struct tally *tally, const struct key *key,
				  const struct itrace_event *event);
};

/* Returns whether @text, which must last, names a key. */
bool key_parse(struct key *key, const char *text);

struct row {
	struct key_value values[TALLY_KEYS_MAX];
	uint64_t instructions;	/* in user and kernel mode */
	uint64_t kernel_instructions;
	uint64_t loads;
	uint64_t stores;
	uint64_t calls;
};

/* The reader needs ITRACE_READ_EVERY_INSN. Returns NULL if out of memory. */
struct tally *tally_create(struct itrace_reader *reader, const struct key *keys, size_t count);
void tally_destroy(struct tally *tally);
/* Returns false if out of memory. */
bool tally_add(struct tally *tally, const struct itrace_event *event);
/* The variables that the trace has mentioned, if a key is one of them. */
struct variable *tally_variables(const struct tally *tally);
/* After the last event: the rows, with the most instructions first. */
struct row *const *tally_finish(struct tally *tally, size_t *count);

#endif
