/* SPDX-License-Identifier: GPL-2.0 */
/* Where x86-64 Linux keeps the general registers in a signal's frame: see struct sigcontext. */
#ifndef ANALYSIS_ORIGIN_SIGNAL_FRAME_H
#define ANALYSIS_ORIGIN_SIGNAL_FRAME_H

#include <itrace/registers.h>

/* The frame begins with the handler's return address, and then comes the struct ucontext. */
#define FRAME_CONTEXT	8
#define FRAME_REGISTERS	(FRAME_CONTEXT + 40)

static const uint8_t frame_registers[] = {
	ITRACE_X86_R8, ITRACE_X86_R9, ITRACE_X86_R10, ITRACE_X86_R11,
	ITRACE_X86_R12, ITRACE_X86_R13, ITRACE_X86_R14, ITRACE_X86_R15,
	ITRACE_X86_RDI, ITRACE_X86_RSI, ITRACE_X86_RBP, ITRACE_X86_RBX,
	ITRACE_X86_RDX, ITRACE_X86_RAX, ITRACE_X86_RCX, ITRACE_X86_RSP,
};

#endif
