// SPDX-License-Identifier: GPL-2.0
/* The records of what a thread's system calls write. */

#include <linux/compat.h>
#include <linux/file.h>
#include <linux/futex.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>

#include <asm/syscall.h>
#include <asm/unistd.h>

#include "compat.h"
#include "state/memory.h"
#include "state/state.h"

/* So many are recorded however little room there is. */
#define RANGES_MIN	8
/* A range in doubt has contents only if it is a structure, and no buffer. */
#define DOUBTED_MAX	SZ_1K
/* A piece that a fault has cut short goes uncounted. None is larger than a huge page. */
#define OVERRUN_MAX	SZ_2M
#define MAPPINGS_MAX	8
#define ROBUST_MAX	8

struct report {
	struct itrace_state *state;
	struct itrace_output *out;
	size_t contents;
	int ranges;
};

static bool is_direct(int fd)
{
	struct file *file = fd < 0 ? NULL : fget(fd);
	bool direct = file && file->f_flags & O_DIRECT;

	if (file)
		fput(file);
	return direct;
}

static bool is_writable(u64 addr, u64 end)
{
	unsigned int left = MAPPINGS_MAX;

	if (!mmap_read_trylock(current->mm))
		return false;
	while (addr < end && left--) {
		struct vm_area_struct *vma = vma_lookup(current->mm, addr);

		if (!vma || !(vma->vm_flags & VM_WRITE))
			break;
		addr = vma->vm_end;
	}
	mmap_read_unlock(current->mm);
	return addr >= end;
}

/* Direct I/O fills whole blocks, past the end of the file too. */
static bool may_overrun(int fd, u64 addr, u64 size)
{
	addr = untagged_addr(addr);
	return is_direct(fd) || (offset_in_page(addr) + size > PAGE_SIZE &&
				 !is_writable(addr, addr + min_t(u64, size, OVERRUN_MAX)));
}

static void wrote(void *context, enum itrace_memory_cause cause, u64 addr, u64 size)
{
	struct report *report = context;
	size_t contents = report->contents;

	if (report->ranges < 0)
		return;
	if (!size || !report->ranges) {
		itrace_state_doubt(report->state, report->out);
		report->ranges = -1;
		return;
	}
	if (cause == ITRACE_MEMORY_PERHAPS && size > DOUBTED_MAX)
		contents = 0;
	/* No SYSRET follows. */
	if (cause == ITRACE_MEMORY_SYSCALL && !report->state->in_call)
		cause = ITRACE_MEMORY_KERNEL;
	report->contents -= itrace_record_memory(report->out, cause, addr, size, contents);
	report->ranges--;
}

static const struct itrace_syscall_ops ops = {
	.peek = itrace_memory_peek,
	.may_overrun = may_overrun,
	.wrote = wrote,
};

static void begin(struct itrace_state *state, struct pt_regs *regs, bool has_run)
{
	long nr = in_compat_syscall() ? ITRACE_FOREIGN_SYSCALL : syscall_get_nr(current, regs);
	unsigned long args[ITRACE_SYSCALL_ARGS];

	/* No REGION record can follow its SYSRET any more. */
	if (state->mapped)
		set_bit(ITRACE_PROCESS_REMAPPED, &state->process->flags);
	state->mapped = false;
	syscall_get_arguments(current, regs, args);
	itrace_syscall_begin(&state->call, nr, (u64 *)args, has_run ? NULL : &ops);
}

/* Its record has to come before the write, which wakes another thread. */
static void announce_word(struct itrace_output *out, u64 addr)
{
	itrace_record_memory(out, ITRACE_MEMORY_KERNEL, addr, sizeof(u32), 0);
	itrace_record_memory(out, ITRACE_MEMORY_VOLATILE, addr, sizeof(u32), 0);
}

