/* SPDX-License-Identifier: GPL-2.0 */
/* Comparing the events of two runs of one program. */
#ifndef SELFTEST_DIFFERENCE_H
#define SELFTEST_DIFFERENCE_H

#include <itrace/itrace.h>

/* Returns the first thing but values that tells two events apart, or "". @b may be NULL. */
const char *difference(const struct itrace_event *a, const struct itrace_event *b);
/* For accesses of the same size. */
bool same_value(const struct itrace_access *a, const struct itrace_access *b);
/*
 * The traces that match two globs must agree in all that the program did in user mode, values too,
 * from the function @from on, or from the start if that is NULL. Returns how many events that is.
 */
size_t expect_same_trace(const char *got, const char *wanted, const char *from);

#endif
