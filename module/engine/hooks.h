/* SPDX-License-Identifier: GPL-2.0 */
/* The tracepoints and notifiers, which are registered only while there is a target. */
#ifndef ITRACE_HOOKS_H
#define ITRACE_HOOKS_H

int itrace_hooks_init(void);
/* Waits until the hooks have been stopped and no probe is running. */
void itrace_hooks_exit(void);

/* Under the control lock. Either may be called again. Stopping needs the table empty. */
int itrace_hooks_start(void);
void itrace_hooks_stop(void);

#endif /* ITRACE_HOOKS_H */
