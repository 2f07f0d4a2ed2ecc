// SPDX-License-Identifier: GPL-2.0
#include "analysis/compare/match.h"

bool same_build(const struct itrace_object *a, const struct itrace_object *b)
{
	return a->build_id_size && a->build_id_size == b->build_id_size &&
	       !memcmp(a->build_id, b->build_id, a->build_id_size);
}

bool objects_match(const struct itrace_object *a, const struct itrace_object *b)
{
	return same_build(a, b) || !strcmp(basename(a->path), basename(b->path));
}

/* Names carry over from one build to another, where addresses do not. */
static bool offsets_match(const struct itrace_symbol *a, uint64_t in_a,
			  const struct itrace_symbol *b, uint64_t in_b)
{
	return in_a - a->address == in_b - b->address && !strcmp(a->name, b->name);
}

static const struct itrace_object *file_of(const struct site *site)
{
	const struct itrace_map *map = site->insn->map;

	/* A perf map may name code in a file too. */
	return map && map->object == site->key.object ? map->object : NULL;
}

static uint64_t file_offset(const struct site *site)
{
	return site->insn->ip - site->insn->map->start + site->insn->map->file_offset;
}

bool site_is_unlinked(struct itrace_reader *reader, const struct site *site)
{
	return file_of(site) && !itrace_locate(reader, site->insn)->address;
}

bool sites_match(struct itrace_reader *const readers[2], const struct site *one,
		 const struct site *other)
{
	const struct itrace_object *file = file_of(one), *other_file = file_of(other);
	const struct site_key *a = &one->key, *b = &other->key;

	if (a->symbol && b->symbol && !(file && other_file && same_build(file, other_file)))
		return offsets_match(a->symbol, a->address, b->symbol, b->address);
	if (file && other_file) {
		if (site_is_unlinked(readers[0], one) || site_is_unlinked(readers[1], other))
			return file_offset(one) == file_offset(other) &&
			       objects_match(file, other_file);
		return a->address == b->address && objects_match(file, other_file);
	}
	/* Generated code has addresses in it, so its bytes may differ. */
	return one->insn->ip % PAGE == other->insn->ip % PAGE &&
	       one->insn->length == other->insn->length && one->insn->kind == other->insn->kind;
}

static bool globals_match(struct itrace_reader *const readers[2], const struct spot *a,
			  const struct spot *b)
{
	const struct itrace_symbol *one, *other;

	if (same_build(a->object, b->object))
		return a->offset == b->offset;
	one = spot_variable(readers[0], a);
	other = spot_variable(readers[1], b);
	if (one && other)
		return offsets_match(one, a->offset, other, b->offset);
	return a->offset == b->offset && objects_match(a->object, b->object);
}

/* The kernel's allocator puts things where it will, so only its variables can be told apart. */
static bool kernel_data_match(struct layout *layout, struct itrace_reader *const readers[2],
			      const struct touch *a, const struct touch *b)
{
	const struct itrace_symbol *one, *other;

	if (a->address == b->address)
		return true;
	one = spot_variable(readers[0], &a->spot);
	other = spot_variable(readers[1], &b->spot);
	if (one && other)
		return offsets_match(one, a->address, other, b->address);
	layout_doubt(layout, DOUBT_PLACE, a->address, b->address);
	return true;
}

static bool is_same_by_landmarks(const struct touch *a, const struct touch *b)
{
	return a->landmark && b->landmark && a->address - a->landmark == b->address - b->landmark;
}

/* Stacks are reused, so those of two threads that correspond need not be the same mapping. */
static bool is_same_in_thread_stacks(const struct touch *a, const struct touch *b)
{
	if (a->spot.number && a->spot.number != UNMAPPED_STACK && a->spot.offset == b->spot.offset)
		return true;
	return is_same_by_landmarks(a, b);
}

bool touches_match(struct layout *layout, struct itrace_reader *const readers[2],
		   const struct touch *a, const struct touch *b)
{
	if (a->size != b->size || a->store != b->store)
		return false;
	/* The two traces may learn of a mapping at different times. */
	if (a->spot.area != b->spot.area)
		return pages_match(layout, a->address, b->address, is_same_by_landmarks(a, b));
	/* Where the lists are alike, mappings correspond by their order. */
	if (a->spot.area == AREA_LISTED && a->shape == b->shape &&
	    (a->spot.number == b->spot.number || !a->has_siblings))
		return a->spot.number == b->spot.number && a->spot.offset == b->spot.offset;
	switch (a->spot.area) {
	case AREA_OBJECT:
		return globals_match(readers, &a->spot, &b->spot);
	case AREA_HEAP:
	case AREA_MMAP:
		return a->spot.number == b->spot.number && a->spot.offset == b->spot.offset;
	case AREA_KERNEL:
		return kernel_data_match(layout, readers, a, b);
	case AREA_STACK:
		if (!a->spot.number && !b->spot.number)
			return stacks_match(layout, a, b);
		return pages_match(layout, a->address, b->address, is_same_in_thread_stacks(a, b));
	default:
		/* Stacks at one address show that there is no ASLR to take out. */
		if (a->stack && a->stack == b->stack && !layout->code_shift)
			return a->address == b->address;
		return pages_match(layout, a->address, b->address, is_same_by_landmarks(a, b));
	}
}
