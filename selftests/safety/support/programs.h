/* SPDX-License-Identifier: GPL-2.0 */
/* Tracing programs that know nothing of the tests. */
#ifndef PROGRAMS_H
#define PROGRAMS_H

#include "audit.h"

/* @argv succeeds and prints the same untraced and traced, and its trace is exact. */
struct audit run_as_untraced(struct group *group, char *const argv[]);
/* Runs the @count stressors that these options name, together and with --verify. */
void expect_stressors_pass(const char *engine, const char *stressors, unsigned int count);

#endif
