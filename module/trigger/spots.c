// SPDX-License-Identifier: GPL-2.0
/*
 * Any segment of a file that is mapped tells where the others belong. So a trigger
 * is also found in a copy that has taken the place of the file's code.
 *
 * What a spot needs is decided by what memory holds. Where uprobes has put no
 * breakpoint, or has lost it, we plant our own.
 */

#include <linux/bsearch.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include "arch.h"
#include "compat.h"
#include "memory.h"
#include "trigger/patch.h"
#include "trigger/spots.h"

#define VACANT_SPOTS_MAX	(1 << 16)
#define CODE_SPOTS_MAX		(1 << 18)

const struct itrace_spot *itrace_spots_from(const struct itrace_spots *spots, u64 addr)
{
	unsigned int low = 0, high = spots ? spots->count : 0;

	while (low < high) {
		unsigned int middle = (low + high) / 2;

		if (spots->list[middle].addr < addr)
			low = middle + 1;
		else
			high = middle;
	}
	return spots && low < spots->count ? &spots->list[low] : NULL;
}

const struct itrace_spot *itrace_spots_find(const struct itrace_spots *spots, u64 addr,
					    enum itrace_spot_kind kind)
{
	const struct itrace_spot *spot;

	itrace_for_each_spot(spot, spots, addr, addr)
		if (spot->kind == kind)
			return spot;
	return NULL;
}

u64 itrace_spots_distance(const struct itrace_spots *spots, u64 addr, u64 limit)
{
	const struct itrace_spot *spot;

	itrace_for_each_spot(spot, spots, addr, addr + limit)
		if (itrace_spot_by_address(spot))
			return spot->addr - addr;
	return limit;
}

static void free_spots(struct rcu_head *rcu)
{
	struct itrace_spots *spots = container_of(rcu, struct itrace_spots, rcu);

	while (spots->nr_triggers)
		itrace_trigger_put(spots->triggers[--spots->nr_triggers]);
	kvfree(spots->triggers);
	kvfree(spots->list);
	kfree(spots);
}

void itrace_spots_put(struct itrace_spots *spots)
{
	if (spots && refcount_dec_and_test(&spots->refs))
		call_rcu(&spots->rcu, free_spots);
}

static void add_trigger(struct itrace_spots *spots, struct itrace_trigger *trigger)
{
	refcount_inc(&trigger->refs);
	spots->triggers[spots->nr_triggers++] = trigger;
}

static int compare_pointers(const void *a, const void *b)
{
	const void *left = *(void *const *)a, *right = *(void *const *)b;

	return (left > right) - (left < right);
}

static bool is_armed(const struct itrace_spots *spots, const struct itrace_trigger *trigger)
{
	return bsearch(&trigger, spots->triggers, spots->nr_armed, sizeof(trigger),
		       compare_pointers);
}

static void gather_armed(struct itrace_spots *spots, struct mm_struct *mm)
{
	struct itrace_group *group = NULL;
	struct itrace_trigger *trigger;
	bool traced = false;

	list_for_each_entry(trigger, &itrace_triggers, node) {
		if (trigger->group != group)
			traced = itrace_traces_in(trigger->group, mm, false);
		group = trigger->group;
		if (traced)
			add_trigger(spots, trigger);
	}
	spots->nr_armed = spots->nr_triggers;
	sort(spots->triggers, spots->nr_armed, sizeof(trigger), compare_pointers, NULL);
}

struct itrace_spots *itrace_spots_begin(struct mm_struct *mm, const struct itrace_spots *old,
					bool keep)
{
	struct itrace_spots *spots = kzalloc(sizeof(*spots), GFP_KERNEL);
	unsigned int i, nr_old = old && keep ? old->nr_triggers : 0, room = nr_old;
	struct list_head *node;

	if (!spots)
		return NULL;
	refcount_set(&spots->refs, 1);
	mutex_lock(&itrace_triggers_lock);
	list_for_each(node, &itrace_triggers)
		room++;
	spots->triggers = kvcalloc(room, sizeof(*spots->triggers), ITRACE_GFP_LARGE);
	if (spots->triggers)
		gather_armed(spots, mm);
	mutex_unlock(&itrace_triggers_lock);
	if (!spots->triggers) {
		kfree(spots);
		return NULL;
	}
	for (i = 0; i < nr_old; i++)
		if (!is_armed(spots, old->triggers[i]))
			add_trigger(spots, old->triggers[i]);
	return spots;
}

