/* SPDX-License-Identifier: GPL-2.0 */
/* What a report's rows can be told apart by. */
#ifndef ANALYSIS_PROFILE_KEYS_H
#define ANALYSIS_PROFILE_KEYS_H

#include "analysis/profile/variables.h"
#include "analysis/query/sites.h"

#define KEYS_MAX	16
#define KEY_NAMES	"sym, function, line, file, object, pid, tid, comm, tag, syscall, " \
			"var:NAME, data, class and mnemonic"
#define UNKNOWN		"[unknown]"
#define INLINED_CALL	"[inlined]"

enum value_kind { VALUE_NAME, VALUE_UNSIGNED, VALUE_SIGNED, VALUE_UNKNOWN };

/* It has no padding and equal names have one address, so it can be compared as bytes. */
struct key_value {
	uint64_t kind;		/* enum value_kind */
	union {
		uint64_t number;
		const char *name;
	};
};

/* One for each key */
struct values {
	struct key_value of[KEYS_MAX];
};

/* What a key's value depends on */
enum key_basis { BY_CODE, BY_THREAD, BY_ACCESS };

#define KEY_NEEDS_SYMBOLS	(1 << 0)
#define KEY_NEEDS_LINES		(1 << 1)
#define KEY_NEEDS_STACKS	(1 << 2)
#define KEY_COUNTS_SYSCALLS	(1 << 3)
#define KEY_IS_MANGLED		(1 << 4)
#define KEY_NAMES_INLINED	(1 << 5)

/* What keys take their values from */
struct situation {
	struct itrace_reader *reader;
	bool mangled;		/* functions go by their linkage names */
	const struct site *site;
	const struct itrace_thread *thread;
	const char *syscall;	/* NULL in user mode */
	struct variable *variables;
	void *names;		/* a tree of all that have been given out */
};

struct key {
	const char *name;
	enum key_basis basis;
	unsigned int traits;
	struct key_value (*value)(struct situation *now, const struct key *key);
	const char *variable;	/* of var:NAME */
};

/* Returns whether @text, which must last, names a key. */
bool key_parse(struct key *key, const char *text);
/* As sym, but inlined functions have none, so that a symbol's inclusive cost is in one row */
extern const struct key key_own_sym;
/* Its name lasts until situation_clear(). */
struct key_value name_value(struct situation *now, const char *name);
void situation_clear(struct situation *now);
/* An order for people, which holds between two traces too */
int values_compare(const struct values *a, const struct values *b);

#endif
