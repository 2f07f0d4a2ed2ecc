// SPDX-License-Identifier: GPL-2.0
#include <asm/processor-flags.h>
#include <err.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "stepped.h"

#define SYSCALL_OPCODE 0x050f
#define PUSHF_OPCODE 0x9c
#define POPF_OPCODE 0x9d
#define CODE_64 0x33

static struct user_regs_struct registers_of(pid_t pid)
{
	struct user_regs_struct regs;

	/* Unlike the register set, this has one layout for 32-bit programs too. */
	if (ptrace(PTRACE_GETREGS, pid, NULL, &regs))
		err(1, "the registers of %d", pid);
	return regs;
}

uint64_t stepped_ip(pid_t pid)
{
	return registers_of(pid).rip;
}

static uint64_t own_flags(const struct user_regs_struct *regs)
{
	return regs->eflags & ~(X86_EFLAGS_TF | X86_EFLAGS_RF);
}

uint64_t stepped_list(pid_t pid, uint64_t *registers)
{
	const struct user_regs_struct r = registers_of(pid);
	const uint64_t list[] = {
		r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi, r.r8, r.r9, r.r10, r.r11,
		r.r12, r.r13, r.r14, r.r15, own_flags(&r), r.fs_base, r.gs_base,
	};

	memcpy(registers, list, sizeof(list));
	return r.rip;
}

/* With the trap flag set, Bochs would trap in the kernel after syscall, and the kernel warn. */
enum next_step stepped_prepare(pid_t pid)
{
	struct user_regs_struct regs = registers_of(pid);
	uint16_t opcode = ptrace(PTRACE_PEEKTEXT, pid, regs.rip, NULL);

	if (regs.cs == CODE_64 && (uint8_t)opcode == PUSHF_OPCODE) {
		regs.rsp -= sizeof(uint64_t);
		stepped_write(pid, regs.rsp, &(uint64_t){ own_flags(&regs) }, sizeof(uint64_t));
	} else if (regs.cs == CODE_64 && (uint8_t)opcode == POPF_OPCODE) {
		regs.eflags = ptrace(PTRACE_PEEKDATA, pid, regs.rsp, NULL);
		regs.rsp += sizeof(uint64_t);
	} else {
		return opcode == SYSCALL_OPCODE ? NEXT_SYSCALL : NEXT_STEP;
	}
	regs.rip++;
	stepped_registers(PTRACE_SETREGSET, pid, &regs, sizeof(regs));
	return NEXT_DONE;
}
