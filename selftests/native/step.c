// SPDX-License-Identifier: GPL-2.0

#include <err.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "arch/x86/decode/results.h"
#include "file.h"
#include "maps.h"
#include "memory.h"
#include "output.h"
#include "step.h"

#define SYSCALL_SIZE		2
/* Results after which the kernel may restart a call: ERESTARTSYS to ERESTART_RESTARTBLOCK. */
#define RESTART_FIRST		512
#define RESTART_LAST		516

/* A rep, gather or scatter that has not ended. A handler's own would take its place. */
static struct {
	u64 ip, sp;
	struct x86_unfinished first;
} begun;

void step_begun(const struct x86_unfinished *unfinished)
{
	begun.ip = tracee.regs.ip;
	begun.sp = tracee.regs.gpr[X86_RSP];
	begun.first = *unfinished;
}

static bool continues(void)
{
	return begun.ip == tracee.regs.ip && begun.sp == tracee.regs.gpr[X86_RSP];
}

void step_registers(struct itrace_registers *registers, bool as_begun)
{
	struct x86_regs regs = tracee.regs;

	/* A gather or scatter changes none of them. */
	if (as_begun && continues() && begun.first.flags) {
		regs.gpr[X86_RAX] = begun.first.ax;
		regs.gpr[X86_RCX] = begun.first.cx;
		regs.gpr[X86_RSI] = begun.first.si;
		regs.gpr[X86_RDI] = begun.first.di;
		regs.flags = begun.first.flags;
	}
	x86_list_registers(registers, &regs);
}

static bool restarts(void)
{
	u64 error = -tracee.regs.gpr[X86_RAX];

	return (s64)tracee.raw.orig_rax >= 0 && error >= RESTART_FIRST && error <= RESTART_LAST;
}

bool step_is_due(void)
{
	return continues() || restarts();
}

static void read_values(struct itrace_accesses *accesses, unsigned int kind)
{
	for (struct itrace_access *at = accesses->list; at < accesses->list + accesses->count; at++)
		if (at->flags == kind && at->size <= sizeof(at->value) &&
		    tracee_peek(at->addr, at->value, at->size) == at->size)
			at->flags |= ITRACE_ACCESS_VALUE;
}

static void before_step(const struct x86_insn *decoded, struct itrace_accesses *accesses)
{
	const struct x86_regs *regs = &tracee.regs;
	u8 indices[ITRACE_VALUE_MAX];

	if ((decoded->special == X86_SPECIAL_REP || decoded->lanes.kind) && !continues())
		step_begun(&(struct x86_unfinished){
			.cx = decoded->lanes.kind ? tracee_mask(decoded) : regs->gpr[X86_RCX],
			.si = regs->gpr[X86_RSI],
			.di = regs->gpr[X86_RDI],
			.ax = regs->gpr[X86_RAX],
			.flags = decoded->lanes.kind ? 0 : regs->flags,
		});
	if (decoded->lanes.kind) {
		tracee_reader.read_vector(decoded->lanes.index, indices, sizeof(indices));
		x86_lane_accesses(decoded, x86_effective_address(decoded, regs),
				  regs->seg_base[decoded->segment], begun.first.cx, indices,
				  accesses);
	} else {
		x86_accesses(decoded, regs, accesses);
	}
	read_values(accesses, 0);
}

static void after_step(const struct x86_insn *decoded, struct itrace_accesses *accesses)
{
	struct x86_regs first = tracee.regs;

	if (decoded->special == X86_SPECIAL_REP) {
		first.gpr[X86_RCX] = begun.first.cx;
		first.gpr[X86_RSI] = begun.first.si;
		first.gpr[X86_RDI] = begun.first.di;
		x86_rep_accesses(decoded, &first, &tracee.regs, accesses);
		read_values(accesses, 0);
	}
	if (decoded->special == X86_SPECIAL_REP || decoded->lanes.kind)
		begun.ip = 0;
	read_values(accesses, ITRACE_ACCESS_STORE);
}

