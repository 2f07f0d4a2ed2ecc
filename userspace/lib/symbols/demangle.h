/* SPDX-License-Identifier: LGPL-2.1 */
#ifndef LIB_SYMBOLS_DEMANGLE_H
#define LIB_SYMBOLS_DEMANGLE_H

#include "lib/base/util.h"

/*
 * A C++, Rust or D name as in the source, to be freed. A suffix such as "@plt" is kept.
 * NULL if it is not mangled, or would take too much room or time.
 */
char *demangle(const char *name, bool parameters);
/* With parameters, or else @name itself. The text is kept in @demangled. */
const char *demangle_cached(struct table *demangled, const char *name);
void demangled_destroy(struct table *demangled);
/* Ends a demangled name before its parameters, if it has any. */
void cut_parameters(char *name);

static inline bool looks_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R' || name[1] == 'D');
}

#endif
