/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's names for compiler extensions. */
#ifndef SHIM_LINUX_COMPILER_H
#define SHIM_LINUX_COMPILER_H

#include <sys/cdefs.h>

#define likely(x)	__builtin_expect(!!(x), 1)
#define unlikely(x)	__builtin_expect(!!(x), 0)

#define barrier()	({ asm volatile("" : : : "memory"); })
#define READ_ONCE(x)	(*(const volatile typeof(x) *)&(x))

#define ATTRIBUTE(...)	__attribute__((__VA_ARGS__))
#define noinline	ATTRIBUTE(__noinline__)
#define __flatten	ATTRIBUTE(__flatten__)
#define __aligned(n)	ATTRIBUTE(__aligned__(n))
#define __cold		ATTRIBUTE(__cold__)
#define __maybe_unused	ATTRIBUTE(__unused__)
#define __section(name)	ATTRIBUTE(__section__(name))
#define __printf(a, b)	ATTRIBUTE(format(printf, a, b))

#endif
