// SPDX-License-Identifier: GPL-2.0

#include <linux/hashtable.h>
#include <linux/mempool.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <uapi/linux/rseq.h>

#include "trigger/breakpoints.h"
#include "trigger/patch.h"

/* In jiffies. Nothing tells when a thread that is not traced has got past. */
#define LIFT_TIME	2
#define RETRY_TIME	(HZ / 10)
/* A worker may wait for a file system that never answers. */
#define PATIENCE	(5 * HZ)
#define RESERVE		64
#define WAITERS_MAX	(2 * ITRACE_TASKS_MAX)

/* A task that has trapped, and then the lift that was made for it. */
struct waiter {
	struct llist_node node;
	struct task_struct *task;
	u64 addr;
	u64 runtime;	/* the task's, when it was woken */
};

static struct workqueue_struct *workqueue;
/* A child that got none would die of its parent's breakpoints. */
static mempool_t reserve;
static void (*kick_cpus)(bool all);
static DECLARE_WAIT_QUEUE_HEAD(progress);

static DEFINE_RAW_SPINLOCK(table_lock);
static DEFINE_HASHTABLE(table, 10);
static unsigned int nr_listed;

int itrace_breakpoints_init(void (*kick)(bool all))
{
	int err = mempool_init_kmalloc_pool(&reserve, RESERVE, sizeof(struct itrace_breakpoints));

	if (err)
		return err;
	kick_cpus = kick;
	workqueue = alloc_workqueue("itrace_breakpoints", WQ_UNBOUND | WQ_HIGHPRI, WQ_MAX_ACTIVE);
	if (!workqueue)
		mempool_exit(&reserve);
	return workqueue ? 0 : -ENOMEM;
}

void itrace_breakpoints_exit(void)
{
	/* The last worker queues a release, which waits for RCU, and then so do its spots. */
	flush_workqueue(workqueue);
	rcu_barrier();
	flush_workqueue(workqueue);
	destroy_workqueue(workqueue);
	rcu_barrier();
	mempool_exit(&reserve);
}

bool itrace_breakpoints_any(void)
{
	return READ_ONCE(nr_listed);
}

struct itrace_breakpoints *itrace_breakpoints_find(struct mm_struct *mm)
{
	struct itrace_breakpoints *breakpoints;

	hash_for_each_possible_rcu_notrace(table, breakpoints, hash, (unsigned long)mm)
		if (breakpoints->mm == mm)
			return breakpoints;
	return NULL;
}

static struct itrace_spots *own_spots(struct itrace_breakpoints *breakpoints)
{
	/* Only the worker changes the pointer. */
	return rcu_dereference_protected(breakpoints->spots, true);
}

static void wake_worker(struct itrace_breakpoints *breakpoints)
{
	mod_delayed_work(workqueue, &breakpoints->work, 0);
}

static void ask_survey(struct itrace_breakpoints *breakpoints)
{
	atomic_inc_return_release(&breakpoints->asked);
	wake_worker(breakpoints);
}

/* The child of a fork that is under way would get the old memory, and the new spots. */
static void lock_between_forks(struct itrace_breakpoints *breakpoints)
{
	unsigned int tries = HZ;

	mmap_write_lock(breakpoints->mm);
	while (memchr_inv(breakpoints->forkers, 0, sizeof(breakpoints->forkers)) && tries--) {
		mmap_write_unlock(breakpoints->mm);
		schedule_timeout_idle(1);
		mmap_write_lock(breakpoints->mm);
	}
}

static bool replace_spots(struct itrace_breakpoints *breakpoints, bool keep,
			  const struct itrace_spot *copy)
{
	struct itrace_spots *old = own_spots(breakpoints), *spots;
	struct mm_struct *mm = breakpoints->mm;
	bool done = false;

	spots = itrace_spots_begin(mm, old, keep);
	if (!spots)
		return false;
	lock_between_forks(breakpoints);
	if (!itrace_spots_survey(spots, mm, old, copy) && itrace_spots_undo(spots, mm, old)) {
		/* A CPU may have run a breakpoint that is gone, and have yet to look it up. */
		if (old && old->key)
			kick_cpus(true);
		rcu_assign_pointer(breakpoints->spots, spots);
		done = itrace_spots_plant(spots, mm);
		spots = old;
	}
	mmap_write_unlock(mm);
	itrace_spots_put(spots);
	return done;
}

