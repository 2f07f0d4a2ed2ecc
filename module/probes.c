// SPDX-License-Identifier: GPL-2.0
/*
 * Asks the compiler what the kernel's headers offer, since backports make version numbers
 * meaningless. This is no part of the module: probes.sh compiles it twice, to no object.
 *
 * Asking, each condition that compiles and holds fails an assertion, whose message is the answer.
 * So one run answers everything. A condition can also fail to compile for a reason that we did not
 * foresee. So the second run gets the answers, must be free of errors, and proves each "no".
 */
#include <linux/fs.h>
#include <linux/fs_struct.h>
#include <linux/ftrace.h>
#include <linux/hardirq.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/ptrace.h>
#include <linux/shmem_fs.h>
#include <linux/sysfs.h>
#include <linux/uprobes.h>
#include <linux/workqueue.h>

#include <trace/events/sched.h>
#include <trace/events/task.h>

#ifdef ASKING
#define SAY_IF(condition, text)		_Static_assert(!(condition), "@" text "@")
#define NEED(what, condition)		SAY_IF(1, "wants " what); SAY_IF(condition, "finds " what)
#define PROBE(name, yes, ...)		SAY_IF(1, "asks " #name); SAY_IF(yes, "has " #name)
#else
#define NEED(what, condition)		_Static_assert(condition, what)
#define PROBE(name, yes, proof_of_no)					\
	__PASTE(ONLY_IF_, ITRACE_HAS_##name)(static_assert(yes));	\
	__PASTE(UNLESS_, ITRACE_HAS_##name)(proof_of_no)
#define ONLY_IF_1(...)			__VA_ARGS__
#define ONLY_IF_0(...)
#define UNLESS_1(...)
#define UNLESS_0(...)			__VA_ARGS__
#endif

#define IS(expression, type)		__builtin_types_compatible_p(typeof(expression), type)
#define DECLARED(identifier)		IS(&(identifier), typeof(identifier) *)
#define MEMBER(type, member)		(((struct type *)0)->member)

/* Each defines ITRACE_HAS_name as 1 or 0. Only a name that is free can be given to a constant. */
#define NAME(name, identifier)		PROBE(name, DECLARED(identifier), enum { identifier })
#define FORM(name, newer, older)	PROBE(name, newer, static_assert(older))
#define TYPE(name, of, newer, older)	FORM(name, IS(of, newer), IS(of, older))

NEED("VMA iterators", sizeof(struct vma_iterator) > 0);
NEED("vma_lookup()", DECLARED(vma_lookup));
#ifdef CONFIG_FUNCTION_TRACER
NEED("struct ftrace_regs",
	IS((ftrace_func_t)0,
	void (*)(unsigned long, unsigned long, struct ftrace_ops *, struct ftrace_regs *)));
#endif
NEED("C11", __STDC_VERSION__ >= 201112L);

NAME(FILE_USER_PATH, file_user_path);
NAME(FTRACE_SET_IP, ftrace_regs_set_instruction_pointer);
NAME(HRTIMER_SETUP, hrtimer_setup);
NAME(INODE_GET_CTIME, inode_get_ctime);
NAME(INODE_GET_MTIME, inode_get_mtime);
NAME(MM_FLAGS_TEST, mm_flags_test);
NAME(REGS_IRQS_DISABLED, regs_irqs_disabled);
NAME(SYSTEM_DFL_WQ, system_dfl_wq);
NAME(USERSPACE_INIT_FS, userspace_init_fs);
NAME(VM_FLAGS_MOD, vm_flags_mod);

TYPE(SHMEM_VMA_FLAGS, shmem_file_setup,
	struct file *(const char *, loff_t, vma_flags_t),
	struct file *(const char *, loff_t, unsigned long));

TYPE(GUP_WITHOUT_VMAS, get_user_pages_remote,
	long (struct mm_struct *, unsigned long, unsigned long, unsigned int, struct page **, int *),
	long (struct mm_struct *, unsigned long, unsigned long, unsigned int, struct page **,
	   struct vm_area_struct **, int *));

TYPE(CONST_BIN_CALLBACKS, *MEMBER(bin_attribute, read),
	ssize_t (struct file *, struct kobject *, const struct bin_attribute *, char *, loff_t,
	      size_t),
	ssize_t (struct file *, struct kobject *, struct bin_attribute *, char *, loff_t, size_t));
TYPE(CONST_BIN_LISTS, *MEMBER(attribute_group, bin_attrs),
	const struct bin_attribute *, struct bin_attribute *);

/* Nothing else checks these two, as we register with tracepoints by name. */
TYPE(EXIT_GROUP_DEAD, register_trace_sched_process_exit,
	int (void (*)(void *, struct task_struct *, bool), void *),
	int (void (*)(void *, struct task_struct *), void *));
TYPE(U64_CLONE_FLAGS, register_trace_task_newtask,
	int (void (*)(void *, struct task_struct *, u64), void *),
	int (void (*)(void *, struct task_struct *, unsigned long), void *));

TYPE(UPROBE_HANDLES, uprobe_register,
	struct uprobe *(struct inode *, loff_t, loff_t, struct uprobe_consumer *),
	int (struct inode *, loff_t, struct uprobe_consumer *));
TYPE(UPROBE_PLAIN_FILTER, *MEMBER(uprobe_consumer, filter),
	bool (struct uprobe_consumer *, struct mm_struct *),
	bool (struct uprobe_consumer *, enum uprobe_filter_ctx, struct mm_struct *));
TYPE(UPROBE_COOKIE, *MEMBER(uprobe_consumer, handler),
	int (struct uprobe_consumer *, struct pt_regs *, __u64 *),
	int (struct uprobe_consumer *, struct pt_regs *));

#ifdef CONFIG_RSEQ
FORM(RSEQ_DATA, DECLARED(MEMBER(task_struct, rseq.usrptr)),
	IS(MEMBER(task_struct, rseq), struct rseq __user *));
#endif

#ifdef CONFIG_FUTEX
FORM(FUTEX_DATA, DECLARED(MEMBER(task_struct, futex.robust_list)),
	DECLARED(MEMBER(task_struct, robust_list)));
#endif

#if defined(CONFIG_PPC) && defined(CONFIG_HAVE_HW_BREAKPOINT)
TYPE(ONE_PERF_CONTEXT, *MEMBER(task_struct, perf_event_ctxp),
	struct perf_event_context, struct perf_event_context *);
#endif

#ifdef CONFIG_X86
NAME(CPUID_COUNT, cpuid_count);
NAME(PCPU_HOT, pcpu_hot);
NAME(TASK_FPU_FUNCTION, x86_task_fpu);
FORM(IRQ_COUNTS, DECLARED(irq_stat.counts[IRQ_COUNT_NMI]), DECLARED(irq_stat.__nmi_count));
#endif
