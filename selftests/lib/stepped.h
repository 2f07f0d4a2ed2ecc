/* SPDX-License-Identifier: GPL-2.0 */
/* The architecture's part of the stepper, in arch/. The process is in a ptrace stop. */
#ifndef SELFTEST_STEPPED_H
#define SELFTEST_STEPPED_H

#include <stdint.h>
#include <sys/types.h>

uint64_t stepped_ip(pid_t pid);
/* Returns the same, and gives the registers as a trace lists them. On x86-64 only. */
uint64_t stepped_list(pid_t pid, uint64_t *registers);

enum next_step {
	NEXT_STEP,
	NEXT_SYSCALL,	/* a system call that a step would run on from, or upset */
	/*
	 * It has been done in the processor's place: a conditional store, which would fail
	 * for ever as a step loses the reservation, or what would show or keep the trap flag.
	 */
	NEXT_DONE,
};

/* How to get past the next instruction */
enum next_step stepped_prepare(pid_t pid);

/* For those two, from stepper.c. @request is PTRACE_GETREGSET or PTRACE_SETREGSET. */
void stepped_registers(int request, pid_t pid, void *registers, size_t size);
uint32_t stepped_word(pid_t pid, uint64_t address);
void stepped_write(pid_t pid, uint64_t address, const void *data, size_t size);

#endif