/* Whether uprobes may still have breakpoints here for a trigger that is not armed. */
static bool has_leftovers(struct itrace_breakpoints *breakpoints, const struct itrace_spots *spots)
{
	bool found = false;
	unsigned int i;

	mutex_lock(&itrace_triggers_lock);
	for (i = spots->nr_armed; !found && i < spots->nr_triggers; i++) {
		const struct itrace_trigger *trigger = spots->triggers[i];

		found = READ_ONCE(trigger->uprobe_due) ||
			(READ_ONCE(breakpoints->inherited) && !trigger->removed &&
			 atomic_read(&trigger->group->stream.channel->targets));
	}
	mutex_unlock(&itrace_triggers_lock);
	return found;
}

/* A trigger is forgotten only when no breakpoint of its own is left, nor any copy of one. */
static bool update_spots(struct itrace_breakpoints *breakpoints, const struct itrace_spot *copy)
{
	struct itrace_spots *spots;

	if (!replace_spots(breakpoints, true, copy))
		return false;
	spots = own_spots(breakpoints);
	if (spots->nr_triggers == spots->nr_armed || has_leftovers(breakpoints, spots))
		return true;
	itrace_unplant_copies(breakpoints->mm, spots->triggers + spots->nr_armed,
			      spots->nr_triggers - spots->nr_armed);
	return replace_spots(breakpoints, false, NULL);
}

static void settle(struct itrace_breakpoints *breakpoints, int asked)
{
	/* Pairs with itrace_breakpoints_stale(). */
	smp_store_release(&breakpoints->done, asked);
	wake_up_all(&progress);
}

static void survey(struct itrace_breakpoints *breakpoints, const struct itrace_spot *copy)
{
	int asked = atomic_read_acquire(&breakpoints->asked);

	if (!breakpoints->listening)
		breakpoints->listening = !mmu_notifier_register(&breakpoints->notifier,
								breakpoints->mm);
	if (!breakpoints->listening || !update_spots(breakpoints, copy)) {
		queue_delayed_work(workqueue, &breakpoints->work, RETRY_TIME);
		return;
	}
	/* Their instruction fetch must see what was planted before threads run free. */
	if (own_spots(breakpoints)->key)
		kick_cpus(false);
	settle(breakpoints, asked);
}

/* Once the worker has had a look, the next task to trap there gets its signal. */
static void decline(struct itrace_breakpoints *breakpoints, u64 addr)
{
	WRITE_ONCE(breakpoints->declined[breakpoints->nr_declined++ % ITRACE_DECLINED], addr);
}

/* The program has copied a breakpoint. A whole copy of the code becomes a spot. */
static void examine_copy(struct itrace_breakpoints *breakpoints, u64 addr)
{
	struct itrace_spots *spots = own_spots(breakpoints);
	struct itrace_spot copy = { .addr = addr };
	struct mm_struct *mm = breakpoints->mm;
	struct itrace_sample sample;
	struct vm_area_struct *vma;
	bool mended = false;

	mmap_write_lock(mm);
	vma = vma_lookup(mm, addr);
	if (vma && itrace_sample_read(&sample, mm, addr)) {
		copy.trigger = itrace_sample_origin(&sample, spots->triggers, spots->nr_triggers,
						 itrace_is_nameless(vma) ? ITRACE_EVIDENCE_WEAK :
									   ITRACE_EVIDENCE_STRONG);
		/* In the file's own code it is uprobes' or a debugger's. */
		if (copy.trigger && itrace_maps_file(vma, addr, copy.trigger, copy.trigger->offset))
			copy.trigger = NULL;
		mended = copy.trigger ? itrace_unplant(mm, addr, copy.trigger) :
				     !itrace_is_breakpoint(sample.code);
	}
	mmap_write_unlock(mm);
	if (!mended)
		decline(breakpoints, addr);
	if (mended && copy.trigger && itrace_sample_is(&sample, copy.trigger)) {
		atomic_inc(&breakpoints->asked);
		survey(breakpoints, &copy);
	}
}

