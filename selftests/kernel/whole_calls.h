/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For a program whose calls must be followed to their end. When lockdep meets
 * locks that it has not seen together, it searches its graph with interrupts off
 * for longer than a call is stepped. So its proofs are off while the program runs.
 */
#ifndef KERNEL_WHOLE_CALLS_H
#define KERNEL_WHOLE_CALLS_H

#include "support/subject.h"
#include "util.h"

#define PROVE_LOCKING "/proc/sys/kernel/prove_locking"

static pid_t proofs_stopped_by;

static void __attribute__((constructor)) stop_proofs(void)
{
	if (!on_debug_kernel())
		return;
	check(!write_file(PROVE_LOCKING, "0"));
	proofs_stopped_by = getpid();
}

static void __attribute__((destructor)) resume_proofs(void)
{
	if (getpid() == proofs_stopped_by)
		check(!write_file(PROVE_LOCKING, "1"));
}

#endif
