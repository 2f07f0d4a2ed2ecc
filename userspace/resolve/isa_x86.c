// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "lib/arch/x86.h"
#include "resolve/isa.h"

/* How many instructions before its jump a table may be read */
#define LOOK_BACK	16

static bool decode_node(const struct flow *flow, const struct node *node, struct decoded *decoded)
{
	struct itrace_insn insn = {
		.machine = flow->image->header.e_machine, .length = node->length,
	};

	if (node->kind == NODE_DATA)
		return false;
	memcpy(insn.bytes, node->code, node->length);
	return x86_decode(&insn, decoded);
}

static enum node_kind kind_of(const struct decoded *decoded)
{
	switch (decoded->insn.mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return NODE_NOP;
	case ZYDIS_MNEMONIC_CALL:
		return NODE_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return x86_is_direct(decoded) ? NODE_JUMP : NODE_INDIRECT;
	case ZYDIS_MNEMONIC_RET:
		return NODE_RETURN;
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return NODE_TRAP;
	case ZYDIS_MNEMONIC_INT3:
		/* Go pads with it, but a debugger's break goes on. */
		return NODE_NOP;
	default:
		return x86_is_direct(decoded) ? NODE_BRANCH : NODE_PLAIN;
	}
}

static bool decode(const struct flow *flow, struct node *node, size_t size)
{
	const struct arch *arch = arch_of(flow->image->header.e_machine);
	struct decoded decoded;

	node->length = arch->insn_length((struct bytes){ node->code, size });
	if (!node->length || !decode_node(flow, node, &decoded))
		return false;
	node->kind = kind_of(&decoded);
	if (x86_is_direct(&decoded))
		node->target = node->address + node->length + decoded.operands[0].imm.value.s;
	return true;
}

/* Whether @node puts an address into @base, and the table makes sense there */
static bool try_base(const struct flow *flow, const struct node *node, ZydisRegister base,
		     struct jump_table *table)
{
	struct decoded decoded;
	const ZydisDecodedOperand *operands = decoded.operands;

	/* lea with a prefix, an opcode, a ModRM byte and 32 bits */
	if (node->length != 7 || !decode_node(flow, node, &decoded) ||
	    decoded.insn.mnemonic != ZYDIS_MNEMONIC_LEA || operands[0].reg.value != base ||
	    operands[1].mem.base != ZYDIS_REGISTER_RIP)
		return false;
	table->address = node->address + node->length + operands[1].mem.disp.value;
	table->base = table->is_signed ? table->address : 0;
	return table_target(flow, table, 0);
}

/* The address may have been taken outside a loop. The nearest before @load is the likeliest. */
static bool find_base(const struct flow *flow, const struct node *load, ZydisRegister base,
		      struct jump_table *table)
{
	const struct node *nodes = flow->nodes.items;
	size_t count = flow->nodes.count;

	for (size_t back = 1; back < count; back++) {
		size_t index = (node_index(flow, load) + count - back) % count;

		if (try_base(flow, &nodes[index], base, table))
			return true;
	}
	return false;
}

static bool read_load(const struct flow *flow, const struct node *load,
		      const ZydisDecodedOperand *entry, struct jump_table *table)
{
	table->entry_size = entry->mem.scale;
	if (entry->mem.base == ZYDIS_REGISTER_NONE) {
		table->address = entry->mem.disp.value;
		return table_target(flow, table, 0);
	}
	/* Position-independent entries count from their table. */
	table->is_signed = table->entry_size == 4;
	return !entry->mem.disp.value && find_base(flow, load, entry->mem.base, table);
}

static bool writes(const struct decoded *decoded, ZydisRegister wanted)
{
	const ZydisDecodedOperand *first = decoded->operands;

	return decoded->insn.operand_count_visible && first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       first->reg.value == wanted && first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
}

static bool is_entry(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.scale >= 4 &&
	       operand->mem.scale == operand->size / 8;
}

/* jmp *TABLE(,INDEX,8), or movslq (TABLE,INDEX,4),R; add TABLE,R; jmp *R */
static bool find_table(const struct flow *flow, struct jump_table *table)
{
	const struct node *node = table->jump;
	struct decoded decoded;
	ZydisRegister target;

	if (!decode_node(flow, node, &decoded))
		return false;
	if (decoded.operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER)
		return is_entry(decoded.operands) && read_load(flow, node, decoded.operands, table);
	target = decoded.operands[0].reg.value;
	for (size_t left = MIN(node_index(flow, node), LOOK_BACK); left; left--) {
		if (!decode_node(flow, --node, &decoded))
			break;
		if (writes(&decoded, target) && decoded.insn.mnemonic != ZYDIS_MNEMONIC_ADD)
			return decoded.insn.operand_count_visible == 2 &&
			       is_entry(&decoded.operands[1]) &&
			       read_load(flow, node, &decoded.operands[1], table);
	}
	return false;
}

static char *format_operand(const struct frame_address *frame, int size, const char *name)
{
	return frame->in_memory ? text_of("%d@%" PRId64 "(%%%s)", size, frame->slot, name) :
				  text_of("%d@%%%s", size, name);
}

static char *frame_operand_64(const struct frame_address *frame)
{
	static const char *const names[] = {
		"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp",
		"r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
	};

	if (frame->base >= ARRAY_SIZE(names))
		return NULL;
	return format_operand(frame, 8, names[frame->base]);
}

static char *frame_operand_32(const struct frame_address *frame)
{
	static const char *const names[] = {
		"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi",
	};

	if (frame->base >= ARRAY_SIZE(names))
		return NULL;
	return format_operand(frame, 4, names[frame->base]);
}

const struct isa isa_x86_64 = {
	.marker_nop = CODE("\x90"),
	.tag_nop = CODE("\x0f\x1f\x87ITAG"),
	.stack_pointer = 7,
	.decode = decode,
	.find_table = find_table,
	.frame_operand = frame_operand_64,
};

const struct isa isa_i386 = {
	.marker_nop = CODE("\x90"),
	.tag_nop = CODE("\x0f\x1f\x87ITAG"),
	.stack_pointer = 4,
	.decode = decode,
	.find_table = find_table,
	.frame_operand = frame_operand_32,
};
