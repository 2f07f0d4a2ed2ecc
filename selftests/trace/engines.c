// SPDX-License-Identifier: GPL-2.0
/* The fast engine gives the trap engine's trace, and branch mode a part of step mode's. */
/* selftest: repeat */
#include <sched.h>

#include "difference.h"
#include "test.h"

#define TEXT "/usr/share/common-licenses/BSD"

FIXTURE(program) { char *const *argv; };
FIXTURE_TEARDOWN(program) {}

FIXTURE_VARIANT(program) { char *argv[4]; bool ours; };
#ifdef __x86_64__
FIXTURE_VARIANT_ADD(program, kernels) { { "kernels-static" }, true };
#endif
FIXTURE_VARIANT_ADD(program, libc) { { "libc_mix", "30" }, true };
FIXTURE_VARIANT_ADD(program, gzip) { { "gzip", "-nc", TEXT } };

FIXTURE_SETUP(program)
{
	static char *argv[4];
	cpu_set_t one = {};

	memcpy(argv, variant->argv, sizeof(argv));
	if (variant->ours)
		argv[0] = workload(argv[0]);
	self->argv = argv;
	/* CPUID tells a program which CPU it is on. */
	CPU_SET(0, &one);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(one), &one));
}

static struct group *record(char *const argv[], const char *engine, const char *mode)
{
	struct group *group = group_open(engine);
	struct process *process;

	group_set(group, "mode", mode);
	process = group_run(group, argv);
	if (process->status)
		errx(1, "%s ended with %#x: %s", argv[0], process->status, process->err);
	return group;
}

/* Passes over the events that depend on when the scheduler ran. */
static const struct itrace_event *next_of_program(struct itrace_reader *reader)
{
	for_each_event(event, reader)
		if (event->type != ITRACE_EVENT_SWITCH && event->type != ITRACE_EVENT_MAP)
			return event;
	return NULL;
}

/*
 * A few values are new in each run: the stack guard, the pid, the time. A second
 * run of the trap engine shows which those are.
 */
TEST_F(program, fast_equals_trap)
{
	struct group *trap = record(self->argv, "trap", "step");
	struct group *fast = record(self->argv, "fast", "step");
	struct itrace_reader *again = trace_open(record(self->argv, "trap", "step")->drained);
	struct itrace_reader *wanted = trace_open(trap->drained), *got = trace_open(fast->drained);
	size_t values = 0, unstable = 0, count = 0;

	for (const struct itrace_event *a; (a = next_of_program(wanted)); count++) {
		const struct itrace_event *b = next_of_program(got), *c = next_of_program(again);
		bool insn = a->type == ITRACE_EVENT_INSN;

		ASSERT_STREQ("", difference(a, c))
			TH_LOG("two runs of the trap engine differ at event %zu", count);
		ASSERT_STREQ("", difference(a, b))
			TH_LOG("event %zu: %s", count, insn ? itrace_disassemble(wanted, a->insn.code) :
			       itrace_event_name(a->type));
		for (size_t i = 0; insn && i < a->insn.access_count; i++, values++) {
			if (!same_value(&a->insn.accesses[i], &c->insn.accesses[i])) {
				unstable++;
				continue;
			}
			ASSERT_TRUE(same_value(&a->insn.accesses[i], &b->insn.accesses[i]))
				TH_LOG("%s in %s: %lx, not %lx", itrace_disassemble(wanted, a->insn.code),
				       trace_symbol(wanted, a), b->insn.accesses[i].value,
				       a->insn.accesses[i].value);
		}
	}
	EXPECT_EQ(NULL, next_of_program(got));
	EXPECT_GT(values, 10000);
	EXPECT_LT(unstable, values / 25);

	EXPECT_EQ(0, group_stat(trap, "interpreted"));
	EXPECT_GT(group_stat(fast, "interpreted") + group_stat(fast, "compiled"),
		  group_stat(fast, "instructions") * 3 / 4);
	EXPECT_LT(group_stat(fast, "traps"), group_stat(trap, "traps") / 4);
}

static void check_branches(struct __test_metadata *_metadata, char *const argv[], char *engine)
{
	struct itrace_reader *steps = trace_open(record(argv, engine, "step")->drained);
	struct itrace_reader *branches = trace_open(record(argv, engine, "branch")->drained);
	uint64_t from = 0, fallthrough = 0, count = 0;

	for_each_event_of(step, steps, ITRACE_EVENT_INSN) {
		const struct itrace_insn *code = step->insn.code;

		if (from && code->ip != fallthrough) {
			const struct itrace_event *branch = trace_next_of(branches,
									  ITRACE_EVENT_BRANCH);

			ASSERT_NE(NULL, branch);
			ASSERT_EQ(from, branch->insn.code->ip);
			ASSERT_EQ(code->ip, branch->insn.target);
			count++;
		}
		from = code->ip;
		/* Asks the disassembler, not the module's own idea of what is a branch. */
		fallthrough = isa_always_branches(itrace_disassemble(steps, code) ?: "") ?
			      0 : code->ip + code->length;
	}
	EXPECT_GT(count, 1000);
	EXPECT_EQ(NULL, trace_next_of(branches, ITRACE_EVENT_BRANCH));
	EXPECT_EQ(count, trace_finish(steps).branches);
	EXPECT_EQ(0, trace_finish(branches).loads);
}

TEST_F(program, fast_branches_equal_the_reduced_steps)
{
	check_branches(_metadata, self->argv, "fast");
}

TEST_F(program, trap_branches_equal_the_reduced_steps)
{
	check_branches(_metadata, self->argv, "trap");
}

TEST_HARNESS_MAIN