/* The kernel marks the locks that the thread still holds. A pointer's lowest bit is a flag. */
static bool announce_robust_locks(struct itrace_output *out, u64 head_at)
{
	u64 entry, next, pending;
	struct robust_list_head head;
	unsigned int left;

	if (!itrace_memory_peek(head_at, &head, sizeof(head)))
		return false;
	pending = (unsigned long)head.list_op_pending & ~1UL;
	if (pending)
		announce_word(out, pending + head.futex_offset);
	next = (unsigned long)head.list.next;
	for (left = ROBUST_MAX; (entry = next & ~1UL) != head_at; left--) {
		if (!left || !itrace_memory_peek(entry, &next, sizeof(next)))
			return false;
		announce_word(out, entry + head.futex_offset);
	}
	return true;
}

/* By the exit hook, its memory is out of reach and those who waited for it have gone on. */
static void announce_exit(struct itrace_state *state, struct itrace_output *out)
{
	u64 robust_list = (unsigned long)itrace_robust_list(current);

	/* A 32-bit thread has another list, which is not followed. */
	if (in_compat_syscall() || (robust_list && !announce_robust_locks(out, robust_list)))
		itrace_state_doubt(state, out);
	if (current->clear_child_tid)
		announce_word(out, (unsigned long)current->clear_child_tid);
}

static bool is_exit(struct pt_regs *regs)
{
#ifdef CONFIG_IA32_EMULATION
	if (in_ia32_syscall())
		return syscall_get_nr(current, regs) == __NR_ia32_exit;
#endif
	return syscall_get_nr(current, regs) == __NR_exit;
}

void itrace_state_enter_call(struct itrace_state *state, struct itrace_output *out,
			     struct pt_regs *regs)
{
	if (out->mode != ITRACE_MODE_STEP)
		return;
	begin(state, regs, false);
	state->in_call = true;
	if (is_exit(regs) && current->mm && atomic_read(&current->signal->live) > 1)
		announce_exit(state, out);
}

static void report_writes(struct itrace_state *state, struct itrace_output *out, s64 result)
{
	size_t room = itrace_state_room(out, ITRACE_FOR_STACK);
	struct report report = {
		.state = state,
		.out = out,
		.contents = itrace_state_room(out, ITRACE_FOR_CONTENTS),
		.ranges = RANGES_MIN + room / 8 / ITRACE_RANGE_MAX,
	};

	itrace_syscall_end(&state->call, result, &ops, &report);
}

bool itrace_state_leave_call(struct itrace_state *state, struct itrace_output *out,
			     struct pt_regs *regs, s64 result)
{
	bool told = state->in_call && out->mode == ITRACE_MODE_STEP;

	if (told) {
		report_writes(state, out, result);
		state->mapped = itrace_syscall_mapped(&state->call);
	} else if (state->arrival == ITRACE_ARRIVES_ASLEEP && out->mode == ITRACE_MODE_STEP &&
		   test_bit(ITRACE_PROCESS_BEGUN, &state->process->flags)) {
		/* It began before the trace, but its siblings have been recording meanwhile. */
		begin(state, regs, true);
		report_writes(state, out, result);
	} else {
		if (state->mapped)
			set_bit(ITRACE_PROCESS_REMAPPED, &state->process->flags);
		state->mapped = false;
		state->call.result = 0;
	}
	state->in_call = false;
	return told;
}

/* False if it cannot be told. */
static bool is_vfork(struct pt_regs *regs)
{
	unsigned long args[ITRACE_SYSCALL_ARGS];
	u64 flags;

	if (in_compat_syscall())
		return false;
	syscall_get_arguments(current, regs, args);
	switch (syscall_get_nr(current, regs)) {
#ifdef __NR_vfork
	case __NR_vfork:
		return true;
#endif
	case __NR_clone:
		return args[0] & CLONE_VFORK;
	case __NR_clone3:
		return itrace_memory_peek(args[0] + offsetof(struct clone_args, flags), &flags,
					  sizeof(flags)) && flags & CLONE_VFORK;
	default:
		return false;
	}
}

void itrace_state_lose_child(struct itrace_state *state, struct task_struct *child)
{
	/* After a vfork, the child is done with the memory when this thread goes on. */
	if (!same_thread_group(current, child) && is_vfork(task_pt_regs(current)))
		state->lent = true;
	else
		itrace_process_state_expose(state->process);
}