static void lift(struct itrace_breakpoints *breakpoints, const struct itrace_spot *spot)
{
	if (!breakpoints->lifted) {
		/* The store comes before the look at each CPU. */
		smp_store_mb(breakpoints->lifted, true);
		kick_cpus(false);
	}
	mmap_write_lock(breakpoints->mm);
	itrace_unplant(breakpoints->mm, spot->addr, spot->trigger);
	mmap_write_unlock(breakpoints->mm);
	breakpoints->lifts_end = jiffies + LIFT_TIME;
	WRITE_ONCE(breakpoints->passed, false);
}

static const struct itrace_spot *spot_at(struct itrace_breakpoints *breakpoints, u64 addr,
					 enum itrace_spot_kind kind)
{
	return itrace_spots_find(own_spots(breakpoints), addr, kind);
}

/* Returns whether a breakpoint was lifted for the task that trapped at @addr. */
static bool clear_way(struct itrace_breakpoints *breakpoints, u64 addr)
{
	const struct itrace_spot *spot = spot_at(breakpoints, addr, ITRACE_SPOT_PLANTED);

	if (spot)
		lift(breakpoints, spot);
	else if (own_spots(breakpoints) && !spot_at(breakpoints, addr, ITRACE_SPOT_UPROBE))
		examine_copy(breakpoints, addr);
	return spot;
}

static void free_waiter(struct waiter *waiter)
{
	put_task_struct(waiter->task);
	kfree(waiter);
}

static void serve(struct itrace_breakpoints *breakpoints, struct llist_node *waiters, bool alive)
{
	struct waiter *waiter, *next;

	llist_for_each_entry_safe(waiter, next, waiters, node) {
		/* cppcheck-suppress uninitvar */
		bool lifted = alive && clear_way(breakpoints, waiter->addr);

		waiter->runtime = READ_ONCE(waiter->task->se.sum_exec_runtime);
		wake_up_process(waiter->task);
		atomic_dec(&breakpoints->nr_waiters);
		if (lifted)
			llist_add(&waiter->node, &breakpoints->lifts);
		else
			free_waiter(waiter);
	}
}

static void end_lifts(struct itrace_breakpoints *breakpoints, bool alive)
{
	struct llist_node *lifts = llist_del_all(&breakpoints->lifts);
	const struct itrace_spot *spot;
	struct waiter *lift, *next;

	if (alive)
		mmap_write_lock(breakpoints->mm);
	llist_for_each_entry_safe(lift, next, lifts, node) {
		spot = spot_at(breakpoints, lift->addr, ITRACE_SPOT_PLANTED);
		/* A survey that is due may find other code there. */
		if (alive && spot && (itrace_breakpoints_stale(breakpoints) ||
				      !itrace_plant(breakpoints->mm, spot->addr, spot->trigger)))
			ask_survey(breakpoints);
		free_waiter(lift);
	}
	if (alive) {
		mmap_write_unlock(breakpoints->mm);
		kick_cpus(false);
	}
	/* A survey has been asked for by the time that threads stop seeking for this. */
	smp_store_release(&breakpoints->lifted, false);
}

/* On a busy CPU, a task that has been woken could find its breakpoint back every time. */
static bool any_yet_to_run(struct itrace_breakpoints *breakpoints)
{
	struct waiter *lift;

	llist_for_each_entry(lift, breakpoints->lifts.first, node)
		if (task_is_running(lift->task) &&
		    READ_ONCE(lift->task->se.sum_exec_runtime) == lift->runtime)
			return true;
	return false;
}

static void tend_lifts(struct itrace_breakpoints *breakpoints)
{
	if (any_yet_to_run(breakpoints)) {
		breakpoints->lifts_end = jiffies + LIFT_TIME;
		WRITE_ONCE(breakpoints->passed, false);
	}
	if (READ_ONCE(breakpoints->passed) || time_after_eq(jiffies, breakpoints->lifts_end))
		end_lifts(breakpoints, true);
	else
		queue_delayed_work(workqueue, &breakpoints->work, LIFT_TIME);
}

