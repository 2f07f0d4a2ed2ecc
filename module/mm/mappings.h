/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of the executable mappings of an address space. */
#ifndef ITRACE_MAPPINGS_H
#define ITRACE_MAPPINGS_H

#include <linux/interval_tree.h>
#include <linux/mmu_notifier.h>
#include <linux/workqueue.h>
#include <itrace/format.h>

/* Constant once it is in a tree. Freed by RCU. */
struct itrace_mapping {
	struct interval_tree_node range;
	struct rcu_head rcu;
	u64 id;			/* never 0, never reused */
	const struct inode *inode;	/* only to be compared */
	u64 offset, file_size, mtime;
	u8 build_id_size;
	u8 build_id[ITRACE_BUILD_ID_MAX];
	u16 path_size;
	char path[];
};

#define ITRACE_MAPPING_MAX	(sizeof(struct itrace_mapping) + PATH_MAX)

/* Fills in all but the ids, in ITRACE_MAPPING_MAX bytes. Under the mmap lock; does not sleep. */
void itrace_mapping_describe(struct itrace_mapping *mapping, struct vm_area_struct *vma);

/* Shared by all who trace an mm. Freed by RCU. */
struct itrace_mappings {
	struct mmu_notifier notifier;
	raw_spinlock_t lock;	/* the fields below */
	struct rb_root_cached tree;
	unsigned int count;
	size_t bytes;
	u64 layout;
	struct rcu_work release;
};

/* These sleep; the caller holds a user of the mm. */
struct itrace_mappings *itrace_mappings_get(struct mm_struct *mm);
void itrace_mappings_learn(struct itrace_mappings *mappings, unsigned long addr);
/* What is known of the mapping at @addr, for kfree(), or NULL. */
struct itrace_mapping *itrace_mappings_copy(struct itrace_mappings *mappings, unsigned long addr);
void itrace_mappings_put(struct itrace_mappings *mappings);
int itrace_mappings_init(void);
/* Waits until all of them, which must have been put, are freed. */
void itrace_mappings_exit(void);

/* Interrupts off, which keeps the result alive. @mappings may be NULL. */
const struct itrace_mapping *itrace_mappings_find(struct itrace_mappings *mappings,
						  unsigned long addr);

/*
 * A number that no other address space has, and that changes whenever a mapping is
 * forgotten. While it stands, an address stays in the mapping it was found in.
 */
static inline u64 itrace_mappings_layout(const struct itrace_mappings *mappings)
{
	return mappings ? READ_ONCE(mappings->layout) : 0;
}

#endif /* ITRACE_MAPPINGS_H */
