// SPDX-License-Identifier: GPL-2.0

#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/userfaultfd_k.h>

#include "compat.h"
#include "mm/fault.h"

struct page *itrace_fault_in(struct mm_struct *mm, unsigned long addr)
{
	struct vm_area_struct *vma;
	struct page *page;
	int locked = 1;
	long count = 0;

	mmap_read_lock(mm);
	vma = vma_lookup(mm, addr);
	/*
	 * The lock is dropped while a file system is awaited, as in the program's own
	 * fault. That would await a userfaultfd too, whose server may be awaiting us.
	 */
	if (vma)
		count = itrace_get_remote_page(mm, addr & PAGE_MASK, 0, &page,
					       userfaultfd_armed(vma) ? NULL : &locked);
	if (locked)
		mmap_read_unlock(mm);
	return count > 0 ? page : NULL;
}

static void decide(struct itrace_write_fault *fault, int signal, int code)
{
	fault->signal = signal;
	fault->code = code;
}

void itrace_fault_resolve(struct itrace_write_fault *fault, struct mm_struct *mm)
{
	unsigned long addr = READ_ONCE(fault->addr);
	struct vm_area_struct *vma;
	bool unlocked = false;
	int err;

	if (!addr)
		return;
	mmap_read_lock(mm);
	err = fixup_user_fault(mm, addr, FAULT_FLAG_WRITE | FAULT_FLAG_REMOTE | FAULT_FLAG_USER,
			       &unlocked);
	vma = vma_lookup(mm, addr);
	if (!err || err == -ENOMEM)
		decide(fault, 0, 0);
	else if (!vma)
		decide(fault, SIGSEGV, SEGV_MAPERR);
	else if (!(vma->vm_flags & VM_WRITE))
		decide(fault, SIGSEGV, SEGV_ACCERR);
	else
		decide(fault, SIGBUS, BUS_ADRERR);
	mmap_read_unlock(mm);
}

void itrace_fault_conclude(struct itrace_write_fault *fault, unsigned long ip)
{
	struct kernel_siginfo info;

	if (fault->signal && fault->ip == ip) {
		clear_siginfo(&info);
		info.si_signo = fault->signal;
		info.si_code = fault->code;
		info.si_addr = (void __user *)fault->addr;
		itrace_fault_raise(&info);
	}
	WRITE_ONCE(fault->addr, 0);
	fault->signal = 0;
}

/* force_sig_fault() is not exported. The details matter only to a handler. */
void itrace_fault_raise(struct kernel_siginfo *info)
{
	struct sighand_struct *handlers = rcu_dereference_protected(current->sighand, true);
	int signal = info->si_signo;
	__sighandler_t handler = READ_ONCE(handlers->action[signal - 1].sa.sa_handler);

	if (sigismember(&current->blocked, signal) || handler == SIG_IGN || handler == SIG_DFL)
		force_sig(signal);
	else
		send_sig_info(signal, info, current);
}
