// SPDX-License-Identifier: GPL-2.0

#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>

#include "arch.h"
#include "state/memory.h"
#include "state/stack.h"

/* Pages of large variables that were never touched are passed over, for so far. */
#define REACH		SZ_2M
/* No architecture's signal frame is larger. */
#define FRAME_MAX	SZ_128K

/* Narrows the range to the mapping of @sp. Fails if that cannot be looked up now. */
static bool keep_to_mapping(u64 sp, u64 *start, u64 *end)
{
	struct vm_area_struct *vma;

	if (!mmap_read_trylock(current->mm))
		return false;
	vma = vma_lookup(current->mm, sp);
	if (vma && !(vma->vm_flags & (VM_IO | VM_PFNMAP))) {
		*start = max_t(u64, *start, vma->vm_start);
		*end = min_t(u64, *end, vma->vm_end);
	} else {
		*end = *start;
	}
	mmap_read_unlock(current->mm);
	return true;
}

/* Moves @addr past a store that it is in, or else cuts @size short of the next. */
static bool avoid_stores(const struct itrace_accesses *accesses, u64 *addr, u64 *size)
{
	const struct itrace_access *access;

	for (access = accesses->list; access < accesses->list + accesses->count; access++) {
		if (!(access->flags & ITRACE_ACCESS_STORE))
			continue;
		if (*addr - access->addr < access->size) {
			*addr = access->addr + access->size;
			return true;
		}
		if (access->addr > *addr)
			*size = min(*size, access->addr - *addr);
	}
	return false;
}

size_t itrace_record_stack(struct itrace_output *out, u64 sp, const struct itrace_accesses *later,
			   size_t limit)
{
	u64 addr = sp - itrace_arch_red_zone(task_pt_regs(current)), end = sp + REACH;
	u64 first_sp = current->mm->start_stack;
	bool bounded = keep_to_mapping(sp, &addr, &end);
	size_t done = 0;

	/* No frame lies beyond these, only the environment or whatever else the program has. */
	if (on_sig_stack(sp))
		end = min_t(u64, end, current->sas_ss_sp + current->sas_ss_size);
	else if (sp <= first_sp)
		end = min(end, first_sp + sizeof(long));

	while (addr < end && done < limit) {
		u64 size = min_t(u64, end - addr, PAGE_SIZE - offset_in_page(addr));
		size_t known = 0;
		u8 byte;

		if (later && avoid_stores(later, &addr, &size))
			continue;
		if (itrace_memory_peek(addr, &byte, sizeof(byte)))
			known = itrace_record_memory(out, ITRACE_MEMORY_STACK, addr, size,
						     limit - done);
		/* The hole may be the guard before another thread's stack. */
		if (!known && !bounded && addr >= sp)
			break;
		done += known;
		addr += size;
	}
	return done;
}

void itrace_frame_expect(struct itrace_signal_frame *frame, const struct k_sigaction *action,
			 struct pt_regs *regs)
{
	if (action->sa.sa_handler == SIG_DFL || action->sa.sa_handler == SIG_IGN)
		return;
	frame->sp_before = user_stack_pointer(regs);
	frame->end = frame->sp_before - itrace_arch_red_zone(regs);
	if (action->sa.sa_flags & SA_ONSTACK && !sas_ss_flags(frame->end))
		frame->end = current->sas_ss_sp + current->sas_ss_size;
}

void itrace_record_frame(struct itrace_signal_frame *frame, struct itrace_output *out,
			 struct pt_regs *regs)
{
	u64 sp = user_stack_pointer(regs), most = min_t(u64, frame->end, FRAME_MAX);

	if (sp == frame->sp_before)
		/* It did not fit, but may have been begun. */
		itrace_record_memory(out, ITRACE_MEMORY_PERHAPS, frame->end - most, most, 0);
	else if (sp < frame->end && frame->end - sp <= most)
		itrace_record_written(out, ITRACE_MEMORY_SIGNAL, sp, frame->end - sp);
	else
		itrace_record_memory(out, ITRACE_MEMORY_PERHAPS, 0, 0, 0);
	frame->end = 0;
}
