// SPDX-License-Identifier: GPL-2.0

#include <linux/hashtable.h>
#include <linux/pid_namespace.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>

#include "thread/task.h"
#include "thread/wait.h"

static struct workqueue_struct *workqueue;
static const struct itrace_task_ops *task_ops;

/* Nests outside a channel's readers_lock, and outside the scheduler's locks. */
static DEFINE_RAW_SPINLOCK(table_lock);
static DEFINE_HASHTABLE(table, 12);
static LIST_HEAD(all_threads);
static unsigned int nr_threads;

int itrace_tasks_init(const struct itrace_task_ops *ops)
{
	int err;

	task_ops = ops;
	workqueue = alloc_workqueue("itrace", WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!workqueue)
		return -ENOMEM;
	err = itrace_lookups_init(ops->await_breakpoints);
	if (err)
		destroy_workqueue(workqueue);
	return err;
}

void itrace_tasks_exit(void)
{
	/* Either kind of work may hold a last reference, whose release waits for RCU. */
	flush_workqueue(workqueue);
	itrace_lookups_exit();
	rcu_barrier();
	destroy_workqueue(workqueue);
	itrace_mappings_exit();
}

void itrace_tasks_tidy(void)
{
	queue_work(workqueue, task_ops->tidy);
}

struct itrace_task *itrace_task_find(const struct task_struct *task)
{
	struct itrace_task *thread;

	hash_for_each_possible_rcu_notrace(table, thread, hash, (unsigned long)task)
		if (thread->task == task)
			return thread;
	return NULL;
}

unsigned int itrace_task_count(void)
{
	return READ_ONCE(nr_threads);
}

bool itrace_tasks_search(struct itrace_group *group,
			 bool (*match)(struct itrace_task *thread, void *data), void *data)
{
	struct itrace_task *thread;
	bool found = false;

	rcu_read_lock();
	list_for_each_entry_rcu(thread, &all_threads, all) {
		found = (!group || thread->writer.group == group) && match(thread, data);
		if (found)
			break;
	}
	rcu_read_unlock();
	return found;
}

static void release(struct work_struct *work)
{
	struct itrace_task *thread = container_of(to_rcu_work(work), struct itrace_task, release);

	itrace_mappings_put(rcu_dereference_protected(thread->mappings, true));
	put_pid_ns(thread->pid_ns);
	put_task_struct(thread->task);
	kfree(thread);
}

void itrace_task_put(struct itrace_task *thread)
{
	if (refcount_dec_and_test(&thread->refs))
		queue_rcu_work(workqueue, &thread->release);
}

static void identify(struct itrace_task *thread)
{
	thread->writer.pid = task_tgid_nr_ns(thread->task, thread->pid_ns);
	thread->writer.tid = task_pid_nr_ns(thread->task, thread->pid_ns);
	WRITE_ONCE(thread->writer.counters->pid, thread->writer.pid);
	WRITE_ONCE(thread->writer.counters->tid, thread->writer.tid);
}

static void place_watches(struct itrace_task *thread, const struct itrace_task *parent)
{
	const struct itrace_watch *watches = thread->writer.group->rules.watches;
	unsigned int i;

	for (i = 0; i < ITRACE_WATCHES_MAX; i++)
		WRITE_ONCE(thread->window.watch_addrs[i],
			   parent ? parent->window.watch_addrs[i] : READ_ONCE(watches[i].addr));
	thread->window.watches_known = 0;
}

static void insert(struct itrace_task *thread, struct task_struct *task,
		   const struct itrace_claim *claim, struct itrace_process_state **spare)
{
	struct itrace_writer *writer = &thread->writer;
	bool whole = claim->reasons & ITRACE_BY_PROCESS;

	thread->task = get_task_struct(task);
	thread->pid_ns = get_pid_ns(claim->pid_ns);
	thread->reasons = claim->reasons;
	thread->origin = claim->origin;
	refcount_set(&thread->refs, 1);
	INIT_RCU_WORK(&thread->release, release);
	itrace_lookup_init(thread);

	writer->group = claim->group;
	writer->task = task;
	writer->next_ip = ITRACE_IP_UNKNOWN;
	writer->missed = ITRACE_MISSED_START;
	do {
		writer->thread = atomic_inc_return(&claim->group->stream.threads);
	} while (!writer->thread);
	memcpy(writer->name, task->comm, sizeof(writer->name));
	memcpy(writer->counters->name, writer->name, sizeof(writer->name));
	identify(thread);
	thread->held &= itrace_can_hold(thread);
	itrace_ledger_add(&claim->group->stream.ledger, writer->counters,
			  claim->parent ? claim->parent->writer.counters : NULL);
	place_watches(thread, claim->parent);
	itrace_state_init(&thread->state, itrace_process_state_get(task, claim->group, whole, spare),
			  task, claim->parent ? &claim->parent->state : NULL);
	if (claim->parent) {
		writer->parent_pid = claim->parent->writer.pid;
		writer->parent_tid = claim->parent->writer.tid;
	} else if (!itrace_task_dormant(thread)) {
		/* It may start by restarting a system call, which gives no chance to stop it. */
		itrace_ask_lookup(thread, instruction_pointer(task_pt_regs(task)));
	}

	itrace_channel_add_target(claim->group->stream.channel);
	hash_add_rcu(table, &thread->hash, (unsigned long)task);
	/* A child is born with its parent's breakpoints. */
	if (!claim->parent)
		atomic_inc_return_release(&claim->group->membership);
	list_add_tail_rcu(&thread->all, &all_threads);
	WRITE_ONCE(nr_threads, nr_threads + 1);
}

