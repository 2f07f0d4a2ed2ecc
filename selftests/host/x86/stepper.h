/* SPDX-License-Identifier: GPL-2.0 */
/* Single-steps test code in this process with all of its state in view, by way of signal frames. */
#ifndef STEPPER_H
#define STEPPER_H

#include <signal.h>

#include "processor.h"

#define XSAVE_MAX	4096

struct whole_state {
	struct x86_regs regs;
	union {
		struct _libc_fpstate legacy;
		u8 xsave[XSAVE_MAX];
	};
};

/* Gives the x87, vector and mask registers random contents, with @small numbers for indices. */
void randomize_extended(struct whole_state *state, bool small);
bool same_extended(const struct whole_state *a, const struct whole_state *b);
void read_vector_of(const struct whole_state *state, unsigned int number, void *to,
		    unsigned int size);
/* A bit for each lane. */
u64 mask_of(const struct whole_state *state, const struct x86_lanes *lanes);

/*
 * Shows @look the state before each instruction, until it returns false. After a
 * fault it is shown once more, with the @signal and its address; otherwise those are 0.
 */
void step_through(const struct whole_state *start,
		  bool (*look)(const struct whole_state *now, int signal, u64 addr));
/* Gives the signals back to processor_step(). */
void stepping_done(void);

#endif /* STEPPER_H */
