/* SPDX-License-Identifier: GPL-2.0 */
/* The interpreter's memory on the host: one window, whose start is read-only. */
#ifndef SHIM_ARCH_X86_MEM_H
#define SHIM_ARCH_X86_MEM_H

#include <linux/types.h>
#include <string.h>

#define X86_MEM_USER_END	0x7ffffffff000ULL

struct x86_mem {
	u8 *bytes;
	u64 start, size;
	u64 read_only;	/* bytes at the start */
};

static inline u8 *x86_mem_find(struct x86_mem *mem, u64 addr, unsigned int size, u64 lowest)
{
	u64 offset = addr - mem->start;

	return offset >= lowest && offset <= mem->size - size ? mem->bytes + offset : NULL;
}

static inline bool x86_mem_load(struct x86_mem *mem, u64 addr, unsigned int size, u64 *value)
{
	const u8 *bytes = x86_mem_find(mem, addr, size, 0);

	if (!bytes)
		return false;
	*value = 0;
	memcpy(value, bytes, size);
	return true;
}

static inline bool x86_mem_store(struct x86_mem *mem, u64 addr, unsigned int size, u64 value)
{
	u8 *bytes = x86_mem_find(mem, addr, size, mem->read_only);

	if (!bytes)
		return false;
	memcpy(bytes, &value, size);
	return true;
}

#endif
