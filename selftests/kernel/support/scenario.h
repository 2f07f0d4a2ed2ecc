/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whole programs, traced into the kernel on two CPUs. Each function checks the
 * program's results and every change of address, and exits if one is wrong.
 */
#ifndef KERNEL_SCENARIO_H
#define KERNEL_SCENARIO_H

#include "flow.h"

/* Parts of workloads/calls.c, with spaces between them. */
struct flow follow_uses(const char *uses);

struct flow follow_pipeline(void);
/* Joins stress-ng once its stressors run, and leaves after so many kernel instructions. */
struct flow follow_stressors(const char *names, uint64_t instructions);

/* All three. */
void follow_everything(void);

#endif
