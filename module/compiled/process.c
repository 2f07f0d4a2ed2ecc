// SPDX-License-Identifier: GPL-2.0
/*
 * Whatever happens to a page of a source or of a region is announced to the notifier
 * first. It notes what is no longer to be run, and has every CPU that could be running
 * it put its thread back, before the change goes ahead.
 */

#include <linux/hashtable.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "compat.h"
#include "compiled/port.h"
#include "compiled/process.h"

#define SOURCES_MAX	512
/* Each of these is looked at whenever a thread is diverted. */
#define TRUSTED_MAX	64
#define GROWTH		4
#define PLACING_TRIES	4
#define END_PATIENCE	(2 * HZ)

static struct workqueue_struct *workqueue;
static smp_call_func_t evict_local;
static atomic_t nr_ending;
static DECLARE_WAIT_QUEUE_HEAD(ending);

static DEFINE_RAW_SPINLOCK(table_lock);
static DEFINE_HASHTABLE(table, 6);

static struct itrace_process *process_of(struct mmu_notifier *notifier)
{
	return container_of(notifier, struct itrace_process, notifier);
}

static bool has_region(int cpu, void *data)
{
	struct itrace_process *process = data;

	return READ_ONCE(process->regions[cpu]);
}

static void evict(struct itrace_process *process)
{
	/* Either we see a CPU's region, or that CPU sees the caller's change. */
	smp_mb();
	on_each_cpu_cond(has_region, evict_local, process, true);
}

/* Under the process's lock. */
static void note_changed(struct itrace_process *process, const struct itrace_source *source)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct itrace_region *region = process->regions[cpu];

		if (region) {
			region->changed_first = min(region->changed_first, source->first);
			region->changed_last = max(region->changed_last, source->last);
		}
	}
}

static bool overlaps(const struct itrace_region *region, unsigned long first, unsigned long last)
{
	return region && region->start <= last && first < region->start + region->size;
}

static bool touches_region(struct itrace_process *process, unsigned long first, unsigned long last)
{
	unsigned int cpu;

	if (first >= process->highest || last < process->lowest || process->worker == current)
		return false;
	for_each_possible_cpu(cpu)
		if (overlaps(process->regions[cpu], first, last))
			return true;
	return overlaps(process->mapping, first, last);
}

/* Under the process's lock. Returns those that overlap the range, which are out of the list. */
static struct itrace_source *take_sources(struct itrace_process *process, unsigned long first,
					  unsigned long last)
{
	struct itrace_source *source, *next, *gone = NULL;

	list_for_each_entry_safe(source, next, &process->sources, node) {
		if (source->first > last || source->last < first)
			continue;
		list_del(&source->node);
		process->nr_sources--;
		process->nr_trusted -= !!source->inode;
		note_changed(process, source);
		source->next_gone = gone;
		gone = source;
	}
	return gone;
}

static void destroy_sources(struct itrace_source *gone)
{
	while (gone) {
		struct itrace_source *source = gone;

		gone = source->next_gone;
		itrace_source_destroy(source);
	}
}

static void forget(struct itrace_process *process, unsigned long first, unsigned long last,
		   bool regions_too)
{
	struct itrace_source *gone;
	unsigned long flags;
	bool must_evict;

	raw_spin_lock_irqsave(&process->lock, flags);
	must_evict = regions_too && touches_region(process, first, last);
	if (must_evict) {
		process->moved = true;
		WRITE_ONCE(process->barred, true);
	}
	gone = take_sources(process, first, last);
	if (gone)
		atomic_inc(&process->evictions);
	/* Another task may have taken our source, and not have evicted anybody yet. */
	must_evict |= atomic_read(&process->evictions) > 0;
	raw_spin_unlock_irqrestore(&process->lock, flags);

	if (must_evict)
		evict(process);
	if (gone)
		atomic_dec_return_release(&process->evictions);
	destroy_sources(gone);
}

static int invalidate_start(struct mmu_notifier *notifier, const struct mmu_notifier_range *range)
{
	struct itrace_process *process = process_of(notifier);

	/* The lock that follows orders this for itrace_process_changing(). */
	atomic_inc(&process->invalidations);
	if (range->start < range->end)
		forget(process, range->start, range->end - 1, true);
	return 0;
}

static void invalidate_end(struct mmu_notifier *notifier, const struct mmu_notifier_range *range)
{
	atomic_dec_return_release(&process_of(notifier)->invalidations);
}

static const struct mmu_notifier_ops notifier_ops = {
	.invalidate_range_start = invalidate_start,
	.invalidate_range_end = invalidate_end,
};

void itrace_process_update(struct itrace_process *process, struct itrace_region *region)
{
	struct itrace_source *source;
	u64 first, last;

	raw_spin_lock(&process->lock);
	list_for_each_entry(source, &process->sources, node) {
		/* The trusted ones come first. */
		if (!source->inode && !source->distrusted)
			break;
		if (source->inode && !itrace_source_unchanged(source)) {
			WRITE_ONCE(source->inode, NULL);
			source->distrusted = true;
			process->nr_trusted--;
			note_changed(process, source);
		}
	}
	first = region->changed_first;
	last = region->changed_last;
	region->changed_first = U64_MAX;
	region->changed_last = 0;
	raw_spin_unlock(&process->lock);

	if (first <= last)
		itrace_area_retire(region->area, first, last);
}

