// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <string.h>

#include "difference.h"
#include "replayed.h"
#include "trace.h"
#include "util.h"

#define ALL_KNOWN	((1ULL << ITRACE_X86_REGISTERS) - 1)
/* In steps that come from a trace, the upper half of the flags marks those that are unknown. */
#define UNKNOWN_AT	32

static const struct itrace_regs *all_registers(struct itrace_reader *reader,
					       const struct itrace_event *event)
{
	const struct itrace_regs *regs = itrace_regs_before(reader);

	if (!regs || (regs->known & ALL_KNOWN) != ALL_KNOWN)
		errx(1, "only the registers %#lx are known before %s at %#lx", regs ? regs->known : 0,
		     itrace_disassemble(reader, event->insn.code), event->insn.code->ip);
	return regs;
}

static uint32_t differing(const struct itrace_regs *regs, const uint64_t *stepped)
{
	uint64_t flags = (uint32_t)~(regs->flags_unknown | stepped[ITRACE_X86_FLAGS] >> UNKNOWN_AT);
	uint32_t bits = 0;

	for (unsigned int i = 0; i < ITRACE_X86_REGISTERS; i++)
		if ((regs->values[i] ^ stepped[i]) & (i == ITRACE_X86_FLAGS ? flags : ~0ULL))
			bits |= 1 << i;
	return bits;
}

/* From the numbers of itrace_describe() to a bit for each in a trace's list. */
static uint32_t as_listed(const struct itrace_registers *set)
{
	uint32_t bits = 0;

	for (const uint8_t *number = set->numbers; number < set->numbers + set->count; number++) {
		if (*number == ITRACE_REGISTER_SP)
			bits |= 1 << ITRACE_X86_RSP;
		else if (*number == ITRACE_REGISTER_FLAGS)
			bits |= 1 << ITRACE_X86_FLAGS;
		else if (*number >= ITRACE_REGISTER_OTHERS && *number < ITRACE_REGISTER_OTHERS + 16)
			bits |= 1 << (*number - ITRACE_REGISTER_OTHERS);
	}
	return bits;
}

/* The registers that @insn may make differ, if those in @before do. */
static uint32_t may_spread(const struct itrace_insn *insn, uint32_t before, bool loads_differ)
{
	struct itrace_description description = { .size = sizeof(description) };

	if (insn->kind == ITRACE_INSN_SYSCALL)
		return 1 << ITRACE_X86_RAX | (before & 1 << ITRACE_X86_FLAGS ? 1 << ITRACE_X86_R11 : 0);
	if (itrace_describe(insn, &description))
		errx(1, "%s", itrace_error());
	if (loads_differ || before & as_listed(&description.read) ||
	    !strncmp(description.mnemonic, "rdtsc", 5) || !strcmp(description.mnemonic, "cpuid"))
		return as_listed(&description.written);
	return 0;
}

static bool loads_differ(const struct itrace_event *a, const struct itrace_event *b)
{
	if (*difference(a, b))
		errx(1, "two runs differ in their %s at %#lx", difference(a, b), a->insn.code->ip);
	for (size_t i = 0; i < a->insn.access_count; i++)
		if (!a->insn.accesses[i].store && !same_value(&a->insn.accesses[i], &b->insn.accesses[i]))
			return true;
	return false;
}

size_t expect_stepped_registers(const char *trace, const char *other_run, const struct steps *steps)
{
	struct itrace_reader *reader = trace_open_with(trace, ITRACE_READ_REGISTERS);
	struct itrace_reader *other = trace_open(other_run);
	struct itrace_insn previous;
	size_t count = 0, excused = 0;
	bool unsteady = false;
	uint32_t before = 0;

	for_each_event_of(event, reader, ITRACE_EVENT_INSN) {
		const struct itrace_regs *regs = all_registers(reader, event);
		uint32_t now, wrong;

		if (count == steps->count || steps->ips[count] != event->insn.code->ip)
			errx(1, "instruction %zu is not the stepper's", count);
		now = differing(regs, steps->registers[count]);
		wrong = now & ~before;
		if (wrong && count)
			wrong &= ~may_spread(&previous, before, unsteady);
		if (wrong)
			errx(1, "before instruction %zu, at %#lx in %s, %s is %#lx, not %#lx", count,
			     event->insn.code->ip, trace_symbol(reader, event),
			     itrace_reg_name(__builtin_ctz(wrong)), regs->values[__builtin_ctz(wrong)],
			     steps->registers[count][__builtin_ctz(wrong)]);
		before = now;
		excused += !!now;
		previous = *event->insn.code;
		unsteady = loads_differ(event, trace_next_of(other, ITRACE_EVENT_INSN));
		count++;
	}
	if (count != steps->count)
		errx(1, "the trace has %zu instructions of %zu", count, steps->count);
	return excused;
}

size_t expect_among_steps(const char *trace, const struct steps *steps)
{
	struct itrace_reader *reader = trace_open_with(trace, ITRACE_READ_REGISTERS);
	size_t at = 0, count = 0, strays = 0;
	uint64_t first_stray = 0;

	for_each_event(event, reader) {
		const struct itrace_regs *regs;

		if (event->type == ITRACE_EVENT_EXEC)
			at = count = strays = 0;
		if (event->type != ITRACE_EVENT_INSN || event->insn.code->flags & ITRACE_BLOCK_KERNEL)
			continue;
		regs = all_registers(reader, event);
		while (at < steps->count &&
		       (steps->ips[at] != event->insn.code->ip || differing(regs, steps->registers[at])))
			at++;
		if (at == steps->count && !strays++)
			first_stray = event->insn.code->ip;
		count += !strays;
		at += !strays;
	}
	if (strays)
		errx(1, "no step has the registers of instruction %zu, at %#lx", count, first_stray);
	return count;
}

struct steps steps_of_trace(const char *trace)
{
	struct itrace_reader *reader = trace_open_with(trace, ITRACE_READ_REGISTERS);
	struct steps steps = {};

	for_each_event_of(event, reader, ITRACE_EVENT_INSN) {
		const struct itrace_regs *regs = all_registers(reader, event);

		steps.ips = grow(steps.ips, steps.count, sizeof(*steps.ips));
		steps.registers = grow(steps.registers, steps.count, sizeof(*steps.registers));
		steps.ips[steps.count] = event->insn.code->ip;
		memcpy(steps.registers[steps.count], regs->values, sizeof(*steps.registers));
		steps.registers[steps.count++][ITRACE_X86_FLAGS] |= regs->flags_unknown << UNKNOWN_AT;
	}
	return steps;
}

void expect_verified(const char *trace)
{
	struct process *verify = shell(format("itrace verify %s", trace));

	if (verify->status)
		errx(1, "itrace verify: %s%s", verify->out, verify->err);
}
