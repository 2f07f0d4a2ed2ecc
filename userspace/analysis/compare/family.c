// SPDX-License-Identifier: GPL-2.0
#include "analysis/compare/family.h"

struct member *family_find(const struct family *family, uint32_t tid)
{
	struct member *member = itrace_table_find(&family->by_tid, &tid, sizeof(tid));

	return member && member->seen ? member : NULL;
}

/* The loader and libc write a program's data before any of its code has run. */
static void learn_block(struct family *family, struct dweller *dweller,
			struct itrace_reader *reader, const struct itrace_event *event)
{
	const struct itrace_map *before = dweller->last_map;
	const struct region *image;

	dweller_learn(dweller, reader, event);
	if (dweller->last_map == before)
		return;
	image = region_at(&dweller->space->images, event->block.code->insns[0]->ip);
	if (image)
		regions_place(item_at(&family->images, dweller->space->id, struct regions), *image);
}

uint64_t family_bias_at(const struct family *family, const struct space *space, uint64_t address)
{
	const struct regions *images = family->images.items;
	const struct region *image;

	image = space->id < family->images.count ? region_at(&images[space->id], address) : NULL;
	return image ? image->origin : 0;
}

void family_add(struct family *family, struct itrace_reader *reader,
		const struct itrace_event *event)
{
	struct member *member, *child;
	struct dweller *dweller;

	if (!event->thread)
		return;
	family->lacks_accesses |= !(event->chunk_flags & ITRACE_CHUNK_ACCESSES);
	member = entry_for(&family->by_tid, &event->tid, struct member);
	if (!member->seen) {
		member->index = event->thread->index;
		append(&member->stacks, uint64_t);
	}
	if (event->type == ITRACE_EVENT_EXEC)
		append(&member->stacks, uint64_t);
	member->seen = true;
	dweller = spaces_follow(&family->spaces, event);

	if (event->type == ITRACE_EVENT_START) {
		member->parent_tid = event->start.parent_tid;
	} else if (event->type == ITRACE_EVENT_FORK) {
		child = entry_for(&family->by_tid, &event->fork.child_tid, struct member);
		child->parent_tid = event->tid;
		child->birth = ++family->births;
	} else if (event->type == ITRACE_EVENT_BLOCK) {
		learn_block(family, dweller, reader, event);
		((uint64_t *)member->stacks.items)[member->stacks.count - 1] = dweller->stack;
	}
}

static int compare_siblings(const void *left, const void *right)
{
	const struct member *a = *(struct member *const *)left, *b = *(struct member *const *)right;

	return compare_numbers(a->birth, b->birth) ?: compare_numbers(a->tid, b->tid);
}

/* Ids are reused, so a thread may seem to descend from itself. A parent comes first. */
static void link_members(struct family *family)
{
	for (size_t i = 0; i < family->by_tid.count; i++) {
		struct member *member = family->by_tid.entries[i];
		struct member *parent = family_find(family, member->parent_tid);

		if (!member->seen)
			continue;
		if (parent && parent->index >= member->index)
			parent = NULL;
		*append(parent ? &parent->children : &family->roots, struct member *) = member;
	}
}

struct candidates {
	struct member *members[2];
	bool is_unsure;
};

/* Appends the members of both lists to @queue, two by two. A list may be NULL. */
static void pair_up(const struct family families[2], struct vector *queue, struct vector *one,
		    struct vector *other, bool is_unsure)
{
	struct vector *lists[] = { one, other };
	size_t counts[] = { one ? one->count : 0, other ? other->count : 0 };

	for (int side = 0; side < 2; side++) {
		is_unsure |= families[side].has_gaps && counts[side] < counts[!side];
		if (lists[side])
			vector_sort(lists[side], sizeof(struct member *), compare_siblings);
	}
	for (size_t i = 0; i < MAX(counts[0], counts[1]); i++) {
		struct candidates *next = append(queue, struct candidates);

		next->is_unsure = is_unsure;
		for (int side = 0; side < 2; side++) {
			if (i < counts[side])
				next->members[side] = ((struct member **)lists[side]->items)[i];
		}
	}
}

struct vector family_couples(struct family families[2])
{
	struct vector couples = {}, queue = {};

	link_members(&families[0]);
	link_members(&families[1]);
	pair_up(families, &queue, &families[0].roots, &families[1].roots, false);
	for (size_t i = 0; i < queue.count; i++) {
		struct candidates next = ((struct candidates *)queue.items)[i];
		struct member *a = next.members[0], *b = next.members[1];

		*append(&couples, struct couple) = (struct couple){
			{ a ? a->index : NO_THREAD, b ? b->index : NO_THREAD }, next.is_unsure
		};
		pair_up(families, &queue, a ? &a->children : NULL, b ? &b->children : NULL,
			next.is_unsure);
	}
	free(queue.items);
	return couples;
}

void family_clear(struct family *family)
{
	for (size_t i = 0; i < family->by_tid.count; i++) {
		struct member *member = family->by_tid.entries[i];

		free(member->children.items);
		free(member->stacks.items);
	}
	itrace_table_clear(&family->by_tid);
	spaces_clear(&family->spaces);
	for (size_t i = 0; i < family->images.count; i++)
		regions_clear((struct regions *)family->images.items + i);
	free(family->images.items);
	free(family->roots.items);
}
