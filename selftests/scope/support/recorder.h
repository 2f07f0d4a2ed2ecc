/* SPDX-License-Identifier: GPL-2.0 */
/* Runs "itrace record", with addresses randomized. */
#ifndef SCOPE_RECORDER_H
#define SCOPE_RECORDER_H

#include <stdint.h>

#include "process.h"

struct recording {
	struct process *process;
	char *path;
};

/* @words are its arguments, separated by single spaces. */
struct recording record_start(const char *words);
/* It must exit with @status. Returns the trace's path. */
char *record_finish(struct recording recording, int status);
/* Both steps, for status 0. */
char *record(const char *words);

/* What @filter of jq makes of "itrace @words @path", on one line. */
char *query(const char *words, const char *path, const char *filter);

/* A byte of a process, to see whether the recorder has put its probes in. */
uint8_t peek(pid_t pid, uint64_t address);

#endif
