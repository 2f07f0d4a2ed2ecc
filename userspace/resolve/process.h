/* SPDX-License-Identifier: GPL-2.0 */
/* The objects of a running process, or of a command that has yet to start. */
#ifndef RESOLVE_PROCESS_H
#define RESOLVE_PROCESS_H

#include "resolve/image.h"

struct loaded {
	struct image *image;
	uint64_t bias;		/* what loading has added to its addresses */
	bool is_program;
};

struct code_range {
	uint64_t start;
	uint64_t end;
};

struct process {
	pid_t pid;		/* 0 for a command */
	struct vector objects;	/* of struct loaded; the program comes first */
	struct vector code;	/* of struct code_range: the executable mappings, files or not */
};

/* Returns 0 or -errno. */
int process_read(struct process *process, pid_t pid);
/* Finds what the kernel and the dynamic linker would load, running neither. 0 or -errno. */
int process_predict(struct process *process, const char *command);
/* Returns its entry, which is added if need be. */
struct loaded *process_add(struct process *process, struct image *image);
void process_destroy(struct process *process);

/* Appends to @pids the processes of a target, written as for the enable file. */
void target_members(struct vector *pids, const char *target);

#endif
