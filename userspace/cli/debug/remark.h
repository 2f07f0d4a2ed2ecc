/* SPDX-License-Identifier: GPL-2.0 */
/* What gdb's user is told of a stop, where gdb has no words for it. */
#ifndef CLI_DEBUG_REMARK_H
#define CLI_DEBUG_REMARK_H

#include "cli/debug/server.h"

void remark_on_stop(struct server *server, const struct motion *motion);
/* Tells of itrace_error(). */
void remark_on_failure(struct server *server);
void remark(struct server *server, const char *format, ...) __printf(2, 3);

#endif
