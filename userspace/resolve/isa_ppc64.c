// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "lib/arch/llvm.h"
#include "resolve/isa.h"

#define SP		1
#define TOC		2
#define TOC_BIAS	0x8000
#define TRAP		0x7fe00008
/* How many instructions before its jump a table may be read */
#define LOOK_BACK	16

enum opcode {
	OP_PREFIX = 1,
	OP_ADDI = 14,
	OP_ADDIS = 15,
	OP_BC = 16,
	OP_B = 18,
	OP_BRANCH_TO_REGISTER = 19,
	OP_ORI = 24,
	OP_EXTENDED = 31,
	OP_LD = 58,
	OP_STD = 62,
};

enum extended_opcode {
	XO_BCLR = 16,
	XO_LDX = 21,
	XO_STDUX = 181,
	XO_ADD = 266,
	XO_LWAX = 341,
	XO_OR = 444,
	XO_BCCTR = 528,
};

#define OPCODE(word)	((word) >> 26)
#define XO(word)	((word) >> 1 & 0x3ff)
#define RT(word)	((word) >> 21 & 31)
#define RA(word)	((word) >> 16 & 31)
#define RB(word)	((word) >> 11 & 31)
#define LINKS(word)	((word) & 1)
#define ALWAYS(word)	((RT(word) & 0x14) == 0x14)

static uint32_t word_of(const struct node *node)
{
	return word_at((struct bytes){ node->code, node->length }, 0);
}

static bool moves_stack(uint32_t word)
{
	switch (OPCODE(word)) {
	case OP_ADDI:
	case OP_LD:
		return RT(word) == SP;
	case OP_STD:
		return RA(word) == SP && (word & 3) == 1;
	case OP_EXTENDED:
		return XO(word) == XO_OR || XO(word) == XO_STDUX ? RA(word) == SP :
		       XO(word) == XO_ADD && RT(word) == SP;
	default:
		return false;
	}
}

static void decode_branch(struct node *node, uint32_t word, bool always, enum node_kind kind)
{
	node->kind = LINKS(word) ? NODE_CALL : always ? kind : NODE_BRANCH;
}

static bool decode(const struct flow *flow, struct node *node, size_t size)
{
	uint32_t word = word_at((struct bytes){ node->code, size }, 0);

	node->length = OPCODE(word) == OP_PREFIX ? 8 : 4;
	node->moves_stack = moves_stack(word);
	if (OPCODE(word) == OP_B) {
		decode_branch(node, word, true, NODE_JUMP);
		node->target = node->address + 4 * signed_field(word, 2, 24);
	} else if (OPCODE(word) == OP_BC) {
		decode_branch(node, word, ALWAYS(word), NODE_JUMP);
		node->target = node->address + 4 * signed_field(word, 2, 14);
	} else if (OPCODE(word) == OP_BRANCH_TO_REGISTER && XO(word) == XO_BCLR) {
		decode_branch(node, word, ALWAYS(word), NODE_RETURN);
	} else if (OPCODE(word) == OP_BRANCH_TO_REGISTER && XO(word) == XO_BCCTR) {
		decode_branch(node, word, ALWAYS(word), NODE_INDIRECT);
	} else if (OPCODE(word) == OP_ORI && RT(word) == RA(word) && !(word & 0xffff)) {
		node->kind = NODE_NOP;
	} else if (word == TRAP) {
		node->kind = NODE_TRAP;
	} else if (!OPCODE(word)) {
		/* As in the traceback table after a function */
		node->kind = NODE_DATA;
	}
	return size >= node->length;
}

/* The last addi, addis or ld before @node that sets register @number, restores aside, or NULL */
static const struct node *find_setter(const struct flow *flow, const struct node *node,
				      unsigned int number)
{
	for (size_t left = node_index(flow, node); left; left--) {
		uint32_t word = word_of(--node);

		if (RT(word) == number && RA(word) != SP &&
		    (OPCODE(word) == OP_ADDI || OPCODE(word) == OP_ADDIS || OPCODE(word) == OP_LD))
			return node;
	}
	return NULL;
}

/* The address that came from the table of contents into register @number, or 0 */
static uint64_t address_in(const struct flow *flow, const struct node *node, unsigned int number)
{
	const struct node *low = find_setter(flow, node, number), *high;
	uint64_t address, stored = 0;
	GElf_Shdr got;

	if (!low || !elf_section_named(flow->image->file.elf, ".got", &got))
		return 0;
	address = got.sh_addr + TOC_BIAS + signed_field(word_of(low), 0, 16);
	if (RA(word_of(low)) != TOC) {
		high = find_setter(flow, low, RA(word_of(low)));
		if (!high || OPCODE(word_of(high)) != OP_ADDIS || RA(word_of(high)) != TOC)
			return 0;
		address += 0x10000 * signed_field(word_of(high), 0, 16);
	}
	if (OPCODE(word_of(low)) != OP_LD)
		return address;
	image_read(flow->image, address, &stored, sizeof(stored));
	return le64toh(stored);
}

static bool try_table(const struct flow *flow, struct jump_table *table, uint64_t address)
{
	table->address = address;
	table->base = table->is_signed ? address : 0;
	return address && table_target(flow, table, 0);
}

/* GCC may put the table right after the jump. Otherwise it is an operand of lwax or ldx. */
static bool find_table(const struct flow *flow, struct jump_table *table)
{
	const struct node *node = table->jump;

	table->entry_size = 4;
	table->is_signed = true;
	for (node++; node < flow_end(flow) && node->kind == NODE_NOP; )
		node++;
	if (node < flow_end(flow) && try_table(flow, table, node->address))
		return true;
	node = table->jump;
	for (size_t left = MIN(node_index(flow, node), LOOK_BACK); left; left--) {
		uint32_t word = word_of(--node);

		if (OPCODE(word) != OP_EXTENDED || (XO(word) != XO_LWAX && XO(word) != XO_LDX))
			continue;
		table->is_signed = XO(word) == XO_LWAX;
		table->entry_size = table->is_signed ? 4 : 8;
		return try_table(flow, table, address_in(flow, node, RA(word))) ||
		       try_table(flow, table, address_in(flow, node, RB(word)));
	}
	return false;
}

static char *frame_operand(const struct frame_address *frame)
{
	if (frame->base > 31)
		return NULL;
	return frame->in_memory ? text_of("8@%" PRId64 "(r%u)", frame->slot, frame->base) :
				  text_of("8@r%u", frame->base);
}

const struct isa isa_ppc64 = {
	.marker_nop = CODE("\0\0\0\x60"),
	.tag_nop = CODE("\x6c\x02\x63\x78"),
	.stack_pointer = SP,
	.bare_epilogues = true,
	.decode = decode,
	.find_table = find_table,
	.frame_operand = frame_operand,
};
