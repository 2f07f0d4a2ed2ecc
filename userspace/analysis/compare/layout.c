// SPDX-License-Identifier: GPL-2.0
#include "analysis/compare/layout.h"

/* ASLR moves the first thread's stack by multiples of this. */
#define STACK_GRAIN	16

struct page {
	uint64_t number;
	uint64_t partner;	/* its number, plus 1 */
	struct doubt guess;
};

static struct doubt guess_at(const struct layout *layout, uint64_t a, uint64_t b)
{
	return (struct doubt){ DOUBT_PLACE, layout->site, { a, b } };
}

static void keep_doubt(struct layout *layout, struct doubt doubt)
{
	if (!layout->doubt.kind)
		layout->doubt = doubt;
}

void layout_doubt(struct layout *layout, enum doubt_kind kind, uint64_t a, uint64_t b)
{
	keep_doubt(layout, (struct doubt){ kind, layout->site, { a, b } });
}

void layout_add_image(struct layout *layout)
{
	entry_for(&layout->image_shifts, &layout->code_shift, uint64_t);
}

void layout_forget_pages(struct layout *layout)
{
	for (size_t i = 0; i < layout->pages[0].count; i++) {
		const struct doubt *guess = &((struct page *)layout->pages[0].entries[i])->guess;
		uint64_t shift = guess->addresses[1] - guess->addresses[0];

		if (!itrace_table_find(&layout->image_shifts, &shift, sizeof(shift)))
			keep_doubt(layout, *guess);
	}
	itrace_table_clear(&layout->pages[0]);
	itrace_table_clear(&layout->pages[1]);
	layout->last_page = NULL;
}

/* Pages must pair one to one. Returns A's, or NULL if either has another partner. */
static struct page *pair_pages(struct layout *layout, uint64_t a, uint64_t b)
{
	uint64_t numbers[] = { a / PAGE, b / PAGE };
	struct page *page = layout->last_page;

	if (page && page->number == numbers[0] && page->partner == numbers[1] + 1)
		return page;
	for (int side = 1; side >= 0; side--) {
		page = entry_for(&layout->pages[side], &numbers[side], struct page);
		if (!page->partner) {
			page->partner = numbers[!side] + 1;
			page->guess = guess_at(layout, a, b);
		}
		if (page->partner != numbers[!side] + 1)
			return NULL;
	}
	layout->last_page = page;
	return page;
}

bool pages_match(struct layout *layout, uint64_t a, uint64_t b, bool is_placed)
{
	struct page *page = a % PAGE == b % PAGE ? pair_pages(layout, a, b) : NULL;

	/* Code moves with its own data, and a library with the other mappings. */
	if (page && (is_placed || a == b || b - a == layout->code_shift))
		page->guess.kind = DOUBT_NONE;
	return page;
}

static void leave_frames(struct layout *layout, unsigned int remaining)
{
	while (layout->frame_count > remaining)
		keep_doubt(layout, layout->frames[--layout->frame_count].guess);
	layout->realigning = false;
}

void layout_forget_stack(struct layout *layout)
{
	leave_frames(layout, 0);
	layout->pointers[0] = 0;
}

void layout_finish(struct layout *layout)
{
	layout_forget_pages(layout);
	layout_forget_stack(layout);
	itrace_table_clear(&layout->image_shifts);
}

struct stack_effect stack_effect_of(const struct site *site)
{
	struct itrace_description what = { .size = sizeof(what) };
	const struct arch *arch = arch_of(site->insn->machine);
	struct stack_effect effect = { .kind = STACK_SET };

	if (itrace_describe(site->insn, &what))
		return effect;
	if (!memchr(what.written.numbers, ITRACE_REGISTER_SP, what.written.count)) {
		effect.kind = STACK_KEPT;
	} else if (!strncmp(what.mnemonic, "push", 4) || what.category == ITRACE_CATEGORY_CALL) {
		effect.kind = STACK_PUSHED;
	} else if (!strncmp(what.mnemonic, "pop", 3) || !strcmp(what.mnemonic, "leave")) {
		effect.kind = STACK_POPPED;
	} else if (!strcmp(what.mnemonic, "and")) {
		effect.kind = STACK_ROUNDED;
		effect.alignment = arch->mask_of ? -arch->mask_of(site->insn) : 0;
	}
	return effect;
}

