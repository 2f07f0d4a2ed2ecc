/* SPDX-License-Identifier: GPL-2.0 */
/* A child that is traced for the length of one function, since a kernel step is dear. */
#ifndef KERNEL_SUBJECT_H
#define KERNEL_SUBJECT_H

#include <stdbool.h>
#include <sys/syscall.h>

#include "../../workloads/check.h"
#include "flow.h"
#include "group.h"

/* A list for the "syscalls" file. */
#define CALLS(...)	CALLS_TEXT(__VA_ARGS__)
#define CALLS_TEXT(...)	#__VA_ARGS__

/* A new group that follows these calls into the kernel. */
struct group *kernel_group(const char *calls);
/* The same, for calls of up to a million instructions or so. */
struct group *roomy_kernel_group(const char *calls);

/* Forks a child on CPU 0, enables it, and lets it begin @job, which may use check(). */
pid_t subject_start(struct group *group, void (*job)(void));
/* Until the job has returned. */
void subject_wait(pid_t pid);
/* Waits, disables and ends the child, and finishes the drain. Returns the trace's glob. */
char *subject_finish(struct group *group, pid_t pid);
/* All of that, with a drain from the start. */
char *subject_run(struct group *group, void (*job)(void));

bool asleep_in(pid_t pid, long nr);

#define PREEMPT_FILE "/sys/kernel/debug/sched/preempt"

bool has_preemption(const char *model);
/* What preempt= does at boot. Returns the model that it replaces. */
const char *set_preemption(const char *model);

/* A job that stays in readv(), never sleeping, until it gets SIGUSR1. */
void spin_in_kernel(void);
/* Waits until the group has stepped some thousands more of the kernel's instructions. */
void await_kernel_steps(const struct group *group);

#endif
