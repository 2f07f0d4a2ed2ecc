/* SPDX-License-Identifier: GPL-2.0 */
/* The arguments and results of system calls, as text. */
#ifndef CLI_CALLS_SYSCALLS_H
#define CLI_CALLS_SYSCALLS_H

#include "cli/calls/arguments.h"

/* At its SYSCALL and its SYSRET. The first gives @call its name too. */
void describe_syscall(struct scribe *scribe, struct call *call, const struct itrace_event *event);
void describe_sysret(struct scribe *scribe, struct call *call, const struct itrace_event *event);

#endif
