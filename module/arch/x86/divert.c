// SPDX-License-Identifier: GPL-2.0
/* Hands the current thread to its copies, and takes it back. */

#include <linux/mman.h>
#include <linux/random.h>
#include <linux/sched.h>

#include <asm/debugreg.h>
#include <asm/pkru.h>
#include <asm/sync_core.h>
#include <asm/trap_pf.h>
#include <asm/trapnr.h>
#include <asm/tsc.h>
#include <asm/unistd.h>

#include "compile/plan.h"
#include "compile/transfer.h"
#include "compiled/port.h"
#include "mem.h"
#include "regs.h"
#include "rep.h"
#include "vector_state.h"

/* Well below the libraries, yet within what the sanitizers leave to the program. */
#define AREAS_START	0x7e8000000000UL
#define AREAS_SPREAD	(64UL * SZ_1G)

bool itrace_arch_may_divert(struct itrace_step *step, struct pt_regs *regs)
{
	/* The log has key 0. */
	return user_64bit_mode(regs) && !(regs->flags & (X86_EFLAGS_TF | X86_EFLAGS_AC)) &&
	       !hw_breakpoint_active() && !x86_has_shadow_stack() &&
	       !test_thread_flag(TIF_ADDR32) &&
	       !(current->utask && current->utask->active_uprobe) &&
	       !(read_pkru() & (PKRU_AD_BIT | PKRU_WD_BIT)) && !itrace_step_repeats(step, regs);
}

bool itrace_arch_compiles_step(const struct itrace_step *step)
{
	struct x86_plan plan = { .insn = step->arch.insn, .end = step->ip + step->arch.insn.size };

	return step->arch.decoded && plan.insn.long_mode && x86_plan(&plan, step->arch.values);
}

bool itrace_arch_may_time(void)
{
	return !check_tsc_unstable() && !test_thread_flag(TIF_NOTSC);
}

u64 itrace_arch_ticks(void)
{
	return rdtsc_ordered();
}

struct page *itrace_arch_code_page(u64 addr)
{
	unsigned long pfn;
	u64 flags;

	if (addr >= TASK_SIZE_MAX || !x86_mem_walk(addr, &pfn, &flags) || flags & _PAGE_NX ||
	    pte_flags_pkey(flags) || !pfn_valid(pfn))
		return NULL;
	return pfn_to_page(pfn);
}

void itrace_arch_divert(struct itrace_area *area, const struct itrace_block *block,
			struct pt_regs *regs, u32 room, u64 floor, u64 ceiling)
{
	struct x86_regs state;

	x86_regs_load(&state, regs, BIT(X86_FS) | BIT(X86_GS));
	x86_divert(area, block, &state, room, floor, ceiling);
	x86_regs_store(regs, &state);
	/* The code was written at another address. iret would see to that. */
	if (itrace_x86_has_fred())
		sync_core();
}

static bool mend_x87(struct fxregs_state *image, void *area)
{
	struct x86_x87_pointers pointers = { image->rip, image->rdp, image->fop };

	if (!x86_mend_x87(area, &pointers))
		return false;
	image->rip = pointers.ip;
	image->rdp = pointers.data;
	image->fop = pointers.opcode;
	return true;
}

static bool may_read(u64 addr)
{
	unsigned long pfn;
	u64 flags;

	return addr < TASK_SIZE_MAX && x86_mem_walk(addr, &pfn, &flags) &&
	       __pkru_allows_read(read_pkru(), pte_flags_pkey(flags));
}

/* The process names the address and sees the result, so it gets only what it could read itself. */
static size_t peek_for_log(u64 addr, void *to, size_t size)
{
	u8 bytes[ITRACE_VALUE_MAX];

	if (size > sizeof(bytes) || !may_read(addr) || !may_read(addr + size - 1) ||
	    x86_mem_peek(addr, bytes, size) != size)
		return 0;
	memcpy(to, bytes, size);
	return size;
}

void itrace_arch_put_back(struct itrace_area *area, struct itrace_step *step, struct pt_regs *regs,
			  struct itrace_stop *stop)
{
	static const struct x86_thread_reader reader = { peek_for_log, x86_read_vector };
	struct x86_unfinished unfinished;
	struct x86_regs state;

	step->arch.copy_ip = regs->ip;
	step->arch.copy_modifies = false;
	/* It has made a jump that no copy makes, and can only have changed the slots for that. */
	if (!itrace_area_holds(area, regs->ip) || !user_64bit_mode(regs)) {
		*stop = (struct itrace_stop) {
			.ip = regs->ip, .log_end = area->log_start, .spoiled = true,
		};
		return;
	}

	x86_regs_load(&state, regs, 0);
	x86_put_back(area, &state, &reader, stop, &unfinished);
	x86_regs_store(regs, &state);
	step->arch.copy_modifies = unfinished.modifies;
	if (unfinished.begun)
		x86_reopen(&step->arch, regs, &(struct x86_rep_point) {
			unfinished.cx, unfinished.si, unfinished.di, unfinished.ax, unfinished.flags
		});
	if (area->uses_x87)
		x86_edit_x87(mend_x87, area);
}

void itrace_arch_mend_fault(const struct itrace_step *step, struct pt_regs *regs,
			    struct kernel_siginfo *info)
{
	regs->flags |= X86_EFLAGS_RF;
	if ((unsigned long)info->si_addr == step->arch.copy_ip)
		info->si_addr = (void __user *)regs->ip;
	/* The copy loads first, where the processor asks for the right to write at once. */
	if (step->arch.copy_modifies && current->thread.trap_nr == X86_TRAP_PF)
		current->thread.error_code |= X86_PF_WRITE;
}

unsigned long itrace_arch_shared_mapping(struct pt_regs *regs, long result)
{
	if (likely(regs->orig_ax != __NR_mmap) || IS_ERR_VALUE(result))
		return 0;
	return regs->r10 & MAP_SHARED && !(regs->r10 & MAP_ANONYMOUS) ? result : 0;
}

unsigned long itrace_arch_area_address(void)
{
	return AREAS_START + (get_random_u64() % AREAS_SPREAD & PAGE_MASK);
}
