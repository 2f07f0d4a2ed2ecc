/* SPDX-License-Identifier: GPL-2.0 */
/* What a report's rows can be told apart by. */
#ifndef ANALYSIS_PROFILE_KEYS_H
#define ANALYSIS_PROFILE_KEYS_H

#include "analysis/profile/key_value.h"
#include "analysis/profile/variables.h"
#include "analysis/query/sites.h"

#define KEY_NAMES	"sym, function, line, file, object, pid, tid, comm, tag, window, syscall, " \
			"var:NAME, local:NAME, reg:NAME, data, alloc, class and mnemonic"
#define UNKNOWN		"[unknown]"
#define INLINED_CALL	"[inlined]"
#define NO_DATA		"[none]"

/* What a key's value depends on */
enum key_basis { BY_CODE, BY_THREAD, BY_ACCESS };

#define KEY_NEEDS_SYMBOLS	(1 << 0)
#define KEY_NEEDS_LINES		(1 << 1)
#define KEY_NEEDS_STACKS	(1 << 2)
#define KEY_COUNTS_SYSCALLS	(1 << 3)
#define KEY_IS_MANGLED		(1 << 4)
#define KEY_NAMES_INLINED	(1 << 5)
#define KEY_NEEDS_WINDOWS	(1 << 6)
#define KEY_NEEDS_HEAP		(1 << 7)
#define KEY_NEEDS_SPACES	(1 << 8)

/* What keys take their values from */
struct situation {
	struct itrace_reader *reader;
	bool mangled;		/* functions go by their linkage names */
	const struct site *site;
	const struct itrace_thread *thread;
	const char *syscall;	/* NULL in user mode */
	struct variable *variables;
	const struct values *probed;	/* of the keys that have a probe */
	const char *data;	/* what is accessed, and where that was allocated */
	const char *allocation;
	struct names names;
};

struct key {
	const char *name;
	enum key_basis basis;
	unsigned int traits;
	struct key_value (*value)(struct situation *now, const struct key *key);
	const struct probe_type *probe;		/* NULL unless it takes a NAME */
	const char *argument;
	size_t index;		/* among a report's keys */
};

/* Returns whether @text, which must last, names a key. */
bool key_parse(struct key *key, const char *text);
/* As sym, but inlined functions have none, so that a symbol's inclusive cost is in one row */
extern const struct key key_own_sym;
void situation_clear(struct situation *now);

#endif
