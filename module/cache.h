/* SPDX-License-Identifier: GPL-2.0 */
/* Each CPU's block cache, which all groups share. */
#ifndef ITRACE_CACHE_H
#define ITRACE_CACHE_H

#include <linux/percpu.h>

#include "block.h"

/* Valid on every online CPU between the two calls, which sleep. */
DECLARE_PER_CPU(struct itrace_cache *, itrace_cache);
int itrace_caches_start(void);
void itrace_caches_stop(void);

#endif /* ITRACE_CACHE_H */
