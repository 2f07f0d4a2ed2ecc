/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Threads and processes that run a test's functions when told to, so that a
 * test knows where each one is without waiting for any length of time.
 * A puppet dies with its parent, and also if it ever sees the trap flag.
 */
#ifndef PUPPET_H
#define PUPPET_H

#include <linux/sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/types.h>

typedef long puppet_job(long argument);

struct puppet {
	pid_t pid, tid;		/* as /proc numbers them */
	sem_t go, done;
	puppet_job *job;
	long argument, result;
	struct clone_args birth;
};

/* A job that runs the instruction at work_round exactly @rounds times. */
long work(long rounds);
extern const char work_round[];
#define WORK_ROUND_INSNS 4

/* Made by @parent, or by the caller if that is NULL. */
struct puppet *puppet_fork(struct puppet *parent);
struct puppet *puppet_clone(struct puppet *parent, struct clone_args birth);
struct puppet *puppet_thread(struct puppet *parent);

void puppet_start(struct puppet *puppet, puppet_job *job, long argument);
bool puppet_busy(struct puppet *puppet);
long puppet_finish(struct puppet *puppet);
long puppet_do(struct puppet *puppet, puppet_job *job, long argument);
/* For the caller's own child: has it exit, and returns its wait status. */
int puppet_end(struct puppet *puppet);

/* Zeroed memory that puppets made from now on share with the caller. */
void *shared_memory(size_t size);

#endif
