// SPDX-License-Identifier: GPL-2.0
#include "analysis/compare/match.h"

/* ASLR moves the first thread's stack by multiples of this. */
#define STACK_GRAIN	16

struct page {
	uint64_t number;
	uint64_t partner;	/* its number, plus 1 */
};

static bool same_build(const struct itrace_object *a, const struct itrace_object *b)
{
	return a->build_id_size && a->build_id_size == b->build_id_size &&
	       !memcmp(a->build_id, b->build_id, a->build_id_size);
}

static bool objects_match(const struct itrace_object *a, const struct itrace_object *b)
{
	return same_build(a, b) || !strcmp(basename(a->path), basename(b->path));
}

/* Names carry over from one build to another, where addresses do not. */
static bool offsets_match(const struct itrace_symbol *a, uint64_t in_a,
			  const struct itrace_symbol *b, uint64_t in_b)
{
	return in_a - a->address == in_b - b->address && !strcmp(a->name, b->name);
}

bool sites_match(const struct site *one, const struct site *other)
{
	const struct site_key *a = &one->key, *b = &other->key;

	if (a->object && b->object && same_build(a->object, b->object))
		return a->address == b->address;
	if (a->symbol && b->symbol)
		return offsets_match(a->symbol, a->address, b->symbol, b->address);
	if (a->object && b->object)
		return a->address == b->address && objects_match(a->object, b->object);
	/* Generated code has addresses in it, so its bytes may differ. */
	return !a->object && !b->object && a->address % PAGE == b->address % PAGE &&
	       one->insn->length == other->insn->length && one->insn->kind == other->insn->kind;
}

void layout_forget_pages(struct layout *layout)
{
	for (int side = 0; side < 2; side++) {
		itrace_table_clear(&layout->pages[side]);
		layout->last_pages[side] = 0;
	}
}

/* All that can be asked of memory of unknown origin is that its pages pair one to one. */
static bool pages_match(struct layout *layout, uint64_t a, uint64_t b)
{
	uint64_t numbers[] = { a / PAGE, b / PAGE };

	if (a % PAGE != b % PAGE)
		return false;
	if (!memcmp(numbers, layout->last_pages, sizeof(numbers)))
		return true;
	for (int side = 0; side < 2; side++) {
		struct page *page = entry_for(&layout->pages[side], &numbers[side], struct page);

		page->partner = page->partner ?: numbers[!side] + 1;
		if (page->partner != numbers[!side] + 1)
			return false;
	}
	memcpy(layout->last_pages, numbers, sizeof(numbers));
	return true;
}

void layout_forget_stack(struct layout *layout)
{
	layout->shift_count = 0;
	layout->realigning = false;
}

bool site_realigns(const struct site *site)
{
	struct itrace_description description = { .size = sizeof(description) };

	return !itrace_describe(site->insn, &description) && !strcmp(description.mnemonic, "and") &&
	       memchr(description.written.numbers, ITRACE_REGISTER_SP, description.written.count);
}

/* Whether rounding down both runs' stack pointers could have turned @before into @shift */
static bool is_realignment(uint64_t shift, uint64_t before)
{
	uint64_t alignment = shift ? shift & -shift : PAGE;

	return MIN(shift - before, before - shift) < MIN(alignment, PAGE);
}

/* Its place among the known ones, from 1, or else 0 */
static unsigned int find_shift(const struct layout *layout, uint64_t shift)
{
	unsigned int place = layout->shift_count;

	while (place && layout->shifts[place - 1] != shift)
		place--;
	return place;
}

static unsigned int learn_shift(struct layout *layout, uint64_t shift)
{
	unsigned int count = layout->shift_count;

	if (shift % STACK_GRAIN || count == SHIFTS_MAX ||
	    (count && !(layout->realigning && is_realignment(shift, layout->shifts[count - 1]))))
		return 0;
	layout->realigning = false;
	layout->shifts[count] = shift;
	return ++layout->shift_count;
}

/* A return address shows the stack pointer's shift, so any later ones are over. */
static void settle_shift(struct layout *layout, unsigned int place)
{
	layout->shift_count = place;
	layout->realigning = false;
}

void layout_resume(struct layout *layout, uint64_t a, uint64_t b)
{
	/* That code may have gone different ways, so it is no judge of the first shift. */
	if (!layout->shift_count)
		return;
	layout->realigning = true;
	settle_shift(layout, find_shift(layout, b - a) ?: learn_shift(layout, b - a));
}

/* The strings of the arguments and the environment move by whole pages. */
static bool is_in_strings(const struct layout *layout, const struct touch *a, const struct touch *b)
{
	uint64_t shift = b->address - a->address;

	/* By chance the frames may too, and then they go with the first return address. */
	if (!layout->shift_count && shift == b->stack - a->stack)
		return false;
	return a->address > a->stack && !(shift % PAGE);
}

static bool stacks_match(struct layout *layout, const struct touch *a, const struct touch *b)
{
	uint64_t shift = b->address - a->address;
	unsigned int place = find_shift(layout, shift);

	if (!place && is_in_strings(layout, a, b))
		return pages_match(layout, a->address, b->address);
	place = place ?: learn_shift(layout, shift);
	if (a->return_address)
		settle_shift(layout, place);
	return place;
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

bool touches_match(struct layout *layout, struct itrace_reader *const readers[2],
		   const struct touch *a, const struct touch *b)
{
	if (a->size != b->size || a->store != b->store)
		return false;
	/* The two traces may learn of a mapping at different times. */
	switch (a->spot.area == b->spot.area ? a->spot.area : AREA_UNKNOWN) {
	case AREA_OBJECT:
		return globals_match(readers, &a->spot, &b->spot);
	case AREA_HEAP:
	case AREA_MMAP:
		return a->spot.number == b->spot.number && a->spot.offset == b->spot.offset;
	case AREA_KERNEL:
		/* Where the kernel's allocator puts things is no doing of the program's. */
		return true;
	case AREA_STACK:
		if (!a->spot.number && !b->spot.number)
			return stacks_match(layout, a, b);
		break;
	default:
		break;
	}
	return pages_match(layout, a->address, b->address);
}
