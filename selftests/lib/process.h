/* SPDX-License-Identifier: GPL-2.0 */
/* Child processes. All of them die with the test. */
#ifndef SELFTEST_PROCESS_H
#define SELFTEST_PROCESS_H

#include <sys/types.h>

#define ARGV(...) ((char *const []){ __VA_ARGS__, NULL })

struct process {
	pid_t pid;
	int gate;
	char *out_path, *err_path;
	/* Set by process_wait(). */
	int status;		/* as from wait() */
	char *out, *err;
};

pid_t fork_child(void);
/* Returns the status as from wait(). */
int wait_child(pid_t pid);
/* The letter that ps shows. */
char process_state(pid_t pid);

/*
 * Forks a child that waits for process_release() and then executes @argv, found
 * through PATH. Its addresses are not randomized, so that runs can be compared.
 */
struct process *process_spawn(char *const argv[]);
void process_release(struct process *process);
struct process *process_wait(struct process *process);

/* All three steps, for @argv or for a line of bash with pipefail set. */
struct process *process_run(char *const argv[]);
struct process *shell(const char *line);

#endif
