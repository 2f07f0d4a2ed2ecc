/* SPDX-License-Identifier: GPL-2.0 */
/* A group of the module, driven through its files and not through libitrace. */
#ifndef SELFTEST_GROUP_H
#define SELFTEST_GROUP_H

#include <stdbool.h>
#include <stdint.h>

#include "process.h"

#define SYSFS_ROOT	"/sys/kernel/itrace"
#define DEBUGFS_ROOT	"/sys/kernel/debug/itrace"

struct group {
	char *name, *sysfs, *debugfs;
	int session;		/* -1 unless the group is from group_open() */
	pid_t drainer;
	char *drained;
};

/* A new group with on_full=wait, which goes away when it is closed or the test ends. */
struct group *group_open(const char *engine);
void group_close(struct group *group);
/* A group that exists already; NULL names the default one. */
struct group *group_at(const char *name);

/* group_write() returns 0 or the errno; group_set() must succeed. */
int group_write(const struct group *group, const char *file, const char *text);
void group_set(const struct group *group, const char *file, const char *text);
/* Without the last newline. */
char *group_get(const struct group *group, const char *file);
uint64_t group_stat(const struct group *group, const char *name);

/* The instructions that did not trap. */
uint64_t group_untrapped(const struct group *group);

/* Sets the module's parameter, for every group. Returns what it was. For x86 only. */
bool compile_at_once(bool on);

/*
 * Has another process copy every buffer to a file, until the group has no target
 * left. So start after enabling. Finishing waits, and returns a glob for the files.
 */
void group_drain_start(struct group *group);
char *group_drain_finish(struct group *group);
/* Both steps. */
char *group_drain(struct group *group);
/* The same without a new process, for a group that has no target left. */
char *group_drain_ended(struct group *group);

/* Traces @argv from its exec to its end, and leaves the trace in group->drained. */
struct process *group_run(struct group *group, char *const argv[]);

#endif
