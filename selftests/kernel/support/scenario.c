// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "scenario.h"
#include "subject.h"
#include "util.h"

#define WORDS_MAX 64

static char **split(char *line)
{
	char **words = calloc(WORDS_MAX, sizeof(*words));
	size_t count = 0;

	for (char *word = strtok(line, " "); word; word = strtok(NULL, " ")) {
		check(words && count < WORDS_MAX - 1);
		words[count++] = word;
	}
	return words;
}

static void check_success(const struct process *process)
{
	if (process->status)
		errx(1, "status %#x: %s%s", process->status, process->out, process->err);
}

static struct flow conclude(struct group *group, const char *what)
{
	struct flow flow = flow_check_whole(group->drained);

	printf("# %s: %zu calls, %lu kernel instructions, markers %#x\n", what, flow.call_count,
	       flow.all.instructions, flow.all.passed);
	fflush(stdout);
	check_equal(group_stat(group, "kernel_instructions"), flow.all.instructions);
	group_close(group);
	check_success(shell(format("rm %s", group->drained)));
	return flow;
}

struct flow follow_uses(const char *uses)
{
	struct group *group = roomy_kernel_group("all");
	char **argv = split(format("calls %s", uses));

	argv[0] = workload("calls-static");
	/* Lockdep takes too long, with interrupts off, over locks that it has not seen together. */
	check_success(process_run(argv));
	check_success(group_run(group, argv));
	return conclude(group, uses);
}

struct flow follow_pipeline(void)
{
	struct group *group = roomy_kernel_group("all");
	char *line = "echo one two | { read a b; echo $b $a; }";
	struct process *process = group_run(group, ARGV("busybox", "sh", "-c", line));

	check_success(process);
	check(!strcmp(process->out, "two one\n"));
	return conclude(group, "pipeline");
}

static int count_children(pid_t pid)
{
	int count = 0;

	for (char *at = read_file(format("/proc/%d/task/%d/children", pid, pid), NULL); *at; at++)
		count += *at == ' ';
	return count;
}

struct flow follow_stressors(const char *names, uint64_t instructions)
{
	struct group *group = roomy_kernel_group("all");
	char *line = "setsid stress-ng --verify --timeout 0 --temp-path /dev/shm";
	struct process *stress;
	int count = 0;

	for (char **name = split(format("%s", names)); *name; name++, count++)
		line = format("%s --%s 1", line, *name);
	stress = process_spawn(split(line));
	process_release(stress);
	check(eventually(count_children(stress->pid) == count));

	group_set(group, "enable", format("-%d", stress->pid));
	group_drain_start(group);
	while (group_stat(group, "kernel_instructions") < instructions)
		await_kernel_steps(group);
	group_set(group, "disable", "all");
	group_drain_finish(group);

	kill(stress->pid, SIGINT);
	check_success(process_wait(stress));
	check(strstr(stress->err, " successful run completed"));
	return conclude(group, names);
}

void follow_everything(void)
{
	struct flow flow = follow_uses("fork exec futex nanosleep mmap signal restart file socket");

	check_equal(flow.all.cpus, 3);
	check(follow_pipeline().all.instructions);
	check_equal(follow_stressors("get open futex pipe mmap sigq", 300000).all.cpus, 3);
}
