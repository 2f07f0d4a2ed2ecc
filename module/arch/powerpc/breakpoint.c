// SPDX-License-Identifier: GPL-2.0
/*
 * Uprobes refuses larx, stcx., system calls and traps. What its emulator lacks
 * it runs out of line with nothing mended, so addresses that are relative to the
 * instruction come out wrong. Its trap ends a reservation, so a loop around one
 * would never end. So it gets only the plain instructions below, and none before a stcx.
 */

#include <asm/cacheflush.h>
#include <asm/kprobes.h>
#include <asm/unistd.h>

#include "arch.h"

static const struct {
	u32 mask, value;
} plain[] = {
	{ 0xf8000000, 0x28000000 },	/* cmpli, cmpi */
	{ 0xf8000000, 0x38000000 },	/* addi, addis */
	{ 0xf8000000, 0x60000000 },	/* ori, oris, nop */
	{ 0xfc000000, 0x54000000 },	/* rlwinm */
	{ 0xe4000000, 0x80000000 },	/* lwz, lbz, stw, stb */
	{ 0xfc000003, 0xe8000000 },	/* ld */
	{ 0xfc000002, 0xf8000000 },	/* std, stdu */
	{ 0xfc1fffff, 0x7c0802a6 },	/* mflr */
	{ 0xfc0007ff, 0x7c000378 },	/* or, mr */
	{ 0xfc0007ff, 0x7c000214 },	/* add */
};

static u32 word_at(const u8 *code)
{
	u32 word;

	memcpy(&word, code, sizeof(word));
	return word;
}

static bool is_store_conditional(u32 word)
{
	static const u16 extended[] = { 150, 182, 214, 694, 726 };
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(extended); i++)
		if ((word & 0xfc0007ff) == (0x7c000001 | extended[i] << 1))
			return true;
	return false;
}

bool itrace_arch_suits_uprobe(const u8 *code, unsigned int size)
{
	unsigned int i;

	for (i = 0; i < size; i += sizeof(u32))
		if (is_store_conditional(word_at(code + i)))
			return false;
	for (i = 0; i < ARRAY_SIZE(plain); i++)
		if ((word_at(code) & plain[i].mask) == plain[i].value)
			return true;
	return false;
}

bool itrace_arch_traps_at(u64 addr)
{
	u64 word;

	return !itrace_arch_peek_user(addr, sizeof(u32), &word) || is_trap(word);
}

bool itrace_arch_takes_breakpoints(struct mm_struct *mm)
{
	return true;
}

void itrace_arch_flush_code(void *code)
{
	flush_icache_range((unsigned long)code, (unsigned long)code + sizeof(u32));
}

bool itrace_arch_syscall_forks(long nr)
{
	return nr == __NR_fork || nr == __NR_clone || nr == __NR_vfork || nr == __NR_clone3;
}
