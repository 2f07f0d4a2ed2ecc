/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the supported kernels. ITRACE_HAS_* come from probes.c. */
#ifndef ITRACE_COMPAT_H
#define ITRACE_COMPAT_H

#include <linux/bitfield.h>
#include <linux/fs.h>
#include <linux/fs_struct.h>
#include <linux/ftrace.h>
#include <linux/mm.h>
#include <linux/pgtable.h>
#include <linux/ptrace.h>
#include <linux/sched/coredump.h>
#include <linux/sched/task.h>
#include <linux/shmem_fs.h>
#include <linux/uprobes.h>
#include <linux/workqueue.h>

#include "probed.h"

#ifndef asm_goto_output
#define asm_goto_output(...)	asm goto(__VA_ARGS__)
#endif

#ifdef PF_USER_WORKER
#define ITRACE_PF_USER_WORKER	PF_USER_WORKER
#else
#define ITRACE_PF_USER_WORKER	0
#endif

#if ITRACE_HAS_FILE_USER_PATH
#define itrace_file_path(file)		file_user_path(file)
#else
#define itrace_file_path(file)		(&(file)->f_path)
#endif

#if ITRACE_HAS_INODE_GET_MTIME
#define itrace_inode_mtime(inode)	inode_get_mtime(inode)
#else
#define itrace_inode_mtime(inode)	((inode)->i_mtime)
#endif

#if ITRACE_HAS_INODE_GET_CTIME
#define itrace_inode_ctime(inode)	inode_get_ctime(inode)
#else
#define itrace_inode_ctime(inode)	((inode)->i_ctime)
#endif

#if ITRACE_HAS_VM_FLAGS_MOD
#define itrace_vm_flags_mod(vma, set, clear)	vm_flags_mod(vma, set, clear)
#else
#define itrace_vm_flags_mod(vma, set, clear) \
	((vma)->vm_flags = ((vma)->vm_flags | (set)) & ~(clear))
#endif

#if ITRACE_HAS_SHMEM_VMA_FLAGS
#define itrace_shmem_file(name)		shmem_file_setup(name, 0, EMPTY_VMA_FLAGS)
#else
#define itrace_shmem_file(name)		shmem_file_setup(name, 0, 0)
#endif

/* Whether the process has asked for prctl()'s memory-deny-write-execute. */
#ifndef MMF_HAS_MDWE
#define itrace_denies_new_code(task)	((void)(task), false)
#elif ITRACE_HAS_MM_FLAGS_TEST
#define itrace_denies_new_code(task)	mm_flags_test(MMF_HAS_MDWE, (task)->mm)
#else
#define itrace_denies_new_code(task)	test_bit(MMF_HAS_MDWE, &(task)->mm->flags)
#endif

#if ITRACE_HAS_GUP_WITHOUT_VMAS
#define itrace_get_remote_page(mm, addr, flags, page, locked) \
	get_user_pages_remote(mm, addr, 1, flags, page, locked)
#else
#define itrace_get_remote_page(mm, addr, flags, page, locked) \
	get_user_pages_remote(mm, addr, 1, flags, page, NULL, locked)
#endif

#if ITRACE_HAS_CONST_BIN_CALLBACKS
#define itrace_bin_attribute		const struct bin_attribute
#else
#define itrace_bin_attribute		struct bin_attribute
#endif

#if ITRACE_HAS_CONST_BIN_LISTS
#define itrace_listed_bin_attr_t	const struct bin_attribute
#else
#define itrace_listed_bin_attr_t	struct bin_attribute
#endif

#if ITRACE_HAS_EXIT_GROUP_DEAD
#define ITRACE_EXIT_PROBE_ARGS(task)	struct task_struct *task, bool group_dead
#else
#define ITRACE_EXIT_PROBE_ARGS(task)	struct task_struct *task
#endif

#if !ITRACE_HAS_SYSTEM_DFL_WQ
#define system_dfl_wq			system_unbound_wq
#endif

#if ITRACE_HAS_U64_CLONE_FLAGS
#define itrace_clone_flags		u64
#else
#define itrace_clone_flags		unsigned long
#endif

#if !ITRACE_HAS_USERSPACE_INIT_FS
#define userspace_init_fs		init_task.fs
#endif

/* A consumer, with the handle that newer kernels give for it. */
struct itrace_uprobe {
	struct uprobe_consumer consumer;
	struct uprobe *handle;
};

