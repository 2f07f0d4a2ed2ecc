/* SPDX-License-Identifier: GPL-2.0 */
/* Names a function that DWARF declares as its symbol would be named, if it had one. */
#ifndef RESOLVE_DECLARED_H
#define RESOLVE_DECLARED_H

#include "resolve/symbols.h"

/* The source file of a DW_TAG_subprogram, or NULL */
const char *declared_file(Dwarf_Die function);
bool declared_as(const struct wanted_name *wanted, Dwarf_Die function);

#endif
