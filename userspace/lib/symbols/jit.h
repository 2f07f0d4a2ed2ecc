/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * The names of generated code as a trace goes on. An address can get a new name, so the
 * functions that return bool say whether an answer of jits_find() has ceased to be true.
 */
#ifndef LIB_SYMBOLS_JIT_H
#define LIB_SYMBOLS_JIT_H

#include "lib/file/input.h"

struct jit;		/* a process */

/* By both clocks that a jitdump file can have. The present is no earlier. */
struct jit_moment {
	uint64_t time;
	uint64_t tsc;
};

struct jits {
	struct input *input;
	struct table by_pid;
	struct jit_moment now;
	bool any_loaded;
	uint64_t rewinds;
};

int jits_init(struct jits *jits, struct input *input);
void jits_destroy(struct jits *jits);
/* NULL if out of memory */
struct jit *jits_get(struct jits *jits, uint32_t pid);

/* Process @pid has come as far as @now. */
bool jits_advance(struct jits *jits, uint32_t pid, struct jit_moment now);
/* Every process starts again, and will be advanced to wherever it is next seen. */
bool jits_rewind(struct jits *jits);
/* Process @pid is a new copy of @parent, or with 0 has exec'd. */
bool jits_set_parent(struct jits *jits, uint32_t pid, uint32_t parent);
/* @code is about to run at @address, which tells more closely than the time what is loaded. */
bool jits_observe(struct jits *jits, struct jit *jit, uint64_t address, struct bytes code);

/* The symbol at @address now, or NULL. Sets @path to that of the file that names it. */
const struct itrace_symbol *jits_find(struct jits *jits, struct jit *jit, uint64_t address,
				      struct bytes *path);

#endif