static void release(struct work_struct *work)
{
	struct itrace_breakpoints *breakpoints =
		container_of(to_rcu_work(work), struct itrace_breakpoints, release);

	if (breakpoints->listening)
		mmu_notifier_unregister(&breakpoints->notifier, breakpoints->mm);
	cancel_delayed_work_sync(&breakpoints->work);
	serve(breakpoints, llist_del_all(&breakpoints->waiters), false);
	end_lifts(breakpoints, false);
	itrace_suspended_forget(&breakpoints->suspended, 0, U64_MAX);
	itrace_spots_put(own_spots(breakpoints));
	mmdrop(breakpoints->mm);
	mempool_free(breakpoints, &reserve);
}

static void retire(struct itrace_breakpoints *breakpoints, bool alive)
{
	raw_spin_lock_irq(&table_lock);
	breakpoints->retired = !alive || !itrace_breakpoints_stale(breakpoints);
	if (breakpoints->retired) {
		hash_del_rcu(&breakpoints->hash);
		WRITE_ONCE(nr_listed, nr_listed - 1);
		/* Under the lock, as the hooks may stop and the module go once that is 0. */
		if (!nr_listed)
			itrace_tasks_tidy();
	}
	raw_spin_unlock_irq(&table_lock);
	if (breakpoints->retired) {
		wake_up_all(&progress);
		queue_rcu_work(workqueue, &breakpoints->release);
	}
}

static void work(struct work_struct *work)
{
	struct itrace_breakpoints *breakpoints =
		container_of(to_delayed_work(work), struct itrace_breakpoints, work);
	struct llist_node *waiters = llist_reverse_order(llist_del_all(&breakpoints->waiters));
	bool alive = !breakpoints->retired && mmget_not_zero(breakpoints->mm);

	WRITE_ONCE(breakpoints->worker, current);
	if (alive && itrace_breakpoints_stale(breakpoints))
		survey(breakpoints, NULL);
	serve(breakpoints, waiters, alive);
	if (alive && breakpoints->lifted)
		tend_lifts(breakpoints);
	WRITE_ONCE(breakpoints->worker, NULL);
	if (alive)
		mmput(breakpoints->mm);
	if (!breakpoints->retired &&
	    (!alive || (own_spots(breakpoints) && !own_spots(breakpoints)->nr_triggers)))
		retire(breakpoints, alive);
}

static struct itrace_breakpoints *breakpoints_of(struct mmu_notifier *notifier)
{
	return container_of(notifier, struct itrace_breakpoints, notifier);
}

static void on_change(struct mmu_notifier *notifier, const struct mmu_notifier_range *range)
{
	struct itrace_breakpoints *breakpoints = breakpoints_of(notifier);
	const struct itrace_spot *spot;
	bool concerned;

	if (range->event == MMU_NOTIFY_UNMAP)
		itrace_suspended_forget(&breakpoints->suspended, range->start, range->end - 1);
	if (READ_ONCE(breakpoints->worker) == current ||
	    (range->event != MMU_NOTIFY_UNMAP && range->event != MMU_NOTIFY_CLEAR &&
	     range->event != MMU_NOTIFY_PROTECTION_VMA))
		return;
	rcu_read_lock();
	spot = itrace_spots_from(rcu_dereference(breakpoints->spots), range->start);
	concerned = spot && spot->addr < range->end;
	rcu_read_unlock();
	if (!concerned)
		return;
	ask_survey(breakpoints);
	if (current->mm == breakpoints->mm)
		kick_cpus(false);
}

static void on_release(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	wake_worker(breakpoints_of(notifier));
}

static const struct mmu_notifier_ops notifier_ops = {
	.invalidate_range_end = on_change,
	.release = on_release,
};

