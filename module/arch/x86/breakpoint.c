// SPDX-License-Identifier: GPL-2.0
/*
 * Uprobes goes by an instruction's opcode byte, whatever map or prefix it has: it
 * takes some VEX instructions for jumps and returns, and "xchg %eax, %r8d" for a nop.
 * It emulates calls without the shadow stack, and refuses lock and most segment
 * prefixes. A copy that it runs out of line gives its address away in system calls,
 * x87 state and SIGFPE, and its trap flag in pushf. From Linux 6.18 it turns some
 * long nops into calls. So it gets only the plain instructions below.
 */

#include <linux/compat.h>

#include <asm/unistd.h>

#include "arch.h"

#define ANY	0xff

/* @forms has a bit for each value of the ModRM byte's reg field that is allowed. */
struct opcodes {
	u8 first, last, forms;
};

static const struct opcodes one_byte[] = {
	{ 0x50, 0x5f, ANY },	/* push, pop */
	{ 0x63, 0x63, ANY },	/* movsxd */
	{ 0x68, 0x6b, ANY },	/* push, imul */
	{ 0x80, 0x81, ANY },	/* arithmetic */
	{ 0x83, 0x8b, ANY },	/* arithmetic, test, xchg, mov */
	{ 0x8d, 0x8d, ANY },	/* lea */
	{ 0x98, 0x99, ANY },	/* sign extensions */
	{ 0xa8, 0xa9, ANY },	/* test */
	{ 0xb0, 0xc1, ANY },	/* mov, shifts */
	{ 0xc6, 0xc7, 0x01 },	/* mov */
	{ 0xc9, 0xc9, ANY },	/* leave */
	{ 0xd0, 0xd3, ANY },	/* shifts */
	{ 0xf6, 0xf7, 0x3d },	/* test, not, neg, mul */
	{ 0xfe, 0xff, 0x03 },	/* inc, dec */
	{}
};

/* Not the long nops, which some kernels turn into calls that write below the stack pointer. */
static const struct opcodes two_byte[] = {
	{ 0x10, 0x11, ANY },	/* movups and its kin */
	{ 0x1e, 0x1e, 0x80 },	/* endbr */
	{ 0x28, 0x29, ANY },	/* movaps */
	{ 0x40, 0x4f, ANY },	/* cmov */
	{ 0x57, 0x57, ANY },	/* xorps */
	{ 0x6e, 0x6f, ANY },	/* movd, movdqu */
	{ 0x90, 0x9f, ANY },	/* setcc */
	{ 0xaf, 0xaf, ANY },	/* imul */
	{ 0xb6, 0xb7, ANY },	/* movzx */
	{ 0xbe, 0xbf, ANY },	/* movsx */
	{ 0xef, 0xef, ANY },	/* pxor */
	{}
};

static bool listed(const struct opcodes *list, const u8 *code)
{
	for (; list->forms; list++)
		if (code[0] >= list->first && code[0] <= list->last)
			return list->forms & BIT(code[1] >> 3 & 7);
	return false;
}

/* nop, ret and direct jumps, none with a prefix. */
static bool is_plain_flow(const u8 *code)
{
	return code[0] == 0x90 || code[0] == 0xc3 || code[0] == 0xe9 || code[0] == 0xeb ||
	       (code[0] & 0xf0) == 0x70 || (code[0] == 0x0f && (code[1] & 0xf0) == 0x80);
}

bool itrace_arch_suits_uprobe(const u8 *code, unsigned int size)
{
	bool repeats = code[0] == 0xf2 || code[0] == 0xf3;

	if (is_plain_flow(code))
		return true;
	/* One prefix at most. In 32-bit code a REX byte is inc or dec, which suit too. */
	code += repeats || code[0] == 0x64 || code[0] == 0x66;
	code += (code[0] & 0xf0) == 0x40;
	if (code[0] == 0x0f)
		return listed(two_byte, code + 1);
	return !repeats && ((code[0] < 0x40 && (code[0] & 7) < 6) || listed(one_byte, code));
}

/* "int $3" has two bytes. */
bool itrace_arch_traps_at(u64 addr)
{
	u64 last, before;

	return !itrace_arch_peek_user(addr, 1, &last) || last == 0xcc ||
	       (last == 3 && (!itrace_arch_peek_user(addr - 1, 1, &before) || before == 0xcd));
}

bool itrace_arch_takes_breakpoints(struct mm_struct *mm)
{
	return true;
}

void itrace_arch_flush_code(void *code)
{
}

bool itrace_arch_syscall_forks(long nr)
{
	enum { IA32_FORK = 2, IA32_CLONE = 120, IA32_VFORK = 190 };

	if (in_ia32_syscall())
		return nr == IA32_FORK || nr == IA32_CLONE || nr == IA32_VFORK || nr == __NR_clone3;
	return nr == __NR_fork || nr == __NR_clone || nr == __NR_vfork || nr == __NR_clone3;
}
