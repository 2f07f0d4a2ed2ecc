/* SPDX-License-Identifier: GPL-2.0 */
/* Tests of 32-bit programs, for a fixture whose guest decides how they enter the kernel. */
#ifndef COMPAT_H
#define COMPAT_H

#include "group.h"

#define SYSCALL_OPCODE	"\x0f\x05"
#define SYSENTER_OPCODE	"\x0f\x34"

/* The trace's addresses are the ptrace stepper's, and @opcode is among its instructions. */
void expect_compat_steps(struct group *group, const char *program, const char *opcode);
/* A 64-bit program executes a 32-bit one, which takes a signal. */
void expect_compat_exec(struct group *group);

#endif
