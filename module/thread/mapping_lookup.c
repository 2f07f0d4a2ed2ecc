// SPDX-License-Identifier: GPL-2.0
/*
 * A look-up may fault in a page of a file system that the traced user serves,
 * and never return. A workqueue runs only so many items at once, so enough of
 * those would stall every group. Just a few look-ups therefore run in it, and
 * any beyond them get a kernel thread each.
 */

#include <linux/hashtable.h>
#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "stream/object_files.h"
#include "thread/mapping_lookup.h"

#define WORKER_PATIENCE	(2 * HZ)
/* Fewer than the 8 items at once that a workqueue is sure of on every NUMA node. */
#define IN_WORKQUEUE_MAX	6
/* Some may be stuck past killing, for threads that are gone. */
#define WORKERS_MAX		(2 * ITRACE_TASKS_MAX)

/* A thread has at most one. */
struct worker {
	struct hlist_node node;
	struct work_struct work;
	struct itrace_task *thread;
	struct task_struct *kthread;	/* its own, once that can be killed */
	unsigned long since;		/* in jiffies */
	bool again;			/* the thread has asked anew */
};

static struct workqueue_struct *workqueue;
static void (*await_breakpoints)(struct mm_struct *mm);
static atomic_t nr_queued, nr_in_workqueue;
static DECLARE_WAIT_QUEUE_HEAD(workers_progress);

static DEFINE_RAW_SPINLOCK(workers_lock);
static DEFINE_HASHTABLE(workers, 8);
static unsigned int nr_workers;

/* Kernel threads that have yet to be seen out of the module's code. */
static atomic_t nr_kthreads;
static DECLARE_COMPLETION(kthread_left);

static bool is_traced(struct itrace_task *thread)
{
	return itrace_task_find(thread->task) == thread;
}

static void offer(struct itrace_task *thread, struct itrace_mappings *mappings, unsigned long addr)
{
	struct itrace_object_files *files = NULL;

	/* A group outlasts its threads by an itrace_engine_sync(). */
	local_irq_disable();
	if (is_traced(thread))
		files = itrace_object_files_get(thread->writer.group->stream.object_files);
	local_irq_enable();
	if (!files)
		return;
	itrace_object_files_offer(files, mappings, addr, READ_ONCE(thread->writer.pid));
	itrace_object_files_put(files);
}

static void learn(struct itrace_task *thread, struct mm_struct *mm, unsigned long addr)
{
	/* Only the thread's worker changes the pointer. */
	struct itrace_mappings *mappings = rcu_dereference_protected(thread->mappings, true);

	if (!mappings || mappings->notifier.mm != mm) {
		struct itrace_mappings *before_exec = mappings;

		mappings = itrace_mappings_get(mm);
		rcu_assign_pointer(thread->mappings, mappings);
		itrace_mappings_put(before_exec);
	}
	if (mappings && addr) {
		itrace_mappings_learn(mappings, addr);
		offer(thread, mappings, addr);
	}
}

static void touch(struct mm_struct *mm, unsigned long addr)
{
	struct page *page = addr ? itrace_fault_in(mm, addr) : NULL;

	if (page)
		put_page(page);
}

static unsigned int lookups_asked(struct itrace_task *thread)
{
	/* The address comes first. Pairs with itrace_ask_lookup(). */
	return smp_load_acquire(&thread->lookups_asked);
}

static void answer(struct itrace_task *thread, unsigned int asked)
{
	/* Pairs with itrace_conclude_write(). */
	smp_store_release(&thread->lookups_done, asked);
	/* Pairs with set_current_state() in itrace_wait_for_lookup(). */
	smp_mb();
	/* If it has asked again, there is another look-up. */
	if (READ_ONCE(thread->waiting) && READ_ONCE(thread->task->__state) == TASK_KILLABLE &&
	    itrace_looked_up(thread))
		wake_up_process(thread->task);
	wake_up_all(&workers_progress);
}

static void look_up(struct itrace_task *thread)
{
	unsigned int i, asked = lookups_asked(thread);
	struct mm_struct *mm = get_task_mm(thread->task);

	if (mm) {
		learn(thread, mm, READ_ONCE(thread->lookup_addr));
		itrace_process_serve(&thread->share, thread->task,
				     rcu_dereference_protected(thread->mappings, true));
		itrace_fault_resolve(&thread->write_fault, mm);
		touch(mm, READ_ONCE(thread->touch_addr));
		for (i = 0; i < ITRACE_WATCHES_MAX; i++)
			touch(mm, READ_ONCE(thread->window.watch_addrs[i]));
		await_breakpoints(mm);
		mmput(mm);
	}
	answer(thread, asked);
}

/* For want of a worker. The thread runs on, and asks again. */
static void decline(struct itrace_task *thread)
{
	answer(thread, lookups_asked(thread));
}

static struct worker *worker_of(const struct itrace_task *thread)
{
	struct worker *worker;

	hash_for_each_possible(workers, worker, node, (unsigned long)thread)
		if (worker->thread == thread)
			return worker;
	return NULL;
}