static struct itrace_source *find_source(struct itrace_process *process, u64 addr)
{
	struct itrace_source *source;

	list_for_each_entry(source, &process->sources, node)
		if (addr >= source->first && addr <= source->last)
			return source;
	return NULL;
}

const struct itrace_source *itrace_process_source(struct itrace_process *process, u64 addr)
{
	struct itrace_source *source;

	raw_spin_lock(&process->lock);
	source = find_source(process, addr);
	raw_spin_unlock(&process->lock);
	return source;
}

static bool has_source(struct itrace_process *process, unsigned long addr)
{
	bool found;

	raw_spin_lock_irq(&process->lock);
	found = find_source(process, addr);
	raw_spin_unlock_irq(&process->lock);
	return found;
}

/* It joins the list under the mmap lock, so an unmapping either came first or sees it. */
static bool learn_source(struct itrace_process *process, struct itrace_mappings *mappings,
			 unsigned long addr)
{
	struct itrace_source *source;

	if (has_source(process, addr))
		return true;
	if (READ_ONCE(process->nr_sources) >= SOURCES_MAX)
		forget(process, 0, ULONG_MAX, false);

	mmap_read_lock(process->mm);
	source = itrace_source_create(mappings, addr);
	if (source) {
		raw_spin_lock_irq(&process->lock);
		if (process->nr_trusted == TRUSTED_MAX)
			source->inode = NULL;
		if (source->inode)
			list_add(&source->node, &process->sources);
		else
			list_add_tail(&source->node, &process->sources);
		process->nr_sources++;
		process->nr_trusted += !!source->inode;
		raw_spin_unlock_irq(&process->lock);
	}
	mmap_read_unlock(process->mm);
	return source;
}

/* A copy may repeat a load or split it, which a device would notice. */
static bool maps_device(const struct vm_area_struct *vma)
{
	return vma->vm_flags & (VM_IO | VM_PFNMAP) && vma->vm_file &&
	       pgprot_val(vma->vm_page_prot) != pgprot_val(vm_get_page_prot(vma->vm_flags));
}

static void survey(struct itrace_process *process)
{
	int due = atomic_read(&process->surveys_due);
	struct vm_area_struct *vma;

	VMA_ITERATOR(vmi, process->mm, 0);

	if (!due)
		return;
	mmap_read_lock(process->mm);
	for_each_vma(vmi, vma)
		if (maps_device(vma))
			WRITE_ONCE(process->barred, true);
	mmap_read_unlock(process->mm);
	atomic_sub_return_release(due, &process->surveys_due);
}

static struct itrace_process *find_process(struct mm_struct *mm)
{
	struct itrace_process *process;

	hash_for_each_possible_rcu(table, process, hash, (unsigned long)mm)
		if (process->mm == mm)
			return process;
	return NULL;
}

void itrace_process_syscall_left(struct pt_regs *regs, long result)
{
	unsigned long addr = itrace_arch_shared_mapping(regs, result);
	struct itrace_process *process;
	bool harmless = false;

	if (likely(!addr))
		return;
	rcu_read_lock();
	process = find_process(current->mm);
	if (process && mmap_read_trylock(current->mm)) {
		struct vm_area_struct *vma = vma_lookup(current->mm, addr);

		harmless = !vma || !maps_device(vma);
		mmap_read_unlock(current->mm);
	}
	if (process && !harmless) {
		atomic_inc(&process->surveys_due);
		evict(process);
	}
	rcu_read_unlock();
}

static void set_region(struct itrace_process *process, struct itrace_region **place,
		       struct itrace_region *region)
{
	raw_spin_lock_irq(&process->lock);
	if (region) {
		process->lowest = min(process->lowest, region->start);
		process->highest = max(process->highest, region->start + region->size);
	}
	/* Its CPU takes no lock to find it. */
	smp_store_release(place, region);
	raw_spin_unlock_irq(&process->lock);
}

static void discard(struct itrace_process *process, struct itrace_region *region, bool mapped)
{
	if (mapped)
		itrace_region_unmap(region, process->mm, READ_ONCE(process->moved));
	itrace_region_destroy(region);
}

static int add_region(struct itrace_process *process, unsigned int cpu, unsigned int capacity,
		      const struct cred *cred)
{
	struct itrace_region *old = process->regions[cpu];
	struct itrace_region *region = itrace_region_create(capacity, itrace_arch_area_address());
	int err;

	if (!region)
		return -ENOMEM;
	region->process = process;
	set_region(process, &process->mapping, region);
	err = itrace_region_map(region, process->mm, cred);
	if (!err)
		set_region(process, &process->regions[cpu], region);
	set_region(process, &process->mapping, NULL);

	if (err) {
		discard(process, region, true);
	} else if (old) {
		evict(process);
		discard(process, old, true);
	}
	return err;
}

