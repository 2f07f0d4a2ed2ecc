/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An output file that takes the place of an earlier one only when it is told to.
 * What root writes never goes to another user's FIFO, link or file.
 */
#ifndef CLI_COMMON_OUTPUT_H
#define CLI_COMMON_OUTPUT_H

#include "cli/common/destination.h"

struct output_guard {
	/* Dies if the file @name in the destination's folder must not be replaced. */
	void (*check)(const struct destination *destination, const char *name, const void *context);
	const void *context;
};

/* For a guard: dies if the file is a program. Returns whether it holds anything but a trace. */
bool output_refuse_program(const struct destination *destination, const char *name);

/*
 * Returns a descriptor, or dies. "-", devices and FIFOs are written directly.
 * Anything else is a new file of mode 0600 that is removed if the process ends
 * before output_commit(). There is one output at a time.
 */
int output_open(const char *path);
/* The same for a trace. An earlier file will become FILE.old. */
int output_open_trace(const char *path, struct output_guard guard);
void output_commit(void);
/* For an output of another kind: @function is called at any end, also in a signal's handler. */
void output_discard_with(void (*function)(void));

/* Opens or creates the file itself, and leaves its contents alone. */
int output_open_in_place(const char *path, struct output_guard guard);

#endif