static void forget(struct itrace_area *area, u64 start, u64 size)
{
	u64 end = start + size;

	if (maps_forget(&start, &end))
		itrace_area_retire(area, start, end - 1);
	while (!itrace_area_tidy(area))
		;
}

static void record_syscall(struct itrace_area *area, u64 number, const u64 *gpr)
{
	u64 numbers[] = { itrace_zigzag(number), 0, gpr[X86_RDI], gpr[X86_RSI], gpr[X86_RDX],
			  gpr[X86_R10], gpr[X86_R8], gpr[X86_R9] };
	u64 result = tracee.regs.gpr[X86_RAX];

	output_stamp();
	output_event(ITRACE_REC_SYSCALL, numbers, sizeof(numbers) / sizeof(*numbers), NULL);
	if (tracee.ended)
		return;
	output_stamp();
	memory_after_call();
	output_event(ITRACE_REC_SYSRET, &(u64){ itrace_zigzag(result) }, 1, NULL);
	memory_after_sysret();
	if (number == SYS_mmap)
		forget(area, result, gpr[X86_RSI]);
	if (number == SYS_mremap)
		forget(area, result, gpr[X86_RDX]);
	if (number == SYS_munmap || number == SYS_mprotect || number == SYS_pkey_mprotect ||
	    number == SYS_mremap)
		forget(area, gpr[X86_RDI], gpr[X86_RSI]);
}

int step(struct itrace_area *area, int signal)
{
	struct itrace_executed insn = { .ip = tracee.regs.ip - (restarts() ? SYSCALL_SIZE : 0) };
	u64 number = restarts() ? tracee.raw.orig_rax : tracee.regs.gpr[X86_RAX];
	struct x86_regs before = tracee.regs;
	const siginfo_t *info = &tracee.info, delivered = *info;
	struct x86_insn decoded;
	bool known, stepped;

	known = !x86_decode(insn.code, tracee_peek(insn.ip, insn.code, sizeof(insn.code)), true,
			    &decoded);
	if (known) {
		insn.size = decoded.size;
		insn.kind = decoded.kind;
		insn.atomic = x86_is_atomic(&decoded);
		before_step(&decoded, &insn.accesses);
		/* The process may be gone afterwards. */
		map_at(insn.ip);
	}
	step_registers(&insn.before, true);
	if (restarts())
		insn.before.values[X86_RAX] = number;
	if (insn.kind == ITRACE_INSN_SYSCALL)
		memory_before_call(number, before.gpr);
	insn.began = nanoseconds(CLOCK_MONOTONIC);
	tracee_run(true, signal);

	if (tracee.ended) {
		stepped = insn.kind == ITRACE_INSN_SYSCALL && !signal;
	} else {
		/* The start of a handler is told by a trap of a third kind. */
		if (info->si_signo == SIGTRAP && info->si_code == SIGTRAP) {
			output_signal(&delivered, tracee.regs.ip);
			memory_frame();
			return 0;
		}
		stepped = info->si_signo == SIGTRAP &&
			  (info->si_code == TRAP_TRACE || info->si_code == TRAP_BRKPT);
	}
	if (stepped && !known)
		errx(2, "cannot decode the instruction at %#llx", insn.ip);
	if (stepped && begun.ip == insn.ip && continues())
		return 0;
	if (stepped ||
	    (known && decoded.special == X86_SPECIAL_TRAP && tracee.regs.ip != insn.ip)) {
		insn.next_ip = tracee.regs.ip;
		after_step(&decoded, &insn.accesses);
		insn.after = insn.before;
		if (insn.kind != ITRACE_INSN_SYSCALL)
			step_registers(&insn.after, false);
		if (insn.accesses.unknown)
			memory_saved_area(&decoded, &before);
		output_step(&insn);
		if (insn.kind == ITRACE_INSN_SYSCALL)
			record_syscall(area, number, before.gpr);
	}
	return stepped || tracee.ended ? 0 : info->si_signo;
}