/* Calls @serve for as long as the thread asks anew, and then frees @worker. */
static void work_for(struct worker *worker, void (*serve)(struct itrace_task *thread))
{
	bool again;

	do {
		serve(worker->thread);
		cond_resched();

		raw_spin_lock_irq(&workers_lock);
		again = worker->again;
		worker->again = false;
		worker->since = jiffies;
		if (!again) {
			hash_del(&worker->node);
			nr_workers--;
		}
		raw_spin_unlock_irq(&workers_lock);
	} while (again);

	itrace_task_put(worker->thread);
	kfree(worker);
	wake_up_all(&workers_progress);
}

static void work_in_workqueue(struct work_struct *work)
{
	work_for(container_of(work, struct worker, work), look_up);
	atomic_dec(&nr_in_workqueue);
}

static int work_in_kthread(void *data)
{
	struct worker *worker = data;
	bool wanted;

	set_user_nice(current, MIN_NICE);
	allow_kernel_signal(SIGKILL);
	raw_spin_lock_irq(&workers_lock);
	worker->kthread = current;
	wanted = is_traced(worker->thread);
	raw_spin_unlock_irq(&workers_lock);

	work_for(worker, wanted ? look_up : decline);
	kthread_complete_and_exit(&kthread_left, 0);
}

static bool start_kthread(struct worker *worker)
{
	while (try_wait_for_completion(&kthread_left))
		atomic_dec(&nr_kthreads);
	if (READ_ONCE(nr_workers) > WORKERS_MAX ||
	    IS_ERR(kthread_run(work_in_kthread, worker, "itrace_lookup")))
		return false;
	atomic_inc(&nr_kthreads);
	return true;
}

/* Never gets stuck itself, as the thread's next request would then wait in the workqueue. */
static void dispatch(struct work_struct *work)
{
	struct itrace_task *thread = container_of(work, struct itrace_task, lookup);
	struct worker *worker = kzalloc(sizeof(*worker), GFP_KERNEL | __GFP_NOFAIL), *busy;

	worker->thread = thread;
	worker->since = jiffies;
	raw_spin_lock_irq(&workers_lock);
	busy = worker_of(thread);
	if (busy) {
		busy->again = true;
	} else {
		hash_add(workers, &worker->node, (unsigned long)thread);
		nr_workers++;
	}
	atomic_dec(&nr_queued);
	raw_spin_unlock_irq(&workers_lock);

	if (busy) {
		kfree(worker);
		itrace_task_put(thread);
		wake_up_all(&workers_progress);
	} else if (atomic_add_unless(&nr_in_workqueue, 1, IN_WORKQUEUE_MAX)) {
		INIT_WORK(&worker->work, work_in_workqueue);
		queue_work(workqueue, &worker->work);
	} else if (!start_kthread(worker)) {
		work_for(worker, decline);
	}
}

int itrace_lookups_init(void (*await)(struct mm_struct *mm))
{
	int err;

	await_breakpoints = await;
	workqueue = alloc_workqueue("itrace_lookup", WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!workqueue)
		return -ENOMEM;
	err = itrace_mappings_init();
	if (err)
		destroy_workqueue(workqueue);
	return err;
}

void itrace_lookups_exit(void)
{
	destroy_workqueue(workqueue);
	while (atomic_dec_return(&nr_kthreads) >= 0)
		wait_for_completion(&kthread_left);
}

void itrace_lookup_init(struct itrace_task *thread)
{
	INIT_WORK(&thread->lookup, dispatch);
}

void itrace_lookup_abandon(struct itrace_task *thread)
{
	struct worker *worker;

	raw_spin_lock(&workers_lock);
	worker = worker_of(thread);
	if (worker && worker->kthread)
		send_sig(SIGKILL, worker->kthread, 1);
	raw_spin_unlock(&workers_lock);
}

void itrace_ask_worker(struct itrace_task *thread)
{
	refcount_inc(&thread->refs);
	atomic_inc(&nr_queued);
	if (!queue_work(workqueue, &thread->lookup)) {
		atomic_dec(&nr_queued);
		itrace_task_put(thread);
	}
}

static bool may_bring_in_watches(const struct worker *worker)
{
	const u64 *addrs = worker->thread->window.watch_addrs;

	return memchr_inv(addrs, 0, ITRACE_WATCHES_MAX * sizeof(*addrs)) &&
	       time_before(jiffies, worker->since + WORKER_PATIENCE);
}

static bool watches_are_in(void)
{
	struct worker *worker;
	unsigned int bucket;
	bool busy;

	raw_spin_lock_irq(&workers_lock);
	busy = atomic_read(&nr_queued);
	hash_for_each(workers, bucket, worker, node)
		busy = busy || may_bring_in_watches(worker);
	raw_spin_unlock_irq(&workers_lock);
	return !busy;
}

void itrace_await_workers(void)
{
	wait_event_killable_timeout(workers_progress, watches_are_in(), WORKER_PATIENCE);
}

void itrace_await_lookup(struct itrace_task *thread)
{
	wait_event_killable_timeout(workers_progress, itrace_looked_up(thread), WORKER_PATIENCE);
}

void itrace_ask_lookup(struct itrace_task *thread, unsigned long addr)
{
	WRITE_ONCE(thread->lookup_addr, addr);
	/* Pairs with lookups_asked(). */
	smp_store_release(&thread->lookups_asked, thread->lookups_asked + 1);
	itrace_ask_worker(thread);
}
