/* SPDX-License-Identifier: GPL-2.0 */
/* What the fast engine maps into a process. */
#ifndef AREAS_H
#define AREAS_H

#include <sys/types.h>

/* The size of those mappings. */
size_t area_bytes(pid_t pid);

#endif
