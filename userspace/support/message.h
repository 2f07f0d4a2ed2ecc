/* SPDX-License-Identifier: GPL-2.0 */
/* What the command says on standard error, and how it ends on a failure. */
#ifndef SUPPORT_MESSAGE_H
#define SUPPORT_MESSAGE_H

#include <stdio.h>

#include <itrace/itrace.h>

#include "lib/base/util.h"

#define EXIT_USAGE	2

/* The subcommand whose help usage_error() points to, or NULL */
extern const char *command_name;
/* The status that die() exits with */
extern int failure_status;

/* Messages go to standard error, with control characters escaped. */
void say(const char *format, ...) __printf(1, 2);
_Noreturn void die(const char *format, ...) __printf(1, 2);
_Noreturn void usage_error(const char *format, ...) __printf(1, 2);
/* Dies with itrace_error() if a library call failed. */
int check(int result);

#endif
