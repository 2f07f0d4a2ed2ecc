/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of this folder share. They trace jobs as the kernel suite does. */
#ifndef PPC64LE_POWER_H
#define PPC64LE_POWER_H

#include <sys/auxv.h>
#include <sys/mman.h>

#include "../../kernel/support/subject.h"
#include "test.h"

#define CR0_EQUAL 0x20000000

/* Zeroed. With MAP_SHARED, a job's results can be left there. */
static inline void *map(size_t size, int protection, int sharing)
{
	void *memory = mmap(NULL, size, protection, sharing | MAP_ANONYMOUS, -1, 0);

	check(memory != MAP_FAILED);
	return memory;
}

static inline void *shared(size_t size)
{
	return map(size, PROT_READ | PROT_WRITE, MAP_SHARED);
}

/* The next run of the instruction at @ip. There must be one. */
static inline const struct itrace_event *next_at(struct itrace_reader *reader, const void *ip)
{
	for_each_event_of(event, reader, ITRACE_EVENT_INSN)
		if (event->insn.code->ip == (uintptr_t)ip)
			return event;
	errx(1, "the trace lacks the instruction at %p", ip);
}

static inline bool is_power10(void)
{
	return getauxval(AT_HWCAP2) & PPC_FEATURE2_ARCH_3_1;
}

#endif
