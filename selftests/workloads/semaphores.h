/* SPDX-License-Identifier: GPL-2.0 */
/* SDT markers that are guarded by semaphores, as "dtrace -G" would make them. */
#ifndef WORKLOAD_SEMAPHORES_H
#define WORKLOAD_SEMAPHORES_H

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#define SEMAPHORE(provider, name) \
	volatile unsigned short provider##_##name##_semaphore \
	__attribute__((section(".probes"), visibility("hidden")))

#endif
