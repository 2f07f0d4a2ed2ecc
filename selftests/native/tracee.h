/* SPDX-License-Identifier: GPL-2.0 */
/* The one process that is traced, through ptrace. Failures end the program. */
#ifndef TRACEE_H
#define TRACEE_H

#include <signal.h>
#include <sys/user.h>

#include "arch/x86/compile/transfer.h"

extern struct tracee {
	pid_t pid;
	int status;		/* of the latest wait */
	bool ended;
	bool did_exec;		/* in the latest run, which the caller clears */
	siginfo_t info;		/* of the signal that stopped it */
	struct user_regs_struct raw;
	struct x86_regs regs;	/* the same, and what the next run starts from */
} tracee;

extern const struct x86_thread_reader tracee_reader;

/* Returns once it is about to run its first instruction. */
void tracee_start(char **command);
/* Until the next signal, which it does not get, or for one @step. It gets @signal first. */
void tracee_run(bool step, int signal);

/* An empty area, of which the process sees what it would under the module. */
struct itrace_area *tracee_map_area(unsigned int capacity);

/* Whether @signal is in one of the sets of /proc/PID/status. */
bool tracee_has_signal(const char *set, int signal);

size_t tracee_peek(u64 addr, void *to, size_t size);
/* A bit for each of the instruction's lanes. */
u64 tracee_mask(const struct x86_insn *insn);
void tracee_mend_x87(struct itrace_area *area);

#endif