static bool provide_region(struct itrace_process *process, unsigned int cpu,
			   struct task_struct *task)
{
	struct itrace_region *old = process->regions[cpu];
	unsigned int capacity = old ? old->area->capacity * GROWTH : ITRACE_REGION_BLOCKS_MIN;
	unsigned int tries = PLACING_TRIES;
	const struct cred *cred;
	int err;

	if (old && !READ_ONCE(old->area->full))
		return true;
	cred = get_task_cred(task);
	do {
		err = add_region(process, cpu, min_t(u32, capacity, ITRACE_REGION_BLOCKS_MAX),
				 cred);
	} while (err == -EEXIST && --tries);
	put_cred(cred);
	if (err && err != -ENOMEM && err != -EINTR)
		WRITE_ONCE(process->barred, true);
	return !err;
}

static void end(struct work_struct *work)
{
	struct itrace_process *process = container_of(work, struct itrace_process, end);
	bool alive = mmget_not_zero(process->mm);
	unsigned int cpu;

	WRITE_ONCE(process->worker, current);
	evict(process);
	for_each_possible_cpu(cpu) {
		struct itrace_region *region = process->regions[cpu];

		set_region(process, &process->regions[cpu], NULL);
		if (region)
			discard(process, region, alive);
	}
	if (atomic_dec_and_test(&nr_ending))
		wake_up_all(&ending);

	if (process->listening)
		mmu_notifier_unregister(&process->notifier, process->mm);
	destroy_sources(take_sources(process, 0, ULONG_MAX));
	if (alive)
		mmput(process->mm);
	mmdrop(process->mm);
	kfree_rcu(process, rcu);
}

/* Under the table's lock. */
static void put_process(struct itrace_process *process)
{
	if (!process || --process->users)
		return;
	hash_del_rcu(&process->hash);
	atomic_inc(&nr_ending);
	queue_work(workqueue, &process->end);
}

void itrace_process_leave(struct itrace_share *share, bool ended)
{
	raw_spin_lock(&table_lock);
	share->ended |= ended;
	put_process(share->process);
	WRITE_ONCE(share->process, NULL);
	raw_spin_unlock(&table_lock);
}

static struct itrace_process *new_process(struct mm_struct *mm)
{
	struct itrace_process *process = kzalloc(struct_size(process, regions, nr_cpu_ids),
						 GFP_KERNEL);

	if (!process)
		return NULL;
	process->mm = mm;
	process->lowest = ULONG_MAX;
	process->notifier.ops = &notifier_ops;
	atomic_set(&process->surveys_due, 1);
	raw_spin_lock_init(&process->lock);
	INIT_LIST_HEAD(&process->sources);
	mutex_init(&process->mutex);
	INIT_WORK(&process->end, end);
	return process;
}

/* Gives the thread its share, and the caller another. */
static struct itrace_process *join(struct itrace_share *share, struct mm_struct *mm)
{
	struct itrace_process *spare = new_process(mm), *process = NULL;

	raw_spin_lock_irq(&table_lock);
	if (!share->ended)
		process = find_process(mm) ?: spare;
	if (process && process == spare) {
		spare = NULL;
		mmgrab(mm);
		hash_add_rcu(table, &process->hash, (unsigned long)mm);
	}
	if (process) {
		process->users += 2;
		put_process(share->process);
		/* The thread takes no lock to find it. */
		smp_store_release(&share->process, process);
	}
	raw_spin_unlock_irq(&table_lock);
	kfree(spare);
	return process;
}

static bool serve(struct itrace_process *process, const struct itrace_share *share,
		  struct task_struct *task, struct itrace_mappings *mappings)
{
	if (!process->listening)
		process->listening = !mmu_notifier_register(&process->notifier, process->mm);
	if (!process->listening)
		return false;
	survey(process);
	return !READ_ONCE(process->barred) &&
	       provide_region(process, READ_ONCE(share->cpu), task) &&
	       learn_source(process, mappings, READ_ONCE(share->addr));
}

void itrace_process_serve(struct itrace_share *share, struct task_struct *task,
			  struct itrace_mappings *mappings)
{
	struct itrace_process *process;
	bool served = false;

	if (!xchg(&share->asked, false))
		return;
	process = mappings ? join(share, mappings->notifier.mm) : NULL;
	if (process && !mutex_lock_killable(&process->mutex)) {
		WRITE_ONCE(process->worker, current);
		served = serve(process, share, task, mappings);
		WRITE_ONCE(process->worker, NULL);
		mutex_unlock(&process->mutex);
	}
	raw_spin_lock_irq(&table_lock);
	put_process(process);
	raw_spin_unlock_irq(&table_lock);
	WRITE_ONCE(share->refused, !served);
}

void itrace_processes_await(void)
{
	wait_event_killable_timeout(ending, !atomic_read(&nr_ending), END_PATIENCE);
}

int itrace_processes_init(smp_call_func_t evict_cpu)
{
	evict_local = evict_cpu;
	workqueue = alloc_workqueue("itrace_compiled", WQ_UNBOUND | WQ_HIGHPRI, 0);
	return workqueue ? 0 : -ENOMEM;
}

void itrace_processes_exit(void)
{
	destroy_workqueue(workqueue);
}
