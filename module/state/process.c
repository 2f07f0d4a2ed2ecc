// SPDX-License-Identifier: GPL-2.0

#include <linux/compat.h>
#include <linux/hashtable.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/userfaultfd.h>

#include <asm/syscall.h>
#include <asm/unistd.h>

#include "state/process.h"
#include "state/syscall.h"

static DEFINE_RAW_SPINLOCK(table_lock);
static DEFINE_HASHTABLE(table, 8);

static struct itrace_process_state *find(const struct task_struct *task,
					 const struct itrace_group *group)
{
	struct itrace_process_state *process;

	hash_for_each_possible(table, process, hash, (unsigned long)task->signal)
		if (process->signal == task->signal && process->group == group)
			return process;
	return NULL;
}

struct itrace_process_state *itrace_process_state_get(struct task_struct *task,
						      const struct itrace_group *group, bool whole,
						      struct itrace_process_state **spare)
{
	struct itrace_process_state *process;
	unsigned long flags;

	raw_spin_lock_irqsave(&table_lock, flags);
	process = find(task, group);
	if (!process) {
		swap(process, *spare);
		process->signal = task->signal;
		process->group = group;
		process->flags = BIT(ITRACE_PROCESS_REMAPPED);
		hash_add_rcu(table, &process->hash, (unsigned long)task->signal);
	}
	/* From then on, the fork hook tells of any thread that gets away. */
	whole |= ++process->threads >= atomic_read(&task->signal->live);
	raw_spin_unlock_irqrestore(&table_lock, flags);

	/* Only a list takes back that all memory is volatile. */
	if (whole && !test_and_set_bit(ITRACE_PROCESS_WHOLE, &process->flags))
		set_bit(ITRACE_PROCESS_REMAPPED, &process->flags);
	if (itrace_does_async_io(task))
		itrace_process_state_expose(process);
	return process;
}

void itrace_process_state_put(struct itrace_process_state *process)
{
	unsigned long flags;
	bool last;

	raw_spin_lock_irqsave(&table_lock, flags);
	last = !--process->threads;
	if (last)
		hash_del_rcu(&process->hash);
	raw_spin_unlock_irqrestore(&table_lock, flags);
	if (last)
		kfree_rcu(process, rcu);
}

void itrace_process_state_expose(struct itrace_process_state *process)
{
	if (!test_bit(ITRACE_PROCESS_EXPOSED, &process->flags) &&
	    !test_and_set_bit(ITRACE_PROCESS_EXPOSED, &process->flags))
		atomic_inc(&process->restatements);
}

bool itrace_does_async_io(const struct task_struct *task)
{
#ifdef CONFIG_IO_URING
	if (READ_ONCE(task->io_uring))
		return true;
#endif
	/* Another task's could go away. */
	if (task != current || !task->mm)
		return false;
#ifdef CONFIG_AIO
	if (rcu_access_pointer(task->mm->ioctx_table))
		return true;
#endif
	return atomic64_read(&task->mm->pinned_vm);
}

static void mark(const struct task_struct *task, const struct itrace_process_state *except,
		 enum itrace_process_flag flag)
{
	struct itrace_process_state *process;

	hash_for_each_possible_rcu(table, process, hash, (unsigned long)task->signal)
		if (process != except && process->signal == task->signal)
			set_bit(flag, &process->flags);
}

/* The calls of another ABI are known only by what they do to these sums. */
static void compare_shape(const struct mm_struct *mm)
{
	unsigned long shape = mm->total_vm + (mm->data_vm << 20) + (mm->exec_vm << 32) +
			      ((unsigned long)mm->map_count << 44);
	struct itrace_process_state *process;

	hash_for_each_possible_rcu(table, process, hash, (unsigned long)current->signal)
		if (process->signal == current->signal && xchg(&process->shape, shape) != shape)
			set_bit(ITRACE_PROCESS_REMAPPED, &process->flags);
}

static unsigned long argument(struct pt_regs *regs, unsigned int index)
{
	unsigned long args[ITRACE_SYSCALL_ARGS];

	syscall_get_arguments(current, regs, args);
	return args[index];
}

static void follow(struct pt_regs *regs, const struct itrace_process_state *told)
{
	struct task_struct *target;

	switch (syscall_get_nr(current, regs)) {
	case __NR_mmap:
	case __NR_munmap:
	case __NR_mremap:
	case __NR_mprotect:
	case __NR_pkey_mprotect:
	case __NR_brk:
		/* A reader follows these, but one that fails may have got half way. */
		mark(current, syscall_get_error(current, regs) ? NULL : told,
		     ITRACE_PROCESS_REMAPPED);
		break;
	case __NR_ioctl:
		if ((u32)argument(regs, 1) != UFFDIO_REGISTER)
			break;
		fallthrough;
	case __NR_shmat:
	case __NR_shmdt:
#ifdef __NR_ipc
	case __NR_ipc:
#endif
#ifdef __NR_map_shadow_stack
	case __NR_map_shadow_stack:
#endif
	case __NR_remap_file_pages:
	case __NR_io_setup:
	case __NR_io_destroy:
		mark(current, NULL, ITRACE_PROCESS_REMAPPED);
		break;
	case __NR_process_vm_writev:
		target = pid_task(find_vpid(argument(regs, 0)), PIDTYPE_PID);
		if (target && !syscall_get_error(current, regs))
			mark(target, NULL, ITRACE_PROCESS_POKED);
		break;
	}
}

void itrace_process_states_syscall_left(struct pt_regs *regs,
					const struct itrace_process_state *told)
{
	rcu_read_lock();
	if (!in_compat_syscall())
		follow(regs, told);
	else if (current->mm)
		compare_shape(current->mm);
	rcu_read_unlock();
}