static int add_spot(struct itrace_spots *spots, u64 addr, struct itrace_trigger *trigger,
		    enum itrace_spot_kind kind)
{
	struct itrace_spot *list = spots->list;

	if (spots->count == spots->room) {
		spots->room = max(2 * spots->room, 16U);
		list = kvmalloc_array(spots->room, sizeof(*list), ITRACE_GFP_LARGE);
		if (!list)
			return -ENOMEM;
		if (spots->list)
			memcpy(list, spots->list, spots->count * sizeof(*list));
		kvfree(spots->list);
		spots->list = list;
	}
	list[spots->count++] = (struct itrace_spot) { addr, trigger, kind };
	return 0;
}

static int compare_spots(const void *a, const void *b)
{
	const struct itrace_spot *left = a, *right = b;

	if (left->addr != right->addr)
		return left->addr < right->addr ? -1 : 1;
	return compare_pointers(&left->trigger, &right->trigger);
}

static void sort_spots(struct itrace_spots *spots)
{
	unsigned int i, kept = 0;

	sort(spots->list, spots->count, sizeof(*spots->list), compare_spots, NULL);
	for (i = 0; i < spots->count; i++)
		if (!kept || compare_spots(&spots->list[kept - 1], &spots->list[i]))
			spots->list[kept++] = spots->list[i];
	spots->count = kept;
}

/* A program may map a file many times just to read it. Past a limit, only its code is watched. */
static int add_candidate(struct itrace_spots *spots, struct mm_struct *mm, u64 addr,
			 struct itrace_trigger *trigger)
{
	struct vm_area_struct *vma = vma_lookup(mm, addr);
	bool is_code = vma && vma->vm_flags & VM_EXEC;

	if (spots->count >= (is_code ? CODE_SPOTS_MAX : VACANT_SPOTS_MAX)) {
		spots->any_missed |= is_code;
		return 0;
	}
	return add_spot(spots, addr, trigger, ITRACE_SPOT_VACANT);
}

/* Segments may share a page of the file, so a mapping can be that of several. */
static int add_candidates(struct itrace_spots *spots, struct vm_area_struct *vma,
			  struct itrace_trigger *trigger)
{
	u64 address = itrace_segments_address(&trigger->segments, trigger->offset);
	const struct itrace_segment *segment = trigger->segments.list;
	u64 first = (u64)vma->vm_pgoff << PAGE_SHIFT;
	u64 direct = vma->vm_start + trigger->offset - first;
	int err = 0;

	if (direct >= vma->vm_start && direct < vma->vm_end)
		err = add_candidate(spots, vma->vm_mm, direct, trigger);
	for (; !err && segment < trigger->segments.list + trigger->segments.count; segment++) {
		u64 bias = vma->vm_start - first + segment->offset - segment->address;

		if (first >= (segment->offset & PAGE_MASK) && first < segment->offset + segment->size)
			err = add_candidate(spots, vma->vm_mm, bias + address, trigger);
	}
	return err;
}

static int find_candidates(struct itrace_spots *spots, struct mm_struct *mm,
			   const struct itrace_spots *old, const struct itrace_spot *copy)
{
	const struct itrace_spot *spot;
	struct vm_area_struct *vma;
	unsigned int i;
	int err = 0;

	VMA_ITERATOR(vmi, mm, 0);

	for_each_vma(vmi, vma) {
		for (i = 0; !err && vma->vm_file && i < spots->nr_armed; i++)
			if (file_inode(vma->vm_file) == spots->triggers[i]->inode)
				err = add_candidates(spots, vma, spots->triggers[i]);
		cond_resched();
	}
	itrace_for_each_spot(spot, old, 0, U64_MAX)
		if (!err && itrace_spot_by_address(spot) && is_armed(spots, spot->trigger))
			err = add_spot(spots, spot->addr, spot->trigger, ITRACE_SPOT_VACANT);
	if (!err && copy && is_armed(spots, copy->trigger))
		err = add_spot(spots, copy->addr, copy->trigger, ITRACE_SPOT_VACANT);
	sort_spots(spots);
	return err;
}