/* Under the table's lock. Takes over *@spare if @mm has none. */
static struct itrace_breakpoints *find_or_list(struct mm_struct *mm,
					       struct itrace_breakpoints **spare)
{
	struct itrace_breakpoints *breakpoints = itrace_breakpoints_find(mm);

	if (breakpoints || !*spare)
		return breakpoints;
	swap(breakpoints, *spare);
	mmgrab(mm);
	breakpoints->mm = mm;
	breakpoints->notifier.ops = &notifier_ops;
	atomic_set(&breakpoints->asked, 1);
	itrace_suspended_init(&breakpoints->suspended);
	INIT_DELAYED_WORK(&breakpoints->work, work);
	INIT_RCU_WORK(&breakpoints->release, release);
	hash_add_rcu(table, &breakpoints->hash, (unsigned long)mm);
	WRITE_ONCE(nr_listed, nr_listed + 1);
	return breakpoints;
}

/* Takes over @spare, which may be NULL. */
static bool enlist(struct mm_struct *mm, struct itrace_breakpoints *spare, bool survey_now)
{
	struct itrace_breakpoints *breakpoints;
	unsigned long flags;

	raw_spin_lock_irqsave(&table_lock, flags);
	breakpoints = find_or_list(mm, &spare);
	if (breakpoints && survey_now)
		ask_survey(breakpoints);
	raw_spin_unlock_irqrestore(&table_lock, flags);
	if (spare) {
		itrace_spots_put(own_spots(spare));
		mempool_free(spare, &reserve);
	}
	return breakpoints;
}

static struct itrace_breakpoints *allocate(void)
{
	struct itrace_breakpoints *breakpoints = mempool_alloc(&reserve, GFP_ATOMIC);

	return breakpoints ? memset(breakpoints, 0, sizeof(*breakpoints)) : NULL;
}

bool itrace_breakpoints_survey(struct mm_struct *mm)
{
	return enlist(mm, NULL, true) || enlist(mm, allocate(), true);
}

void itrace_breakpoints_survey_all(void)
{
	struct itrace_breakpoints *breakpoints;
	unsigned int bucket;

	rcu_read_lock();
	hash_for_each_rcu(table, bucket, breakpoints, hash)
		enlist(breakpoints->mm, NULL, true);
	rcu_read_unlock();
}

bool itrace_breakpoints_mapped(void)
{
	struct itrace_breakpoints *breakpoints;
	bool news = false;

	rcu_read_lock();
	breakpoints = itrace_breakpoints_find(current->mm);
	if (breakpoints) {
		news = !itrace_breakpoints_stale(breakpoints);
		ask_survey(breakpoints);
	}
	rcu_read_unlock();
	return news;
}

bool itrace_breakpoints_take_inherited(void)
{
	struct itrace_breakpoints *breakpoints;
	unsigned int bucket;
	bool any = false;

	rcu_read_lock();
	hash_for_each_rcu(table, bucket, breakpoints, hash)
		any |= xchg(&breakpoints->inherited, false);
	rcu_read_unlock();
	return any;
}

static bool settled(struct mm_struct *mm)
{
	struct itrace_breakpoints *breakpoints;
	unsigned int bucket;
	bool stale = false;

	rcu_read_lock();
	if (mm) {
		breakpoints = itrace_breakpoints_find(mm);
		stale = breakpoints && itrace_breakpoints_stale(breakpoints);
	} else {
		hash_for_each_rcu(table, bucket, breakpoints, hash)
			stale |= itrace_breakpoints_stale(breakpoints);
	}
	rcu_read_unlock();
	return !stale;
}

void itrace_breakpoints_await(struct mm_struct *mm)
{
	if (mm)
		wait_event_idle(progress, settled(mm));
	else
		wait_event_killable_timeout(progress, settled(NULL), PATIENCE);
}

static void swap_forker(struct task_struct *old, struct task_struct *new)
{
	struct itrace_breakpoints *breakpoints = itrace_breakpoints_find(current->mm);
	unsigned int i;

	for (i = 0; breakpoints && i < ITRACE_FORKERS; i++)
		if (READ_ONCE(breakpoints->forkers[i]) == old &&
		    cmpxchg(&breakpoints->forkers[i], old, new) == old)
			return;
}

