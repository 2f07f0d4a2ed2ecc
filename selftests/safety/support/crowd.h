/* SPDX-License-Identifier: GPL-2.0 */
/* Many tasks at once. */
#ifndef CROWD_H
#define CROWD_H

#include "group.h"

/* Traces @processes and one more with @threads, each with its own amount of work to count. */
void expect_crowd_counted(struct group *group, unsigned int processes, unsigned int threads);
/* Two traced and two untraced threads share counters; each traced one adds @rounds to them. */
void expect_shared_totals(struct group *group, unsigned long rounds);

#endif
