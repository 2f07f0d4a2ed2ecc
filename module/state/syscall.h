/* SPDX-License-Identifier: GPL-2.0 */
/* Works out what a system call has written to its caller's memory. Freestanding. */
#ifndef ITRACE_STATE_SYSCALL_H
#define ITRACE_STATE_SYSCALL_H

#include <linux/types.h>
#include <itrace/format.h>

#define ITRACE_SYSCALL_ARGS	6
#define ITRACE_SYSCALL_LENGTHS	8
/* The number of a call in another ABI than the kernel's own, which is never listed. */
#define ITRACE_FOREIGN_SYSCALL	(-1)

/* A thread's latest call. All zeros is a valid start. */
struct itrace_syscall {
	long nr;
	u64 args[ITRACE_SYSCALL_ARGS];
	s64 result;
	/* The room for socket addresses and options, which the call overwrites; -1 if unknown. */
	s32 lengths[ITRACE_SYSCALL_LENGTHS];
};

struct itrace_syscall_ops {
	/* Reads all of the range from the caller's memory, or fails. */
	bool (*peek)(u64 addr, void *to, size_t size);
	/* Whether a short read from @fd may have written to this, the rest of its buffer. */
	bool (*may_overrun)(int fd, u64 addr, u64 size);
	/* @cause is SYSCALL or PERHAPS. A @size of 0 is all memory, and comes last. */
	void (*wrote)(void *context, enum itrace_memory_cause cause, u64 addr, u64 size);
};

/* Before the call runs. Without @ops it has run already. */
void itrace_syscall_begin(struct itrace_syscall *call, long nr, const u64 *args,
			  const struct itrace_syscall_ops *ops);
/* @result is as the kernel has it, before a signal turns it into EINTR or a restart. */
void itrace_syscall_end(struct itrace_syscall *call, s64 result,
			const struct itrace_syscall_ops *ops, void *context);

/* Whether it has mapped more than plain private memory, so that a REGION record is due. */
bool itrace_syscall_mapped(const struct itrace_syscall *call);

#endif /* ITRACE_STATE_SYSCALL_H */
