/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the threads of targets into the table. Under the control lock. */
#ifndef ITRACE_CLAIM_H
#define ITRACE_CLAIM_H

#include "control/target.h"
#include "stream/stream.h"

/* Finds what would make claiming fail, with nothing changed. */
int itrace_claim_check(struct itrace_group *group, const struct itrace_targets *targets);

/* The hooks must be started. The threads, and those they hand tracing on to, get @origin. */
int itrace_claim_all(struct itrace_group *group, const struct itrace_target *target, u64 origin);

#endif /* ITRACE_CLAIM_H */
