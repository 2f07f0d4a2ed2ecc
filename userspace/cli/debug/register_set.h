/* SPDX-License-Identifier: GPL-2.0 */
/* The registers of x86-64, as gdb is told of them. */
#ifndef CLI_DEBUG_REGISTER_SET_H
#define CLI_DEBUG_REGISTER_SET_H

#include "cli/debug/snapshot.h"

/* For the g packet: those that a gdb which cannot read the description expects there */
#define USUAL_REGISTERS	UINT64_MAX

/* The target description, target.xml */
void print_description(FILE *out);
/* In hex, with x's for one that is unknown. False if none has that @number. */
bool print_registers(FILE *out, const struct snapshot *snapshot, uint64_t number);

#endif
