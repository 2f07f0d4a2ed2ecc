// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "stepped.h"

#define SYSCALL_OPCODE 0x050f

uint64_t stepped_ip(pid_t pid)
{
	struct user_regs_struct regs;

	/* Unlike the register set, this has one layout for 32-bit programs too. */
	if (ptrace(PTRACE_GETREGS, pid, NULL, &regs))
		err(1, "the registers of %d", pid);
	return regs.rip;
}

/* With the trap flag set, Bochs would trap in the kernel after syscall, and the kernel warn. */
enum next_step stepped_prepare(pid_t pid)
{
	uint16_t opcode = ptrace(PTRACE_PEEKTEXT, pid, stepped_ip(pid), NULL);

	return opcode == SYSCALL_OPCODE ? NEXT_SYSCALL : NEXT_STEP;
}