/* Or elsewhere, should the program have moved the mapping. */
static bool was_planted(const struct itrace_spots *old, const struct itrace_spot *new)
{
	const struct itrace_spot *spot;

	if (itrace_spots_find(old, new->addr, ITRACE_SPOT_PLANTED))
		return true;
	if (itrace_spots_find(old, new->addr, ITRACE_SPOT_UPROBE))
		return false;
	itrace_for_each_spot(spot, old, 0, U64_MAX)
		if (spot->trigger == new->trigger && spot->kind == ITRACE_SPOT_PLANTED)
			return true;
	return false;
}

static enum itrace_spot_kind classify(const struct itrace_spot *spot, struct mm_struct *mm,
				      const struct itrace_spots *old)
{
	struct vm_area_struct *vma = vma_lookup(mm, spot->addr);
	const struct itrace_trigger *trigger = spot->trigger;
	bool original, trapped, same;
	struct itrace_sample sample;

	if (!vma || !(vma->vm_flags & VM_EXEC) || !itrace_arch_takes_breakpoints(mm))
		return ITRACE_SPOT_VACANT;
	original = itrace_maps_file(vma, spot->addr, trigger, trigger->offset);
	if (original && !itrace_trigger_needs_breakpoint(trigger))
		return ITRACE_SPOT_PASSIVE;
	if (!itrace_sample_read(&sample, mm, spot->addr))
		return original ? ITRACE_SPOT_SOUGHT : ITRACE_SPOT_VACANT;
	same = itrace_sample_is(&sample, trigger);
	if (!original && !same)
		return ITRACE_SPOT_VACANT;
	if (!itrace_trigger_needs_breakpoint(trigger))
		return ITRACE_SPOT_PASSIVE;

	trapped = itrace_is_breakpoint(sample.code);
	if (itrace_is_breakpoint(trigger->code) ||
	    (!trapped && memcmp(sample.code, trigger->code, ITRACE_BREAKPOINT_SIZE)))
		return ITRACE_SPOT_SOUGHT;
	if (original && !was_planted(old, spot)) {
		/* Uprobes runs the instruction as the file has it, and not as it was relocated. */
		if (READ_ONCE(trigger->has_uprobe) && (trapped || READ_ONCE(trigger->uprobe_due)) &&
		    same && !READ_ONCE(trigger->in_rseq))
			return ITRACE_SPOT_UPROBE;
		/* The breakpoint is a debugger's or another tracer's. */
		if (trapped && !READ_ONCE(trigger->has_uprobe))
			return ITRACE_SPOT_SOUGHT;
	}
	return itrace_can_plant(vma, spot->addr) ? ITRACE_SPOT_PLANTED : ITRACE_SPOT_SOUGHT;
}

static u64 semaphore_distance(const struct itrace_trigger *trigger)
{
	return itrace_segments_address(&trigger->segments, trigger->semaphore) -
	       itrace_segments_address(&trigger->segments, trigger->offset);
}

int itrace_spots_survey(struct itrace_spots *spots, struct mm_struct *mm,
			const struct itrace_spots *old, const struct itrace_spot *copy)
{
	int err = find_candidates(spots, mm, old, copy);
	unsigned int i, count = spots->count;

	for (i = 0; !err && i < count; i++) {
		struct itrace_spot *spot = &spots->list[i];

		spot->kind = classify(spot, mm, old);
		if (spot->kind != ITRACE_SPOT_VACANT)
			WRITE_ONCE(spot->trigger->placed, true);
		spots->any_sought |= spot->kind == ITRACE_SPOT_SOUGHT;
		if (itrace_spot_by_address(spot) && !spots->key)
			spots->key = get_random_u64() | 1;
		if (spot->kind != ITRACE_SPOT_VACANT && spot->trigger->semaphore)
			err = add_spot(spots, spot->addr + semaphore_distance(spot->trigger),
				       spot->trigger, ITRACE_SPOT_SEMAPHORE);
		cond_resched();
	}
	sort_spots(spots);
	return err;
}

static bool code_is_at(struct mm_struct *mm, u64 addr, const struct itrace_trigger *trigger,
		       struct itrace_sample *sample)
{
	struct vm_area_struct *vma = vma_lookup(mm, addr);

