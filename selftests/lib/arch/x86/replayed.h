/* SPDX-License-Identifier: GPL-2.0 */
/* The registers that libitrace replays, held against those that the stepper saw. */
#ifndef SELFTEST_REPLAYED_H
#define SELFTEST_REPLAYED_H

#include "stepper.h"

/*
 * Each instruction of the trace that matches the glob must have all the registers of its step.
 * They may differ only by what came from a system call, the clock, or a load whose value
 * is another in @other_run. Returns before how many instructions any did.
 */
size_t expect_stepped_registers(const char *trace, const char *other_run,
				const struct steps *steps);

/*
 * For a program whose runs agree in every value: the trace's instructions from its exec on, or
 * all if it has none, must be among @steps, in order. Returns how many they are.
 */
size_t expect_among_steps(const char *trace, const struct steps *steps);

/* What the stepper would have seen, for a run that is too long for it. */
struct steps steps_of_trace(const char *trace);

/* "itrace verify" must pass. */
void expect_verified(const char *trace);

#endif
