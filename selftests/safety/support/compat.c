// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "../../workloads/check.h"
#include "audit.h"
#include "compat.h"
#include "stepper.h"
#include "trace.h"
#include "util.h"

static void run(struct group *group, char *const argv[])
{
	const struct process *process = group_run(group, argv);
	struct audit audit = audit_files(group->drained);

	check_equal(process->status, 0);
	check(!strcmp(process->out, "sorted with 32-bit pointers\n"));
	check(audit_exact(&audit));
}

void expect_compat_steps(struct group *group, const char *program, const char *opcode)
{
	char *const *argv = ARGV(workload(program));
	struct steps steps = stepper_run(argv, 0);
	struct itrace_reader *reader;
	size_t count = 0, entries = 0;

	run(group, argv);
	reader = trace_open(group->drained);
	for_each_event_of(event, reader, ITRACE_EVENT_INSN) {
		check(count < steps.count);
		check_equal(event->insn.code->ip, steps.ips[count++]);
		check(event->insn.code->flags & ITRACE_BLOCK_32BIT);
		entries += !memcmp(event->insn.code->bytes, opcode, 2);
	}
	check_equal(count, steps.count);
	check(entries);
}

void expect_compat_exec(struct group *group)
{
	run(group, ARGV("busybox", "env", workload("compat32-static"), "signal"));
}
