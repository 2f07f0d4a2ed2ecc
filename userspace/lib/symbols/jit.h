/* SPDX-License-Identifier: LGPL-2.1 */
/* The names that JIT compilers give their code in /tmp/perf-PID.map. */
#ifndef LIB_SYMBOLS_JIT_H
#define LIB_SYMBOLS_JIT_H

#include "lib/file/stream.h"

#define JIT_PATH_MAX	sizeof("/tmp/perf-4294967295.map")
#define ANY_USER	((uid_t)-1)

/* Anonymous memory, or a file that is only there to be mapped twice */
bool identity_may_be_jit(const struct identity *identity);
/* Returns @path. */
char *jit_path(char path[JIT_PATH_MAX], uint32_t pid);
/*
 * Appends a table (see symtab.h) to the bytes @out, or nothing if the process has
 * no such file under @root. The file must be @user's or root's.
 */
int jit_symbols(struct vector *out, int root, uint32_t pid, uid_t user);

#endif
