/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The program and its libraries. They come from the trace's mappings, since after an attach
 * neither the auxiliary vector nor the link map need be in it.
 */
#ifndef CLI_DEBUG_LIBRARIES_H
#define CLI_DEBUG_LIBRARIES_H

#include "cli/debug/debuggee.h"

#define VDSO_OBJECT	"[vdso]"

/* An object at one address, however often it was loaded there */
struct library {
	const struct itrace_object *object;
	struct itrace_image image;
	char *path;		/* of the file that gdb gets for it */
	bool is_original;	/* that is the object's own file */
	bool is_program;
	uint64_t entry;		/* these are addresses in the process */
	uint64_t dynamic;
	GElf_Phdr code;		/* its first executable segment */
	GElf_Phdr tls;
	char *interpreter;	/* the path that it asks for, or NULL */
	bool is_interpreter;

	bool is_listed;		/* by the last libraries_choose() */
	uint64_t distance;	/* from that position to one where it was loaded */
	bool is_told;		/* gdb has it. The server keeps this. */
};

struct libraries {
	const struct debuggee *debuggee;
	struct vector all;	/* of struct library *, made when first needed */
	struct itrace_table by_place;
	struct vector stays;	/* the process's loads */
	struct library *kernel;	/* if the trace followed system calls */
};

void libraries_open(struct libraries *libraries, const struct debuggee *debuggee);
void libraries_close(struct libraries *libraries);

/* NULL if the trace does not show it */
struct library *libraries_program(struct libraries *libraries, uint64_t position);
/*
 * Lists all that the program at @position ever loads, so that a breakpoint can be set in any.
 * Of those that have the same addresses at different times, it takes the nearest.
 */
void libraries_choose(struct libraries *libraries, uint64_t position);
/*
 * Going from @from to @to, the first position with a library that gdb has not been told of;
 * or ITRACE_NOWHERE.
 */
uint64_t libraries_first_untold(struct libraries *libraries, uint64_t from, uint64_t to);
/* Reads code of a listed library that is not loaded at @position. Returns how many bytes. */
size_t libraries_read_absent(struct libraries *libraries, uint64_t position, uint64_t address,
			     size_t size, uint8_t *bytes);

#define for_each_library(each, libraries)						\
	for (struct library **at_ = (libraries)->all.items, *each;			\
	     at_ && at_ < (struct library **)(libraries)->all.items + (libraries)->all.count && \
	     (each = *at_); at_++)

#endif