#if ITRACE_HAS_UPROBE_PLAIN_FILTER
#define ITRACE_UPROBE_FILTER_ARGS(consumer, mm) \
	struct uprobe_consumer *consumer, struct mm_struct *mm
#else
#define ITRACE_UPROBE_FILTER_ARGS(consumer, mm) \
	struct uprobe_consumer *consumer, enum uprobe_filter_ctx context, struct mm_struct *mm
#endif

#if ITRACE_HAS_UPROBE_COOKIE
#define ITRACE_UPROBE_HANDLER_ARGS(consumer, regs) \
	struct uprobe_consumer *consumer, struct pt_regs *regs, __u64 *cookie
#else
#define ITRACE_UPROBE_HANDLER_ARGS(consumer, regs) \
	struct uprobe_consumer *consumer, struct pt_regs *regs
#endif

#ifndef CONFIG_RSEQ
#define itrace_rseq_area(task)		((void)(task), NULL)
#elif ITRACE_HAS_RSEQ_DATA
#define itrace_rseq_area(task)		((task)->rseq.usrptr)
#else
#define itrace_rseq_area(task)		((task)->rseq)
#endif

#ifndef CONFIG_FUTEX
#define itrace_robust_list(task)	((void)(task), NULL)
#elif ITRACE_HAS_FUTEX_DATA
#define itrace_robust_list(task)	((task)->futex.robust_list)
#else
#define itrace_robust_list(task)	((task)->robust_list)
#endif

/* Memory that the kernel may discard, or that the processor writes to with no store. */
#if defined(VM_DROPPABLE)
#define ITRACE_VM_UNSTEADY		(VM_DROPPABLE | VM_SHADOW_STACK)
#elif defined(VM_SHADOW_STACK)
#define ITRACE_VM_UNSTEADY		VM_SHADOW_STACK
#else
#define ITRACE_VM_UNSTEADY		0
#endif

/* Newer kernels have vma_is_cow_mapping() in place of is_cow_mapping(). */
static inline bool itrace_vma_is_cow(const struct vm_area_struct *vma)
{
	return vma->vm_flags & VM_MAYWRITE && !(vma->vm_flags & VM_SHARED);
}

static inline int itrace_uprobe_register(struct itrace_uprobe *uprobe, struct inode *inode,
					 loff_t offset)
{
#if ITRACE_HAS_UPROBE_HANDLES
	uprobe->handle = uprobe_register(inode, offset, 0, &uprobe->consumer);
	return PTR_ERR_OR_ZERO(uprobe->handle);
#else
	return uprobe_register(inode, offset, &uprobe->consumer);
#endif
}

/* The consumer may be in use until itrace_uprobe_sync(). */
static inline void itrace_uprobe_unregister(struct itrace_uprobe *uprobe, struct inode *inode,
					    loff_t offset)
{
#if ITRACE_HAS_UPROBE_HANDLES
	uprobe_unregister_nosync(uprobe->handle, &uprobe->consumer);
#else
	uprobe_unregister(inode, offset, &uprobe->consumer);
#endif
}

static inline void itrace_uprobe_sync(void)
{
#if ITRACE_HAS_UPROBE_HANDLES
	uprobe_unregister_sync();
#endif
}

/* Some architectures have a function, and some a macro. */
#if defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS) && \
	(ITRACE_HAS_FTRACE_SET_IP || defined(ftrace_regs_set_instruction_pointer))
#define itrace_ftrace_divert(regs, ip)	ftrace_regs_set_instruction_pointer(regs, ip)
#define ITRACE_FTRACE_DIVERTS		FTRACE_OPS_FL_IPMODIFY
#else
#define itrace_ftrace_divert(regs, ip)	instruction_pointer_set(ftrace_get_regs(regs), ip)
#define ITRACE_FTRACE_DIVERTS		(FTRACE_OPS_FL_IPMODIFY | FTRACE_OPS_FL_SAVE_REGS)
#endif

#if !ITRACE_HAS_REGS_IRQS_DISABLED && !defined(regs_irqs_disabled)
#ifdef CONFIG_ARM64
#define regs_irqs_disabled(regs)	(!interrupts_enabled(regs))
#else
#define regs_irqs_disabled(regs)	arch_irq_disabled_regs(regs)
#endif
#endif

