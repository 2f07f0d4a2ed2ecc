// SPDX-License-Identifier: GPL-2.0
/*
 * Uprobes refuses exclusives, literal loads, system calls and branches that
 * authenticate, and its simulated branches skip the checks of branch targets.
 * Its trap clears the exclusive monitor, so a loop around one would never end.
 * So it gets only the plain instructions below, and none before a store-exclusive.
 */

#include <linux/uprobes.h>

#include <asm/cacheflush.h>
#include <asm/unistd.h>

#include "arch.h"
#include "decode.h"

static const struct {
	u32 mask, value;
} plain[] = {
	{ 0x1c000000, 0x10000000 },	/* data processing with an immediate */
	{ 0x0e000000, 0x0a000000 },	/* and with registers */
	{ 0x3a000000, 0x28000000 },	/* ldp, stp */
	{ 0x3b000000, 0x39000000 },	/* ldr, str with an unsigned offset */
	{ 0x3b200000, 0x38000000 },	/* and with a signed one */
	{ 0xffffffff, 0xd503201f },	/* nop */
	{ 0xffffff3f, 0xd503241f },	/* bti */
	{ 0xffffffbf, 0xd503233f },	/* paciasp, pacibsp */
};

static u32 word_at(const u8 *code)
{
	__le32 word;

	memcpy(&word, code, sizeof(word));
	return le32_to_cpu(word);
}

bool itrace_arch_suits_uprobe(const u8 *code, unsigned int size)
{
	unsigned int i;

	for (i = 0; i < size; i += A64_INSN_SIZE)
		if ((word_at(code + i) & 0x3fc00000) == 0x08000000)
			return false;
	for (i = 0; i < ARRAY_SIZE(plain); i++)
		if ((word_at(code) & plain[i].mask) == plain[i].value)
			return true;
	return false;
}

bool itrace_arch_traps_at(u64 addr)
{
	u64 word;

	return !itrace_arch_peek_user(addr, A64_INSN_SIZE, &word) ||
	       word == le32_to_cpu(UPROBE_SWBP_INSN);
}

bool itrace_arch_takes_breakpoints(struct mm_struct *mm)
{
	return !(mm->context.flags & MMCF_AARCH32);
}

void itrace_arch_flush_code(void *code)
{
	caches_clean_inval_pou((unsigned long)code, (unsigned long)code + A64_INSN_SIZE);
	/* An instruction cache may know the line only by the program's address. */
	icache_inval_all_pou();
}

bool itrace_arch_syscall_forks(long nr)
{
	return nr == __NR_clone || nr == __NR_clone3;
}
