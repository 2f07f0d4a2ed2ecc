/* SPDX-License-Identifier: GPL-2.0 */
/* User memory on the host, at an offset. x86_mem_refill() alone decides what may be accessed. */
#ifndef SHIM_ARCH_X86_USER_H
#define SHIM_ARCH_X86_USER_H

#include <linux/compiler.h>
#include <linux/types.h>
#include <sys/user.h>

#define X86_MEM_USER_END	0x7ffffffff000ULL

struct x86_user {
	u64 offset;
	const volatile u8 *flushed;	/* a test may put this where the program stores */
};

#define x86_user_flushed(user)	((user)->flushed && *(user)->flushed)
#define x86_user_open()		((void)0)
#define x86_user_close()	((void)0)

static __always_inline void *x86_user_pointer(const struct x86_user *user, u64 addr)
{
	return (void *)(addr + user->offset);
}

/* Constant sizes, as a call to memcpy() would spoil the vector registers. */
#define COPY_SIZED(to, from, size)				\
	((size) == 8 ? __builtin_memcpy(to, from, 8) :		\
	 (size) == 4 ? __builtin_memcpy(to, from, 4) :		\
	 (size) == 2 ? __builtin_memcpy(to, from, 2) : __builtin_memcpy(to, from, 1))

static __always_inline bool x86_user_load(const struct x86_user *user, u64 addr, unsigned int size,
					  u64 *value)
{
	u64 loaded = 0;

	COPY_SIZED(&loaded, x86_user_pointer(user, addr), size);
	*value = loaded;
	return true;
}

static __always_inline bool x86_user_store(const struct x86_user *user, u64 addr, unsigned int size,
					   u64 value)
{
	COPY_SIZED(x86_user_pointer(user, addr), &value, size);
	return true;
}

static __always_inline bool x86_user_exchange(const struct x86_user *user, u64 addr,
					      unsigned int size, u64 *old, u64 new)
{
	u64 expected = *old;

	return x86_user_load(user, addr, size, old) && *old == expected &&
	       x86_user_store(user, addr, size, new);
}

#define MOVE_VECTOR(text, pointer) ({ asm volatile(text : : "r" (pointer) : "memory"); })

static __always_inline bool x86_user_load_vector(const struct x86_user *user, u64 addr, bool wide,
						 bool aligned)
{
	if (wide)
		MOVE_VECTOR("vmovdqu (%0), %%ymm0", x86_user_pointer(user, addr));
	else if (aligned)
		MOVE_VECTOR("vmovdqa (%0), %%xmm0", x86_user_pointer(user, addr));
	else
		MOVE_VECTOR("vmovdqu (%0), %%xmm0", x86_user_pointer(user, addr));
	return true;
}

static __always_inline bool x86_user_store_vector(const struct x86_user *user, u64 addr, bool wide,
						  bool aligned)
{
	if (wide)
		MOVE_VECTOR("vmovdqu %%ymm0, (%0)", x86_user_pointer(user, addr));
	else if (aligned)
		MOVE_VECTOR("vmovdqa %%xmm0, (%0)", x86_user_pointer(user, addr));
	else
		MOVE_VECTOR("vmovdqu %%xmm0, (%0)", x86_user_pointer(user, addr));
	return true;
}

#endif
