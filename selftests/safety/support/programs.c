// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "../../workloads/check.h"
#include "programs.h"
#include "util.h"

static void expect_success(const struct process *process, const char *how)
{
	if (process->status)
		errx(1, "%s, it ended with status %#x: %s%s", how, process->status, process->out,
		     process->err);
}

struct audit run_as_untraced(struct group *group, char *const argv[])
{
	const struct process *plain = process_run(argv), *traced = group_run(group, argv);
	struct audit audit = audit_files(group->drained);

	expect_success(plain, "untraced");
	expect_success(traced, "traced");
	if (!*plain->out || strcmp(plain->out, traced->out))
		errx(1, "untraced:\n%straced:\n%s", plain->out, traced->out);
	check(audit_exact(&audit));
	return audit;
}

struct workers {
	pid_t parent;
	pid_t pids[64];
	size_t count;
	unsigned int busy;
};

/* Counts the parent's children that ran at length and ended well. */
static void count_workers(const struct itrace_event *event, void *context)
{
	struct workers *workers = context;

	if (event->type == ITRACE_EVENT_START && (pid_t)event->start.parent_pid == workers->parent) {
		check(workers->count < sizeof(workers->pids) / sizeof(pid_t));
		workers->pids[workers->count++] = event->tid;
	}
	for (size_t i = 0; event->type == ITRACE_EVENT_EXIT && i < workers->count; i++)
		workers->busy += workers->pids[i] == (pid_t)event->tid && !event->exit.status &&
				 event->thread->counts->instructions > 10000;
}

void expect_stressors_pass(const char *engine, const char *stressors, unsigned int count)
{
	char *line = format("exec stress-ng --verify --temp-path /tmp %s", stressors);
	struct process *process = process_spawn(ARGV("busybox", "sh", "-c", line));
	struct workers workers = { .parent = process->pid };
	struct audit audit = { .visit = count_workers, .context = &workers };
	struct group *group = group_open("fast");

	group_set(group, "enable", format("exec:%d", process->pid));
	group_drain_start(group);
	process_release(process);
	/* Getting this far takes 15 million instructions. */
	while (!strstr(read_file(process->err_path, NULL), "dispatching") &&
	       process_state(process->pid) != 'Z')
		usleep(20000);
	group_set(group, "engine", engine);
	expect_success(process_wait(process), stressors);
	check(strstr(process->err, " successful run") && !strstr(process->err, "skip"));
	audit_read(&audit, group_drain_finish(group));
	check(audit_exact(&audit));
	check_equal(workers.busy, count);
	group_close(group);
}