#ifdef CONFIG_ARM64
static inline bool itrace_arm64_key_allows(pte_t pte, bool write, bool execute)
{
#ifdef CONFIG_ARM64_POE
	return por_el0_allows_pkey(FIELD_GET(PTE_PO_IDX_MASK, pte_val(pte)), write, execute);
#else
	return true;
#endif
}

#ifdef CONFIG_ARM64_GCS
#define itrace_arm64_has_control_stack()	(!!current->thread.gcs_el0_mode)
#else
#define itrace_arm64_has_control_stack()	false
#endif
#endif /* CONFIG_ARM64 */

#if ITRACE_HAS_HRTIMER_SETUP
#define itrace_hrtimer_setup(timer, expired, mode) \
	hrtimer_setup(timer, expired, CLOCK_MONOTONIC, mode)
#else
#define itrace_hrtimer_setup(timer, expired, mode) \
	(hrtimer_init(timer, CLOCK_MONOTONIC, mode), (timer)->function = (expired))
#endif

#if defined(CONFIG_PPC) && defined(CONFIG_HAVE_HW_BREAKPOINT)
#if ITRACE_HAS_ONE_PERF_CONTEXT
#define itrace_breakpoint_context(task)	((task)->perf_event_ctxp)
#else
#define itrace_breakpoint_context(task)	((task)->perf_event_ctxp[perf_sw_context])
#endif
#endif

#ifdef CONFIG_X86
#include <asm/msr.h>

/* Each came with a fix, which early releases of 6.1 lack. */
#ifdef X86_FEATURE_CLEAR_CPU_BUF
#define itrace_x86_exit_clears_buffers()	cpu_feature_enabled(X86_FEATURE_CLEAR_CPU_BUF)
#else
#define itrace_x86_exit_clears_buffers()	static_branch_likely(&mds_user_clear)
#endif

#ifdef X86_BUG_DIV0
#define itrace_x86_exit_clears_divider()	static_cpu_has_bug(X86_BUG_DIV0)
#else
#define itrace_x86_exit_clears_divider()	false
#endif

#ifdef X86_FEATURE_CLEAR_BHB_LOOP
#define itrace_x86_entry_clears_history()	cpu_feature_enabled(X86_FEATURE_CLEAR_BHB_LOOP)
#define itrace_x86_cpu_parts_history()		cpu_feature_enabled(X86_FEATURE_CLEAR_BHB_HW)
#else
#define itrace_x86_entry_clears_history()	false
#define itrace_x86_cpu_parts_history()		false
#endif

#ifndef rdmsrq
#define rdmsrq(msr, value)		rdmsrl(msr, value)
#endif

/* <asm/processor.h> used to bring cpuid_count() along. */
#if !ITRACE_HAS_CPUID_COUNT
#include <asm/cpuid/api.h>
#endif

#ifdef x86_task_fpu
#define itrace_x86_task_fpu(task)	x86_task_fpu(task)
#elif ITRACE_HAS_TASK_FPU_FUNCTION
/* With CONFIG_X86_DEBUG_FPU it is a function, and is not exported. */
#define itrace_x86_task_fpu(task)	((struct fpu *)((task) + 1))
#else
#define itrace_x86_task_fpu(task)	(&(task)->thread.fpu)
#endif

#if ITRACE_HAS_IRQ_COUNTS
#define itrace_x86_nmi_count()		this_cpu_read(irq_stat.counts[IRQ_COUNT_NMI])
#else
#define itrace_x86_nmi_count()		this_cpu_read(irq_stat.__nmi_count)
#endif

#ifdef CONFIG_X86_FRED
#define itrace_x86_has_fred()		cpu_feature_enabled(X86_FEATURE_FRED)
#define itrace_x86_forget_syscall(regs)	((regs)->fred_ss.swevent = 0)
#else
#define itrace_x86_has_fred()		false
#define itrace_x86_forget_syscall(regs)	((void)(regs))
#endif

#if ITRACE_HAS_PCPU_HOT
#define itrace_x86_preempt_count_ptr()	(&this_cpu_ptr(&pcpu_hot)->preempt_count)
#else
#define itrace_x86_preempt_count_ptr()	this_cpu_ptr(&__preempt_count)
#endif
#endif /* CONFIG_X86 */

#endif /* ITRACE_COMPAT_H */
