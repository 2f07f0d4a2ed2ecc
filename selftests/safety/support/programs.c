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
	unsigned long instructions;
};

static void count_in_workers(const struct itrace_event *event, void *context)
{
	struct workers *workers = context;

	workers->instructions += event->type == ITRACE_EVENT_INSN &&
				 (pid_t)event->pid != workers->parent;
}

void expect_stressor_passes(const char *engine, const char *stressor, const char *options)
{
	char *line = format("exec stress-ng --verify --temp-path /tmp --%s 1 %s", stressor,
			    options);
	struct group *group = group_open(engine);
	const struct process *process = group_run(group, ARGV("busybox", "sh", "-c", line));
	struct workers workers = { .parent = process->pid };
	struct audit audit = { .visit = count_in_workers, .context = &workers };

	expect_success(process, stressor);
	check(strstr(process->err, " successful run") && !strstr(process->err, "skip"));
	audit_read(&audit, group->drained);
	check(audit_exact(&audit));
	check(workers.instructions > 10000);
	group_close(group);
}
