// SPDX-License-Identifier: GPL-2.0
/* The other engines give the trap engine's trace, and branch mode a part of step mode's. */
/* selftest: repeat long=gzip,libc */
#include <sys/syscall.h>

#include "difference.h"
#include "test.h"
#ifdef __x86_64__
#include "replayed.h"
#endif

#define TEXT "/usr/share/common-licenses/BSD"

FIXTURE(program) { char *const *argv; };
FIXTURE_TEARDOWN(program) {}

FIXTURE_VARIANT(program) { char *argv[4]; bool ours; };
#ifdef __x86_64__
FIXTURE_VARIANT_ADD(program, kernels) { { "kernels-static" }, true };
FIXTURE_VARIANT_ADD(program, random) { { "random_program-static", "1", "1" }, true };
FIXTURE_VARIANT_ADD(program, libc) { { "libc_mix", "30" }, true };
#else
FIXTURE_VARIANT_ADD(program, brief) { { "libc_mix", "30" }, true };
#endif
FIXTURE_VARIANT_ADD(program, gzip) { { "gzip", "-nc", TEXT } };

FIXTURE_SETUP(program)
{
	static char *argv[4];

	memcpy(argv, variant->argv, sizeof(argv));
	if (variant->ours)
		argv[0] = workload(argv[0]);
	self->argv = argv;
	/* CPUID tells a program which CPU it is on. */
	move_to_cpu(0, 0);
}

static struct group *record(char *const argv[], const char *engine, const char *mode)
{
	struct group *group = group_open(engine);
	struct process *process;

	group_set(group, "mode", mode);
	if (!strcmp(engine, "fast"))
		compile_at_once(true);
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
static void check_steps(struct __test_metadata *_metadata, const struct group *trap,
			const struct group *trap_again, const struct group *other)
{
	struct itrace_reader *again = trace_open(trap_again->drained);
	struct itrace_reader *wanted = trace_open(trap->drained), *got = trace_open(other->drained);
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
			/* That handler loads undefined flags, and then masks them. */
			ASSERT_TRUE(same_value(&a->insn.accesses[i], &b->insn.accesses[i]) ||
				    !strcmp(trace_symbol(wanted, a), "skip_fault"))
				TH_LOG("%s in %s: %lx, not %lx", itrace_disassemble(wanted, a->insn.code),
				       trace_symbol(wanted, a), b->insn.accesses[i].value,
				       a->insn.accesses[i].value);
		}
	}
	EXPECT_EQ(NULL, next_of_program(got));
	EXPECT_GT(values, 10000);
	EXPECT_LT(unstable, values / 25);
	EXPECT_GT(group_untrapped(other), group_stat(other, "instructions") * 3 / 4);
	EXPECT_LT(group_stat(other, "traps"), group_stat(trap, "traps") / 4);
}

TEST_F(program, steps_equal_the_trap_engines)
{
	struct group *trap = record(self->argv, "trap", "step");
	struct group *again = record(self->argv, "trap", "step");
	struct group *other = record(self->argv, "interpret", "step");

	EXPECT_EQ(0, group_untrapped(trap));
	EXPECT_EQ(0, group_stat(other, "compiled"));
	check_steps(_metadata, trap, again, other);
#ifdef __x86_64__
	expect_verified(trap->drained);
	expect_verified(other->drained);
	other = record(self->argv, "fast", "step");
	expect_verified(other->drained);
	TH_LOG("%lu of %lu compiled", group_stat(other, "compiled"), group_stat(other, "instructions"));
	EXPECT_GT(group_stat(other, "compiled"), group_stat(other, "instructions") / 4);
	check_steps(_metadata, trap, again, other);
#endif
}

static void check_branches(struct __test_metadata *_metadata, char *const argv[], char *engine)
{
	struct itrace_reader *steps = trace_open(record(argv, engine, "step")->drained);
	struct group *group = record(argv, engine, "branch");
	struct itrace_reader *branches = trace_open(group->drained);
	uint64_t from = 0, fallthrough = 0, count = 0;

	for_each_event(step, steps) {
		const struct itrace_insn *code = step->insn.code;
		uint64_t ip;

		/* No branch leads out of a handler. */
		if (step->type == ITRACE_EVENT_SYSCALL && step->syscall.nr == SYS_rt_sigreturn)
			from = 0;
		if (step->type != ITRACE_EVENT_INSN && step->type != ITRACE_EVENT_FAULT)
			continue;
		ip = step->type == ITRACE_EVENT_INSN ? code->ip : step->fault.ip;
		if (from && ip != fallthrough) {
			const struct itrace_event *branch = trace_next_of(branches,
									  ITRACE_EVENT_BRANCH);

			ASSERT_NE(NULL, branch);
			ASSERT_EQ(from, branch->insn.code->ip);
			ASSERT_EQ(ip, branch->insn.target);
			count++;
		}
		from = step->type == ITRACE_EVENT_INSN ? ip : 0;
		if (!from)
			continue;
		/* Asks the disassembler, not the module's own idea of what is a branch. */
		fallthrough = isa_always_branches(itrace_disassemble(steps, code) ?: "") ?
			      0 : code->ip + code->length;
	}
	EXPECT_GT(count, 1000);
	EXPECT_EQ(!strcmp(engine, "fast"), group_stat(group, "compiled") > 0);
	EXPECT_EQ(NULL, trace_next_of(branches, ITRACE_EVENT_BRANCH));
	EXPECT_EQ(count, trace_finish(steps).branches);
	EXPECT_EQ(0, trace_finish(branches).loads);
}

#ifdef __x86_64__
TEST_F(program, compiled_branches_equal_the_reduced_steps)
{
	check_branches(_metadata, self->argv, "fast");
}
#endif

TEST_F(program, interpreted_branches_equal_the_reduced_steps)
{
	check_branches(_metadata, self->argv, "interpret");
}

TEST_F(program, trap_branches_equal_the_reduced_steps)
{
	check_branches(_metadata, self->argv, "trap");
}

TEST_HARNESS_MAIN
