/* SPDX-License-Identifier: GPL-2.0 */
/* Runs one instruction on the real processor. */
#ifndef PROCESSOR_H
#define PROCESSOR_H

#include "lib/base/util.h"

/* Low enough for 32-bit addresses. The window is the only memory that test code is aimed at. */
#define CODE		0x10000000
#define WINDOW		0x10100000
#define WINDOW_SIZE	2048
#define YMM_COUNT	16
#define YMM_SIZE	32

struct state {
	uint64_t values[ITRACE_X86_RIP + 1];
	uint8_t vectors[YMM_COUNT][YMM_SIZE];
};

/* Returns a state with this thread's segment bases, which are not to be changed. */
struct state processor_start(void);
/* Executes what is at CODE. Returns 0, or the signal that it raised. */
int processor_step(struct state *state);

#endif
