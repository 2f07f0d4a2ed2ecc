/* SPDX-License-Identifier: GPL-2.0 */
/* An ELF file with nothing but the names of an object's functions, which the trace holds. */
#ifndef CLI_DEBUG_STAND_IN_H
#define CLI_DEBUG_STAND_IN_H

#include <itrace/itrace.h>

/* Writes it to the private folder as @name, and returns its path, to be freed. */
char *write_stand_in(struct itrace_reader *reader, const struct itrace_object *object,
		     const char *name);

#endif
