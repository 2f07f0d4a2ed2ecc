// SPDX-License-Identifier: GPL-2.0
/*
 * Mends a fault of QEMU's parallel CPUs, which shows without itrace.
 *
 * QEMU drops its translation of code just before a store to it, so another CPU can
 * translate the old byte again in between. When the kernel has patched its own text,
 * that leaves an int3 which is no longer in memory. One that is there still oopses.
 */

#include <linux/kdebug.h>
#include <linux/module.h>

#include <asm/special_insns.h>
#include <asm/text-patching.h>

/* A store that changes nothing, so that the code is translated again. */
static void touch_text(u8 *byte)
{
	unsigned long cr0 = read_cr0();

	/* Not write_cr0(), which would put the protection back. */
	asm volatile("mov %1, %%cr0; lock orb $0, %0; mov %2, %%cr0"
		     : "+m" (*byte) : "r" (cr0 & ~X86_CR0_WP), "r" (cr0) : "cc");
}

static int on_exception(struct notifier_block *block, unsigned long event, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	u8 *byte;

	if (event != DIE_INT3 || user_mode(regs))
		return NOTIFY_DONE;
	byte = (u8 *)regs->ip - INT3_INSN_SIZE;
	if (READ_ONCE(*byte) == INT3_INSN_OPCODE)
		return NOTIFY_DONE;
	touch_text(byte);
	regs->ip = (unsigned long)byte;
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = on_exception, .priority = INT_MIN };

static int __init stale_int3_init(void)
{
	return register_die_notifier(&notifier);
}
module_init(stale_int3_init);

MODULE_DESCRIPTION("Makes QEMU forget an int3 that the kernel has removed");
MODULE_LICENSE("GPL");