void itrace_breakpoints_forking(void)
{
	swap_forker(NULL, current);
}

void itrace_breakpoints_fork_ended(void)
{
	swap_forker(current, NULL);
}

void itrace_breakpoints_bequeath(struct task_struct *child)
{
	struct itrace_breakpoints *parent = itrace_breakpoints_find(current->mm), *heir;
	struct itrace_spots *spots;

	heir = parent && child->mm != current->mm ? allocate() : NULL;
	if (heir) {
		do {
			spots = rcu_dereference_sched(parent->spots);
		} while (spots && !refcount_inc_not_zero(&spots->refs));
		RCU_INIT_POINTER(heir->spots, spots);
		heir->inherited = true;
		enlist(child->mm, heir, false);
	}
	itrace_breakpoints_fork_ended();
}

void itrace_breakpoints_forked(struct task_struct *child, bool followed)
{
	struct itrace_breakpoints *heir = itrace_breakpoints_find(child->mm);

	if (!heir || child->mm == current->mm)
		return;
	WRITE_ONCE(heir->inherited, !followed);
	itrace_breakpoints_survey(child->mm);
}

/* The kernel would not restart a sequence that it finds running out of line. */
static bool in_restartable_sequence(u64 addr)
{
	u64 rseq = (unsigned long)itrace_rseq_area(current), section, start, size;

	return rseq && itrace_arch_peek_user(rseq + offsetof(struct rseq, rseq_cs), 8, &section) &&
	       section &&
	       itrace_arch_peek_user(section + offsetof(struct rseq_cs, start_ip), 8, &start) &&
	       itrace_arch_peek_user(section + offsetof(struct rseq_cs, post_commit_offset), 8,
				     &size) &&
	       addr - start < size;
}

static bool may_be_ours(struct itrace_breakpoints *breakpoints, u64 addr)
{
	bool stale = itrace_breakpoints_stale(breakpoints);
	const struct itrace_spots *spots = itrace_spots_of(breakpoints);
	const struct itrace_spot *spot = itrace_spots_find(spots, addr, ITRACE_SPOT_UPROBE);
	struct itrace_sample sample;
	unsigned int i;

	if (itrace_spots_find(spots, addr, ITRACE_SPOT_PLANTED))
		return true;
	if (spot && in_restartable_sequence(addr)) {
		WRITE_ONCE(spot->trigger->in_rseq, true);
		ask_survey(breakpoints);
		return true;
	}
	if (spot && !stale)
		return false;
	for (i = 0; i < ITRACE_DECLINED; i++)
		if (cmpxchg(&breakpoints->declined[i], addr, 0) == addr)
			return false;
	itrace_sample_peek(&sample, addr);
	if (!itrace_is_breakpoint(sample.code))
		return !itrace_arch_traps_at(addr);
	return stale || (spots && itrace_sample_origin(&sample, spots->triggers, spots->nr_triggers,
						       ITRACE_EVIDENCE_WEAK));
}

bool itrace_breakpoints_hit(u64 addr)
{
	struct itrace_breakpoints *breakpoints = itrace_breakpoints_find(current->mm);
	struct waiter *waiter = NULL;

	if (!breakpoints || !may_be_ours(breakpoints, addr))
		return false;
	/* Otherwise the task traps again, until that works. */
	if (atomic_read(&breakpoints->nr_waiters) < WAITERS_MAX)
		waiter = kmalloc(sizeof(*waiter), GFP_ATOMIC | __GFP_NOWARN);
	if (waiter) {
		*waiter = (struct waiter) { .task = get_task_struct(current), .addr = addr };
		atomic_inc(&breakpoints->nr_waiters);
		set_current_state(TASK_KILLABLE);
		llist_add(&waiter->node, &breakpoints->waiters);
		wake_worker(breakpoints);
	}
	return true;
}

void itrace_breakpoints_passed(struct itrace_breakpoints *breakpoints)
{
	if (!xchg(&breakpoints->passed, true))
		wake_worker(breakpoints);
}
