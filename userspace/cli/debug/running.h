/* SPDX-License-Identifier: GPL-2.0 */
/* The requests that resume the process or say where it is to stop, and the replies at a stop. */
#ifndef CLI_DEBUG_RUNNING_H
#define CLI_DEBUG_RUNNING_H

#include "cli/debug/server.h"

handler_t tell_stop;
/* These get the whole request: c, C, s, S, bc or bs; and Z or z. */
handler_t resume, change_point;
handler_t resume_threads, pass_signals, catch_syscalls;

/* Notes that gdb has, or is about to ask for, the libraries of the current position. */
void tell_libraries(struct server *server);

#endif
