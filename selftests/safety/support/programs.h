/* SPDX-License-Identifier: GPL-2.0 */
/* Tracing programs that know nothing of the tests. */
#ifndef PROGRAMS_H
#define PROGRAMS_H

#include "audit.h"

/* @argv succeeds and prints the same untraced and traced, and its trace is exact. */
struct audit run_as_untraced(struct group *group, char *const argv[]);
/* The stressor passes --verify in a worker process that was traced. */
void expect_stressor_passes(const char *engine, const char *stressor, const char *options);

#endif