static void unlink(struct itrace_task *thread)
{
	hash_del_rcu(&thread->hash);
	list_del_rcu(&thread->all);
	WRITE_ONCE(nr_threads, nr_threads - 1);
	if (!nr_threads)
		itrace_tasks_tidy();
}

static int admit(struct task_struct *task, const struct itrace_claim *claim)
{
	struct itrace_task *known = itrace_task_find(task);

	/* The flag is set before the exit hook takes this lock. */
	if (task->flags & PF_EXITING || (claim->parent && hlist_unhashed(&claim->parent->hash)))
		return -ESRCH;
	if (known && known->writer.group == claim->group) {
		if (known->widened_by != claim->origin)
			known->added_reasons = 0;
		known->added_reasons |= claim->reasons & ~known->reasons;
		known->widened_by = claim->origin;
		WRITE_ONCE(known->reasons, known->reasons | claim->reasons);
		return 0;
	}
	if (known || itrace_channel_is_read_by(claim->group->stream.channel, task))
		return -EBUSY;
	return nr_threads < ITRACE_TASKS_MAX ? 1 : -ENOSPC;
}

int itrace_task_add(struct task_struct *task, const struct itrace_claim *claim, gfp_t gfp)
{
	struct itrace_task *thread = kzalloc(sizeof(*thread), gfp);
	struct itrace_counters *counters = kzalloc(sizeof(*counters), gfp);
	struct itrace_process_state *process = kzalloc(sizeof(*process), gfp);
	bool hold = itrace_setting(claim->group, ITRACE_SET_HOLD_NEW);
	int result = -ENOMEM;
	unsigned long flags;

	if (thread && counters && process) {
		thread->writer.counters = counters;
		thread->held = hold;
		raw_spin_lock_irqsave(&table_lock, flags);
		result = admit(task, claim);
		if (result > 0)
			insert(thread, task, claim, &process);
		raw_spin_unlock_irqrestore(&table_lock, flags);
	}
	kfree(process);
	if (result <= 0) {
		kfree(counters);
		kfree(thread);
	} else if (hold) {
		itrace_announce_held(claim->group);
	}
	return result;
}

bool itrace_task_follow(struct task_struct *task, const struct itrace_claim *claim)
{
	int result = itrace_task_add(task, claim, GFP_ATOMIC | __GFP_NOWARN);

	/* Its CPU has yet to hear of it, and its process lacks the breakpoints. */
	if (result > 0 && !claim->parent)
		itrace_tasks_tidy();
	if (result != -ENOSPC && result != -ENOMEM)
		return true;
	itrace_stream_lost(claim->group, ITRACE_LOST_CHILD);
	return false;
}

struct itrace_task *itrace_task_remove_current(void)
{
	struct itrace_task *thread;

	raw_spin_lock(&table_lock);
	thread = itrace_task_find(current);
	/* Its process may have no other thread that is traced. */
	if (thread && atomic_read(&current->signal->live))
		atomic_inc(&thread->writer.group->membership);
	if (thread)
		unlink(thread);
	raw_spin_unlock(&table_lock);
	return thread;
}

void itrace_tasks_visit(struct itrace_group *group,
			bool (*visit)(struct itrace_task *thread, void *data), void *data,
			struct list_head *removed)
{
	struct itrace_task *thread, *next;

	raw_spin_lock_irq(&table_lock);
	list_for_each_entry_safe(thread, next, &all_threads, all) {
		if ((!group || thread->writer.group == group) && visit(thread, data)) {
			task_ops->removing(thread);
			atomic_inc(&thread->writer.group->membership);
			unlink(thread);
			list_add_tail(&thread->node, removed);
		}
	}
	raw_spin_unlock_irq(&table_lock);
}

void itrace_task_did_exec(struct itrace_task *thread)
{
	identify(thread);
	raw_spin_lock(&table_lock);
	place_watches(thread, NULL);
	if (thread->reasons & ITRACE_BY_EXEC)
		WRITE_ONCE(thread->reasons, (thread->reasons & ~ITRACE_BY_EXEC) | ITRACE_BY_PROCESS);
	raw_spin_unlock(&table_lock);
}
