// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "../../workloads/check.h"
#include "audit.h"
#include "machine.h"
#include "storm.h"
#include "util.h"

#define RELOAD_EVERY	20
#define HOTPLUG_EVERY	10
#define KILL_EVERY	7
#define ALONE_UNTIL	4	/* of the cycles after a reload */
#define KINDS		(sizeof(kinds) / sizeof(*kinds))

#define pick(...) ({							\
	static const char *const choices_[] = { __VA_ARGS__ };		\
	choices_[random() % (sizeof(choices_) / sizeof(*choices_))];	\
})

static const char *const kinds[] = { "fork", "thread", "signal", "exec", "compute" };
static pid_t workloads[KINDS];

/* They make up a process group, and run until the descriptor that is returned is closed. */
static int start_workloads(void)
{
	int input[2], ready[2];
	char byte;

	check(!pipe2(input, O_CLOEXEC) && !pipe2(ready, O_CLOEXEC));
	for (size_t i = 0; i < KINDS; i++) {
		workloads[i] = fork_child();
		if (!workloads[i]) {
			check(!setpgid(0, workloads[0]) && nice(15) == 15);
			dup2(input[0], STDIN_FILENO);
			dup2(ready[1], STDOUT_FILENO);
			execl(workload("churn-static"), "churn", kinds[i], NULL);
			err(1, "churn");
		}
		check_equal(read(ready[0], &byte, 1), 1);
	}
	return input[1];
}

static void expect_alive(void)
{
	int status;

	for (size_t i = 0; i < KINDS; i++)
		if (waitpid(workloads[i], &status, WNOHANG))
			errx(1, "the %s workload ended with status %#x", kinds[i], status);
}

static char *pick_targets(void)
{
	pid_t one = workloads[random() % KINDS];

	switch (random() % 4) {
	case 0:
		return format("%d", one);
	case 1:
		return format("tid:%d %d", workloads[random() % 3], workloads[3]);
	default:
		return format("-%d", workloads[0]);
	}
}

static void kill_a_reader(const struct group *group)
{
	char *path = format("%s/cpu%ld", group->debugfs, random() % 2), block[1000];
	int began[2];
	pid_t reader;

	check(!pipe(began));
	reader = fork_child();
	if (!reader) {
		int buffer = open(path, O_RDONLY);

		check(buffer >= 0 && write(began[1], "", 1) == 1);
		while (read(buffer, block, sizeof(block)) > 0)
			;
		pause();
	}
	close(began[1]);
	check_equal(read(began[0], block, 1), 1);
	close(began[0]);
	usleep(random() % 5000);
	kill(reader, SIGKILL);
	check_equal(wait_child(reader), SIGKILL);
}

/* From here to the next reload the hooks stay on, as when another user is tracing too. */
static void start_other_group(void)
{
	static pid_t sleeper;

	sleeper = sleeper ?: fork_child();
	if (!sleeper)
		for (closefrom(3);;)
			pause();
	group_set(group_at(NULL), "new_group", "other");
	group_set(group_at("other"), "buffer_size_kb", "64");
	group_set(group_at("other"), "enable", format("%d", sleeper));
}

static void run_cycle(unsigned int cycle)
{
	const char *on_full = pick("wait", "wait", "drop", "overwrite");
	bool killing = cycle % KILL_EVERY == 0, reloading = cycle % RELOAD_EVERY == 0;
	struct group *group = group_at(NULL);
	uint64_t before = group_stat(group, "instructions");
	char *targets = pick_targets();
	struct audit audit;

	if (cycle % RELOAD_EVERY == ALONE_UNTIL + 1)
		start_other_group();
	group_set(group, "engine", pick("fast", "trap"));
	group_set(group, "mode", pick("step", "step", "branch", "count"));
	group_set(group, "values", pick("0", "1"));
	group_set(group, "inherit", pick("0", "1"));
	group_set(group, "buffer_size_kb", pick("64", "256"));
	group_set(group, "on_full", on_full);
	group_set(group, "enable", targets);
	if (!eventually(group_stat(group, "instructions") > before)) {
		expect_alive();
		errx(1, "cycle %u: nothing was traced of %s", cycle, targets);
	}
	/* These pauses vary the moment; nothing depends on their length. */
	usleep(random() % 20000);
	if (cycle % HOTPLUG_EVERY == 3 || cycle % HOTPLUG_EVERY == 5)
		set_cpu_online(1, cycle % HOTPLUG_EVERY == 5);
	if (killing)
		kill_a_reader(group);
	if (reloading) {
		reload_module();
		return;
	}

	if (random() % 2)
		group_set(group, "disable", targets);
	group_set(group, "disable", "all");
	check(!*group_get(group, "enable"));
	group_drain_ended(group);
	if (killing)
		return;
	audit = audit_files(group->drained);
	if (!(!strcmp(on_full, "wait") ? audit_exact(&audit) : audit.complete && !audit.breaks))
		errx(1, "cycle %u: bad trace of %s under %s", cycle, targets, on_full);
}

void weather_storm(unsigned int seed, unsigned int cycles)
{
	int input = start_workloads();

	srandom(seed);
	for (unsigned int cycle = 1; cycle <= cycles; cycle++) {
		run_cycle(cycle);
		expect_alive();
	}
	close(input);
	for (size_t i = 0; i < KINDS; i++)
		check_equal(wait_child(workloads[i]), 0);
}
