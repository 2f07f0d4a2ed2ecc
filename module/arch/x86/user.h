/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Single accesses to user addresses, with page faults off. Each fails, having
 * changed nothing, if the processor refuses it. They go between an open and a
 * close, which are dear, and between which objtool allows no call.
 *
 * They fail at a machine check too, which the kernel's own accessors survive
 * only for some opcodes. The processor then repeats the access in user mode,
 * where an uncorrected memory error costs no more than a SIGBUS.
 */
#ifndef ITRACE_X86_USER_H
#define ITRACE_X86_USER_H

#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/uaccess.h>

#include <asm/asm.h>

#include "compat.h"

#define X86_MEM_USER_END	TASK_SIZE_MAX

struct x86_user {
	u64 mask;			/* keeps a mispredicted access out of the kernel */
	const atomic64_t *generation;	/* x86_flush_generation() */
	u64 flushes;			/* its value before any page was looked up */
};

/*
 * Goes up before each flush of the task's TLB. Interrupts off do not hold a flush
 * back: the processor may broadcast it, or a hypervisor do it for a preempted CPU.
 */
static __always_inline const atomic64_t *x86_flush_generation(void)
{
	return &current->active_mm->context.tlb_gen;
}

/* Whether a page that was looked up may have lost a right since. */
static __always_inline bool x86_user_flushed(const struct x86_user *user)
{
	return arch_atomic64_read(user->generation) != user->flushes;
}

#define x86_user_open()		__uaccess_begin()
#define x86_user_close()	__uaccess_end()

static __always_inline void __user *x86_user_pointer(const struct x86_user *user, u64 addr)
{
	return u64_to_user_ptr(addr & user->mask);
}

/* An operand as large as any access. */
#define X86_AT(pointer)		(*(const u8 (*)[32])(__force const void *)(pointer))

/* Not asm goto: supported compilers miscompile that with outputs. */
#define X86_LOAD(mnemonic, modifier, from, loaded) ({					\
	unsigned long trap = 0;								\
											\
	asm volatile("1: " mnemonic " %[at], %" modifier "[to]\n2:\n"			\
		     _ASM_EXTABLE_TYPE(1b, 2b, EX_TYPE_FAULT_MCE_SAFE)			\
		     : [to] "=r" (loaded), "+a" (trap) : [at] "m" (X86_AT(from)));	\
	!trap;										\
})

/* From a user address or from the kernel's. */
static __always_inline bool x86_load(const void *from, unsigned int size, u64 *value)
{
	u64 loaded = 0;
	bool done;

	if (size == 8)
		done = X86_LOAD("movq", "q", from, loaded);
	else if (size == 4)
		done = X86_LOAD("movl", "k", from, loaded);
	else if (size == 1)
		done = X86_LOAD("movzbl", "k", from, loaded);
	else
		done = X86_LOAD("movzwl", "k", from, loaded);
	if (likely(done))
		*value = loaded;
	return done;
}

static __always_inline bool x86_user_load(const struct x86_user *user, u64 addr, unsigned int size,
					  u64 *value)
{
	return x86_load((__force void *)x86_user_pointer(user, addr), size, value);
}

#define X86_FIXUP(target)	_ASM_EXTABLE_TYPE(1b, target, EX_TYPE_DEFAULT_MCE_SAFE)
#define X86_USER_INSN(insn, label, ...) \
	asm_goto_output("1: " insn "\n" X86_FIXUP(%l[label]) : : __VA_ARGS__ : : label)

static __always_inline bool x86_user_store(const struct x86_user *user, u64 addr, unsigned int size,
					   u64 value)
{
	void __user *to = x86_user_pointer(user, addr);

	if (size == 8)
		X86_USER_INSN("movq %q1, %0", fault, "m" (X86_AT(to)), "r" (value));
	else if (size == 4)
		X86_USER_INSN("movl %k1, %0", fault, "m" (X86_AT(to)), "r" (value));
	else if (size == 1)
		X86_USER_INSN("movb %b1, %0", fault, "m" (X86_AT(to)), "q" (value));
	else
		X86_USER_INSN("movw %w1, %0", fault, "m" (X86_AT(to)), "r" (value));
	return true;
fault:
	return false;
}

#define X86_USER_EXCHANGE(modifier, to, old, new) ({					\
	bool done = false;								\
											\
	asm volatile("1: lock cmpxchg %" modifier "[value], (%[at]); sete %[done]\n2:\n"	\
		     X86_FIXUP(2b)							\
		     : [done] "+q" (done), "+a" (*(old))				\
		     : [at] "r" (to), [value] "q" (new) : "memory", "cc");		\
	done;										\
})

/*
 * A locked store of @new at an aligned @addr. It also fails unless *@old is there, and then sets
 * that to what is. A fault leaves it alone.
 */
static __always_inline bool x86_user_exchange(const struct x86_user *user, u64 addr,
					      unsigned int size, u64 *old, u64 new)
{
	void __user *to = x86_user_pointer(user, addr);

	if (size == 8)
		return X86_USER_EXCHANGE("q", to, old, new);
	if (size == 4)
		return X86_USER_EXCHANGE("k", to, old, new);
	if (size == 1)
		return X86_USER_EXCHANGE("b", to, old, new);
	return X86_USER_EXCHANGE("w", to, old, new);
}

/*
 * These two move 16 or 32 bytes to and from ymm0. Intel promises that 16 bytes
 * are one atomic access only of the instructions that demand them @aligned.
 */
static __always_inline bool x86_user_load_vector(const struct x86_user *user, u64 addr, bool wide,
						 bool aligned)
{
	void __user *from = x86_user_pointer(user, addr);

	if (wide)
		X86_USER_INSN("vmovdqu %0, %%ymm0", fault, "m" (X86_AT(from)));
	else if (aligned)
		X86_USER_INSN("vmovdqa %0, %%xmm0", fault, "m" (X86_AT(from)));
	else
		X86_USER_INSN("vmovdqu %0, %%xmm0", fault, "m" (X86_AT(from)));
	return true;
fault:
	return false;
}

static __always_inline bool x86_user_store_vector(const struct x86_user *user, u64 addr, bool wide,
						  bool aligned)
{
	void __user *to = x86_user_pointer(user, addr);

	if (wide)
		X86_USER_INSN("vmovdqu %%ymm0, %0", fault, "m" (X86_AT(to)));
	else if (aligned)
		X86_USER_INSN("vmovdqa %%xmm0, %0", fault, "m" (X86_AT(to)));
	else
		X86_USER_INSN("vmovdqu %%xmm0, %0", fault, "m" (X86_AT(to)));
	return true;
fault:
	return false;
}

#endif /* ITRACE_X86_USER_H */
