// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "subject.h"
#include "util.h"

struct group *kernel_group(const char *calls)
{
	struct group *group = group_open("fast");

	group_set(group, "kernel", "1");
	group_set(group, "syscalls", calls);
	return group;
}

struct group *roomy_kernel_group(const char *calls)
{
	struct group *group = kernel_group(calls);

	group_set(group, "buffer_size_kb", on_debug_kernel() ? "65536" : "32768");
	return group;
}

void subject_wait(pid_t pid)
{
	int status;

	check_equal(waitpid(pid, &status, WUNTRACED), pid);
	check_equal(status, W_STOPCODE(SIGSTOP));
}

pid_t subject_start(struct group *group, void (*job)(void))
{
	pid_t pid = fork_child();

	if (!pid) {
		move_to_cpu(0, 0);
		raise(SIGSTOP);
		job();
		raise(SIGSTOP);
		_exit(0);
	}
	subject_wait(pid);
	group_set(group, "enable", format("%d", pid));
	kill(pid, SIGCONT);
	return pid;
}

char *subject_finish(struct group *group, pid_t pid)
{
	subject_wait(pid);
	group_set(group, "disable", format("%d", pid));
	kill(pid, SIGCONT);
	check_equal(wait_child(pid), 0);
	return group_drain_finish(group);
}

char *subject_run(struct group *group, void (*job)(void))
{
	pid_t pid = subject_start(group, job);

	group_drain_start(group);
	return subject_finish(group, pid);
}

/* The file says "running" unless the thread is off the CPU and blocked. */
bool asleep_in(pid_t pid, long nr)
{
	char *wanted = format("%ld ", nr);

	return !strncmp(read_file(format("/proc/%d/syscall", pid), NULL), wanted, strlen(wanted));
}

bool has_preemption(const char *model)
{
	/* The debug kernel cannot switch, and nor can Debian's for POWER. */
	return !access(PREEMPT_FILE, F_OK) ||
	       !strcmp(model, on_debug_kernel() ? "full" : "voluntary");
}

const char *set_preemption(const char *model)
{
	char *before;

	check(has_preemption(model));
	if (access(PREEMPT_FILE, F_OK))
		return model;
	before = read_file(PREEMPT_FILE, NULL);
	/* On newer kernels it has taken that one's place. */
	if (!strcmp(model, "voluntary") && !strstr(before, model))
		model = "lazy";
	before = strchr(before, '(') + 1;
	check(!write_file(PREEMPT_FILE, model));
	return strtok(before, ")");
}

static volatile sig_atomic_t told_to_stop;

static void on_stop_signal(int number)
{
	told_to_stop = 1;
}

void spin_in_kernel(void)
{
	static struct iovec parts[IOV_MAX];
	const size_t size = 1 << 20;
	int source = open("/dev/zero", O_RDONLY);
	char *buffer = malloc(size);

	check(source >= 0 && buffer);
	for (size_t i = 0; i < size; i += 4096)
		buffer[i] = 0;
	for (size_t i = 0; i < IOV_MAX; i++)
		parts[i] = (struct iovec) { buffer, size };
	signal(SIGUSR1, on_stop_signal);
	while (!told_to_stop)
		check(readv(source, parts, IOV_MAX) > 0);
}

void await_kernel_steps(const struct group *group)
{
	uint64_t goal = group_stat(group, "kernel_instructions") + 5000;

	check(eventually(group_stat(group, "kernel_instructions") > goal));
}
