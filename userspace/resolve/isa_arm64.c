// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "lib/arch/llvm.h"
#include "resolve/isa.h"

#define NOP		0xd503201f
#define SP		31
/* How many instructions before its jump a table may be read, and its size be checked */
#define LOOK_BACK	16

#define RD(word)	((word) & 31)
#define RN(word)	((word) >> 5 & 31)
#define RM(word)	((word) >> 16 & 31)
#define IMM12(word)	((word) >> 10 & 0xfff)

static uint32_t word_of(const struct node *node)
{
	return word_at((struct bytes){ node->code, node->length }, 0);
}

static bool moves_stack(uint32_t word)
{
	bool updates_base = (word & 0x3b200400) == 0x38000400 || (word & 0x3a800000) == 0x28800000;
	bool adds = (word & 0xbf000000) == 0x91000000 || (word & 0xbfe00000) == 0x8b200000;

	return (updates_base && RN(word) == SP) || (adds && RD(word) == SP);
}

static bool decode(const struct flow *flow, struct node *node, size_t size)
{
	uint32_t word = word_at((struct bytes){ node->code, size }, 0);
	uint64_t near = node->address + 4 * signed_field(word, 5, 19);

	node->length = 4;
	node->moves_stack = moves_stack(word);
	if ((word & 0x7c000000) == 0x14000000) {		/* b and bl */
		node->kind = word >> 31 ? NODE_CALL : NODE_JUMP;
		node->target = node->address + 4 * signed_field(word, 0, 26);
	} else if ((word & 0x7e000000) == 0x36000000) {		/* tbz and tbnz */
		node->kind = NODE_BRANCH;
		node->target = node->address + 4 * signed_field(word, 5, 14);
	} else if ((word & 0x7e000000) == 0x34000000 || word >> 24 == 0x54) {
		node->kind = NODE_BRANCH;
		node->target = near;
	} else if ((word & 0xfe000000) == 0xd6000000) {		/* br, blr and ret */
		node->kind = word & 1 << 21 ? NODE_CALL :
			     word & 1 << 22 ? NODE_RETURN : NODE_INDIRECT;
	} else if ((word & 0x3b000000) == 0x18000000) {		/* ldr of a literal */
		node->literal = near;
	} else if (word == NOP) {
		node->kind = NODE_NOP;
	} else if (word >> 16 == 0 || (word & 0xffe0001f) == 0xd4200000) {	/* udf and brk */
		node->kind = NODE_TRAP;
	}
	return size >= 4;
}

/* The nearest instruction before @node, among @most, that has @bits under @mask, or NULL */
static const struct node *look_back(const struct flow *flow, const struct node *node, size_t most,
				    uint32_t mask, uint32_t bits)
{
	for (most = MIN(most, node_index(flow, node)); most; most--) {
		if ((word_of(--node) & mask) == bits)
			return node;
	}
	return NULL;
}

static int64_t adr_distance(uint32_t word)
{
	return 4 * signed_field(word, 5, 19) + (word >> 29 & 3);
}

/* What adr, or adrp and add, last put into register @number before @node, or 0 */
static uint64_t address_in(const struct flow *flow, const struct node *node, unsigned int number)
{
	const struct node *adr = look_back(flow, node, SIZE_MAX, 0x9f00001f, 0x10000000 | number);
	const struct node *add = look_back(flow, node, SIZE_MAX, 0xffc0001f, 0x91000000 | number);
	const struct node *page;

	if (!add || (adr && adr > add))
		return adr ? adr->address + adr_distance(word_of(adr)) : 0;
	page = look_back(flow, add, SIZE_MAX, 0x9f00001f, 0x90000000 | RN(word_of(add)));
	return page ? (page->address / 4096 + adr_distance(word_of(page))) * 4096 +
		      IMM12(word_of(add)) : 0;
}

/* A load with an index register, of any size, into register @number */
static const struct node *find_load(const struct flow *flow, const struct node *before,
				    unsigned int number, struct jump_table *table)
{
	const struct node *load = look_back(flow, before, LOOK_BACK, 0x3f200c1f,
					    0x38200800 | number);

	if (load) {
		table->entry_size = 1 << (word_of(load) >> 30);
		table->is_signed = word_of(load) >> 23 & 1;
		table->address = address_in(flow, load, RN(word_of(load)));
	}
	return load;
}

/* Any byte makes sense as an entry, so the table's size comes from "cmp INDEX, #N; b.hi". */
static uint64_t find_count(const struct flow *flow, const struct node *load)
{
	const struct node *branch = look_back(flow, load, LOOK_BACK, 0xff00001e, 0x54000008);
	const struct node *compare, *move;
	unsigned int index = RM(word_of(load));

	compare = branch ? look_back(flow, branch, LOOK_BACK, 0x7fc0001f, 0x7100001f) : NULL;
	move = look_back(flow, load, LOOK_BACK, 0x7fe0ffff, 0x2a0003e0 | index);
	if (!compare ||
	    (RN(word_of(compare)) != index && !(move && RN(word_of(compare)) == RM(word_of(move)))))
		return 0;
	return IMM12(word_of(compare)) + 1;
}

/* ldrb ENTRY, [TABLE, INDEX]; add TO, BASE, ENTRY, lsl #2; br TO. Or ldr TO, [TABLE, INDEX]. */
static bool find_table(const struct flow *flow, struct jump_table *table)
{
	unsigned int to = RN(word_of(table->jump));
	const struct node *add = look_back(flow, table->jump, LOOK_BACK, 0xffc0001f,
					   0x8b000000 | to);
	const struct node *load = find_load(flow, table->jump, to, table);

	if (add && (!load || add > load)) {
		uint32_t word = word_of(add);
		bool extends = word >> 21 & 1;

		load = find_load(flow, add, RM(word), table);
		table->base = address_in(flow, add, RN(word));
		table->shift = word >> 10 & 7;
		table->is_signed |= extends && word >> 15 & 1;
	}
	if (!load || !table->address)
		return false;
	table->count = find_count(flow, load);
	return table_target(flow, table, 0);
}

static char *frame_operand(const struct frame_address *frame)
{
	char name[8] = "sp";

	if (frame->base > SP)
		return NULL;
	if (frame->base != SP)
		snprintf(name, sizeof(name), "x%u", frame->base);
	return frame->in_memory ? text_of("8@[%s,%" PRId64 "]", name, frame->slot) :
				  text_of("8@%s", name);
}

const struct isa isa_arm64 = {
	.marker_nop = CODE("\x1f\x20\x03\xd5"),
	.tag_nop = CODE("\x3f\x89\x8a\xd2"),
	.stack_pointer = SP,
	.bare_epilogues = true,
	.decode = decode,
	.find_table = find_table,
	.frame_operand = frame_operand,
};