	return vma && itrace_sample_read(sample, mm, addr) &&
	       (itrace_maps_file(vma, addr, trigger, trigger->offset) ||
		itrace_sample_is(sample, trigger));
}

/* Fails only if a later try may succeed. */
static bool unplant_if_there(struct mm_struct *mm, const struct itrace_spot *spot)
{
	struct itrace_sample sample;

	return !code_is_at(mm, spot->addr, spot->trigger, &sample) ||
	       !itrace_is_breakpoint(sample.code) || itrace_unplant(mm, spot->addr, spot->trigger) ||
	       !itrace_vma_is_cow(vma_lookup(mm, spot->addr));
}

/*
 * Whether a breakpoint there would be a stray one: in a copy that can hold none, or
 * from uprobes in a mapping that is only data, such as a program's view of its own file.
 */
static bool may_hold_stray(struct mm_struct *mm, const struct itrace_spot *spot)
{
	struct vm_area_struct *vma = vma_lookup(mm, spot->addr);

	if (!vma || !itrace_maps_file(vma, spot->addr, spot->trigger, spot->trigger->offset))
		return spot->kind == ITRACE_SPOT_SOUGHT;
	return spot->kind == ITRACE_SPOT_VACANT && vma->anon_vma && !(vma->vm_flags & VM_EXEC);
}

/* With @copied, the program may since have put a copy of its data there. */
static bool semaphore_is_at(struct mm_struct *mm, const struct itrace_spot *spot, bool copied)
{
	struct vm_area_struct *vma = vma_lookup(mm, spot->addr);
	const struct itrace_trigger *trigger = spot->trigger;
	struct itrace_sample sample;

	if (!vma || (vma->vm_flags & (VM_WRITE | VM_SHARED)) != VM_WRITE)
		return false;
	return itrace_maps_file(vma, spot->addr, trigger, trigger->semaphore) ||
	       (copied &&
		code_is_at(mm, spot->addr - semaphore_distance(trigger), trigger, &sample));
}

/* Once, however many triggers share it. One that reads 0 has been mapped anew. */
static void raise(struct itrace_spots *spots, struct itrace_spot *spot, struct mm_struct *mm,
		  const struct itrace_spots *old)
{
	bool raised = itrace_spots_find(old, spot->addr, ITRACE_SPOT_RAISED);

	if (itrace_spots_find(spots, spot->addr, ITRACE_SPOT_RAISED) ||
	    !semaphore_is_at(mm, spot, raised))
		return;
	if ((raised && itrace_semaphore_add(mm, spot->addr, 0) > 0) ||
	    itrace_semaphore_add(mm, spot->addr, 1) > 0)
		spot->kind = ITRACE_SPOT_RAISED;
}

bool itrace_spots_undo(struct itrace_spots *spots, struct mm_struct *mm,
		       const struct itrace_spots *old)
{
	const struct itrace_spot *gone;
	struct itrace_spot *spot;

	itrace_for_each_spot(gone, old, 0, U64_MAX) {
		if (gone->kind == ITRACE_SPOT_PLANTED &&
		    !itrace_spots_find(spots, gone->addr, gone->kind) && !unplant_if_there(mm, gone))
			return false;
		cond_resched();
	}
	for (spot = spots->list; spot < spots->list + spots->count; spot++) {
		if (spot->kind == ITRACE_SPOT_SEMAPHORE)
			raise(spots, spot, mm, old);
		else if (may_hold_stray(mm, spot))
			unplant_if_there(mm, spot);
		cond_resched();
	}
	itrace_for_each_spot(gone, old, 0, U64_MAX)
		if (gone->kind == ITRACE_SPOT_RAISED &&
		    !itrace_spots_find(spots, gone->addr, gone->kind) && semaphore_is_at(mm, gone, true))
			itrace_semaphore_add(mm, gone->addr, -1);
	return true;
}

bool itrace_spots_plant(const struct itrace_spots *spots, struct mm_struct *mm)
{
	const struct itrace_spot *spot;
	bool all = true;

	itrace_for_each_spot(spot, spots, 0, U64_MAX) {
		if (spot->kind == ITRACE_SPOT_PLANTED)
			all &= itrace_plant(mm, spot->addr, spot->trigger);
		cond_resched();
	}
	return all;
}
