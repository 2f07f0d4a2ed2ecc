/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's names for compiler extensions. */
#ifndef SHIM_LINUX_COMPILER_H
#define SHIM_LINUX_COMPILER_H

#include <sys/cdefs.h>

#define likely(x)	__builtin_expect(!!(x), 1)
#define unlikely(x)	__builtin_expect(!!(x), 0)
#define noinline	__attribute__((__noinline__))
#define fallthrough	__attribute__((__fallthrough__))

#endif