static void round_pointers(struct layout *layout, uint64_t alignment)
{
	unsigned int count = layout->frame_count;
	uint64_t shift = (layout->pointers[1] & -alignment) - (layout->pointers[0] & -alignment);

	if (alignment && alignment <= STACK_GRAIN)
		return;
	if (!alignment || !layout->pointers[0] || !count || count == FRAMES_MAX)
		layout->realigning = true;
	else if (shift != layout->frames[count - 1].shift)
		layout->frames[layout->frame_count++] =
			(struct shifted_frame){ .shift = shift, .end = layout->pointers[0] };
}

void layout_step(struct layout *layout, const struct site *site, struct stack_effect effect,
		 uint64_t code_shift)
{
	layout->site = site;
	layout->effect = effect;
	layout->code_shift = code_shift;
	if (effect.kind == STACK_ROUNDED)
		round_pointers(layout, effect.alignment);
	if (effect.kind != STACK_KEPT)
		layout->pointers[0] = 0;
}

/* Whether rounding down both runs' stack pointers could have turned @before into @shift */
static bool is_realignment(uint64_t shift, uint64_t before)
{
	uint64_t alignment = shift ? shift & -shift : PAGE;

	return MIN(shift - before, before - shift) < MIN(alignment, PAGE);
}

/* The frame's number, from 1, or else 0 */
static unsigned int find_frame(const struct layout *layout, uint64_t shift)
{
	unsigned int number = layout->frame_count;

	while (number && layout->frames[number - 1].shift != shift)
		number--;
	return number;
}

static unsigned int guess_frame(struct layout *layout, uint64_t a, uint64_t b)
{
	unsigned int count = layout->frame_count;
	uint64_t shift = b - a;

	if (shift % STACK_GRAIN || count == FRAMES_MAX)
		return 0;
	if (count && !(layout->realigning && is_realignment(shift, layout->frames[count - 1].shift)))
		return 0;
	layout->realigning = false;
	layout->frames[count] = (struct shifted_frame){ shift, 0, guess_at(layout, a, b) };
	return ++layout->frame_count;
}

/* The stack pointers have shown this frame's shift, so any later ones are over. */
static void settle_frame(struct layout *layout, unsigned int number)
{
	leave_frames(layout, number);
	if (number)
		layout->frames[number - 1].guess.kind = DOUBT_NONE;
}

void layout_resume(struct layout *layout, uint64_t a, uint64_t b)
{
	layout->pointers[0] = 0;
	/* That code may have gone different ways, so it is no judge of the first shift. */
	if (!layout->frame_count)
		return;
	layout->realigning = true;
	settle_frame(layout, find_frame(layout, b - a) ?: guess_frame(layout, a, b));
}

/* The strings of the arguments and the environment move by whole pages, if the frames move. */
static bool is_in_strings(const struct layout *layout, const struct touch *a, const struct touch *b)
{
	uint64_t shift = b->address - a->address;

	/* By chance the frames may too, and then they go with the first return address. */
	if (!layout->frame_count && shift == b->stack - a->stack)
		return false;
	return a->address > a->stack && a->stack != b->stack && !(shift % PAGE);
}

static bool strings_match(struct layout *layout, const struct touch *a, const struct touch *b)
{
	return pages_match(layout, a->address, b->address,
			   a->landmark && b->landmark &&
			   a->landmark / PAGE - a->address / PAGE ==
			   b->landmark / PAGE - b->address / PAGE);
}

static bool is_at_pointer(const struct layout *layout, const struct touch *touch)
{
	return touch->return_address ||
	       layout->effect.kind == (touch->store ? STACK_PUSHED : STACK_POPPED);
}

bool stacks_match(struct layout *layout, const struct touch *a, const struct touch *b)
{
	uint64_t shift = b->address - a->address;
	unsigned int number = find_frame(layout, shift);
	bool at_pointer = is_at_pointer(layout, a);
	struct shifted_frame *frame;

	if (!number && !at_pointer && is_in_strings(layout, a, b))
		return strings_match(layout, a, b);
	number = number ?: guess_frame(layout, a->address, b->address);
	if (!number)
		return false;
	frame = &layout->frames[number - 1];
	/* By chance the strings may have this shift too. */
	if (!is_in_strings(layout, a, b))
		frame->end = MAX(frame->end, a->address + 1);
	if (number == 1 && (!shift || shift == b->stack - a->stack))
		frame->guess.kind = DOUBT_NONE;
	if (!at_pointer)
		return number == layout->frame_count || a->address >= frame[1].end;

	settle_frame(layout, number);
	if (layout->effect.kind == STACK_PUSHED) {
		layout->pointers[0] = a->address;
		layout->pointers[1] = b->address;
	}
	return true;
}
