/* SPDX-License-Identifier: LGPL-2.1 */
/* Turns the files in which JIT compilers name their code into the parts of a JIT_LOG section. */
#ifndef LIB_SYMBOLS_JIT_FILE_H
#define LIB_SYMBOLS_JIT_FILE_H

#include "lib/file/stream.h"

#define JIT_PATH_MAX	sizeof("/tmp/perf-4294967295.map")
#define ANY_USER	((uid_t)-1)

/* Whose files are wanted */
struct jit_owner {
	uint32_t pid;		/* in its innermost pid namespace */
	uid_t user;		/* the files must be this user's or root's */
	int root;		/* a descriptor, or OWN_ROOT */
	char *dump;		/* a jitdump file that it has mapped, or NULL */
	char *folder;		/* its working directory, or NULL */
	time_t started;		/* or 0 if unknown */
};

/* A name for some code, from some time on */
struct jit_load {
	uint64_t time;
	uint64_t address;
	uint64_t length;
	struct bytes name;
	struct bytes code;	/* empty if unknown */
};

/* One file while it is parsed */
struct jit_draft {
	uint32_t pid;
	bool is_shared;		/* it is named after another process, which forked this one */
	bool in_cycles;		/* the times are those of the time stamp counter */
	struct vector loads;	/* encoded */
};

/* Anonymous memory, or a file that is only there to be mapped twice */
bool identity_may_be_jit(const struct identity *identity);
/* Returns @path. */
char *perf_map_path(char path[JIT_PATH_MAX], uint32_t pid);
/* The pid in the name of a jitdump file, or 0 for other files */
uint32_t jitdump_pid(const char *path);

/* Appends a part to the bytes @out for each file that exists. Fails only without memory. */
int jit_encode_files(struct vector *out, const struct jit_owner *owner);

/* For the parsers, which keep what they have understood even when they fail */
int jit_draft_add(struct jit_draft *draft, const struct jit_load *load);
int perf_map_parse(struct jit_draft *draft, struct bytes file);
int jitdump_parse(struct jit_draft *draft, struct bytes file);

#endif
