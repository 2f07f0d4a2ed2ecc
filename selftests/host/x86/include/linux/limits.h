/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's own limits, on top of those that it exports. */
#ifndef SHIM_LINUX_LIMITS_H
#define SHIM_LINUX_LIMITS_H

#include_next <linux/limits.h>

#define S32_MAX	0x7fffffff
#define U64_MAX	(~0ULL)

#endif
