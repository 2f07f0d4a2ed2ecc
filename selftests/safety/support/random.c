// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "../../workloads/check.h"
#include "../../workloads/random_program.h"
#include "audit.h"
#include "random.h"
#include "util.h"

struct summary {
	uint64_t digest;
	unsigned long instructions, faults, interpreted, compiled;
};

static void mix(struct summary *summary, uint64_t value)
{
	summary->digest = random_digest(summary->digest, value);
}

static void summarize(const struct itrace_event *event, void *context)
{
	struct summary *summary = context;

	if (event->type == ITRACE_EVENT_FAULT) {
		summary->faults++;
		mix(summary, event->fault.ip);
		mix(summary, event->fault.address);
	}
	if (event->type != ITRACE_EVENT_INSN ||
	    event->insn.code->ip - RANDOM_CODE >= RANDOM_CODE_SIZE)
		return;
	summary->instructions++;
	mix(summary, event->insn.code->ip);
	mix(summary, event->insn.taken);
	check(!event->insn.accesses_unknown);
	for (size_t i = 0; i < event->insn.access_count; i++) {
		const struct itrace_access *access = &event->insn.accesses[i];

		check(access->bytes);
		mix(summary, access->address);
		mix(summary, access->size << 1 | access->store);
		mix(summary, access->value);
	}
}

static struct summary trace(const char *engine, char *const argv[], const char *untraced)
{
	struct group *group = group_open(engine);
	const struct process *process = group_run(group, argv);
	struct summary summary = {
		.interpreted = group_stat(group, "interpreted"),
		.compiled = group_stat(group, "compiled"),
	};
	struct audit audit = { .visit = summarize, .context = &summary };

	if (process->status || strcmp(process->out, untraced))
		errx(1, "untraced:\n%son the %s engine, with status %#x:\n%s%s", untraced, engine,
		     process->status, process->out, process->err);
	audit_read(&audit, group->drained);
	check(audit_exact(&audit));
	group_close(group);
	return summary;
}

static void expect_same(struct summary got, struct summary wanted)
{
	check_equal(got.faults, wanted.faults);
	check_equal(got.instructions, wanted.instructions);
	check_equal(got.digest, wanted.digest);
}

void expect_random_programs_agree(unsigned int first_seed, unsigned int count)
{
	char *const *argv = ARGV(workload("random_program-static"), format("%u", first_seed),
				 format("%u", count));
	const struct process *untraced = process_run(argv);
	struct summary trap, interpreted, compiled;
	bool was_at_once;

	check_equal(untraced->status, 0);
	trap = trace("trap", argv, untraced->out);
	interpreted = trace("interpret", argv, untraced->out);
	was_at_once = compile_at_once(true);
	compiled = trace("fast", argv, untraced->out);
	compile_at_once(was_at_once);
	check(trap.faults >= count && trap.instructions >= 100 * count);
	check(!trap.interpreted && interpreted.interpreted > trap.instructions);
	check(compiled.compiled > trap.instructions);
	expect_same(interpreted, trap);
	expect_same(compiled, trap);
}
