// SPDX-License-Identifier: GPL-2.0
/* Parses one instruction. The bytes are untrusted. */

#include <linux/compiler.h>
#include <linux/errno.h>
#include <linux/minmax.h>
#include <linux/nospec.h>
#include <linux/string.h>
#include <asm/processor.h>

#include "tables.h"

#define REX_B	(1 << 0)
#define REX_X	(1 << 1)
#define REX_R	(1 << 2)
#define REX_W	(1 << 3)

#define NO_SEGMENT	X86_NR_SEGMENTS

struct parser {
	struct x86_insn *insn;
	const u8 *code;
	unsigned int size;
	unsigned int used;	/* may pass @size: the missing bytes read as zeros */
	u8 rex;			/* REX_*, from whichever prefix carries them */
	u8 modrm, sib;
	bool operand_prefix, address_prefix;
	bool broadcast;
	u8 opmask;
	u8 high_reg, high_index;	/* 16 where EVEX names a vector register above 15 */
};

static u8 peek(const struct parser *p)
{
	return p->used < p->size ? p->code[array_index_nospec(p->used, p->size)] : 0;
}

static u8 next(struct parser *p)
{
	u8 byte = peek(p);

	p->used++;
	return byte;
}

static s64 next_signed(struct parser *p, unsigned int size)
{
	u64 value = 0;

	for (unsigned int i = 0; i < size; i++)
		value |= (u64)next(p) << (8 * i);
	return x86_sign_extend(value, size);
}

/* Intel and AMD read a few sizes differently in long mode. */
static bool follows_amd(void)
{
	return boot_cpu_data.x86_vendor == X86_VENDOR_AMD ||
	       boot_cpu_data.x86_vendor == X86_VENDOR_HYGON;
}

static bool parse_legacy_prefix(struct parser *p, u8 byte)
{
	struct x86_insn *insn = p->insn;

	switch (byte) {
	case 0x26: case 0x2e: case 0x36: case 0x3e:
		if (!insn->long_mode)
			insn->segment = (byte >> 3) & 3;
		return true;
	case 0x64: case 0x65:
		insn->segment = X86_FS + (byte & 1);
		return true;
	case 0x66:
		p->operand_prefix = true;
		if (!insn->prefix)
			insn->prefix = X86_PREFIX_66;
		return true;
	case 0x67:
		p->address_prefix = true;
		return true;
	case 0xf0:
		insn->lock = true;
		return true;
	case 0xf2: case 0xf3:
		insn->prefix = byte == 0xf2 ? X86_PREFIX_F2 : X86_PREFIX_F3;
		return true;
	default:
		return false;
	}
}

/* Returns the first byte that is no prefix. */
static u8 parse_prefixes(struct parser *p)
{
	for (;;) {
		u8 byte = next(p);

		if (p->insn->long_mode && (byte & 0xf0) == 0x40)
			p->rex = byte;
		else if (parse_legacy_prefix(p, byte))
			p->rex = 0;
		else
			return byte;
	}
}

/* The escapes reuse opcodes, with a second byte that those do not allow. */
static enum x86_encoding encoding_of(const struct parser *p, u8 first)
{
	if (first == 0x8f)
		return (peek(p) & 0x1f) >= 8 ? X86_XOP : X86_LEGACY;
	if (!p->insn->long_mode && peek(p) < 0xc0)
		return X86_LEGACY;
	if (first == 0xc4 || first == 0xc5)
		return X86_VEX;
	return first == 0x62 ? X86_EVEX : X86_LEGACY;
}

static bool map_exists(const struct x86_insn *insn)
{
	if (insn->encoding == X86_XOP)
		return insn->map <= 10;
	if (insn->encoding == X86_EVEX && (insn->map == X86_MAP_5 || insn->map == X86_MAP_6))
		return true;
	return insn->map >= X86_MAP_0F && insn->map <= X86_MAP_0F3A;
}

/* VEX, EVEX and XOP. */
static bool parse_escape(struct parser *p, u8 first)
{
	struct x86_insn *insn = p->insn;
	u8 select = next(p), detail;

	if (first == 0xc5) {
		detail = select & 0x7f;
		select = (select & 0x80) | 0x60 | X86_MAP_0F;
	} else {
		detail = next(p);
	}
	p->rex = (detail & 0x80 ? REX_W : 0) | (insn->long_mode ? (select >> 5) ^ 7 : 0);
	insn->vvvv = ((detail >> 3) & 15) ^ 15;
	insn->prefix = detail & 3;
	insn->map = select & 0x1f;
	insn->vector_size = detail & 4 ? 32 : 16;

	if (insn->encoding == X86_EVEX) {
		u8 vector = next(p);

		insn->map &= 0xf;
		insn->vector_size = 16 << min((vector >> 5) & 3, 2);
		p->broadcast = vector & 0x10;
		p->opmask = vector & 7;
		if (insn->long_mode) {
			p->high_reg = select & 0x10 ? 0 : 16;
			p->high_index = vector & 8 ? 0 : 16;
		}
		/* APX clears this bit to name registers that struct x86_regs lacks. */
		if (!(detail & 4))
			return false;
	}
	return map_exists(insn);
}

static struct x86_opcode escaped_opcode(const struct x86_insn *insn)
{
	struct x86_opcode entry = { FORM_MODRM, WIDTH_BY_PREFIX };

	if (insn->map == X86_MAP_0F3A || insn->map == 8)
		entry.form |= IMM_1;
	if (insn->map == 10)
		entry.form |= IMM_4;
	if (insn->map != X86_MAP_0F)
		return entry;

	switch (insn->opcode) {
	case 0x70 ... 0x73: case 0x77: case 0xae: case 0xc2: case 0xc4 ... 0xc6:
		return x86_0f_opcodes[insn->opcode];
	default:
		return entry;
	}
}

static struct x86_opcode parse_opcode(struct parser *p)
{
	struct x86_insn *insn = p->insn;
	u8 byte = parse_prefixes(p);

	insn->rex = p->rex;
	insn->encoding = encoding_of(p, byte);
	if (insn->encoding != X86_LEGACY) {
		/* No older prefix that these escapes replace may come before them. */
		if (insn->rex || insn->prefix || insn->lock || !parse_escape(p, byte))
			return (struct x86_opcode) { FORM_INVALID };
	} else if (byte != 0x0f) {
		insn->opcode = byte;
		return x86_primary_opcodes[byte];
	} else if (peek(p) == 0x38 || peek(p) == 0x3a) {
		insn->map = next(p) == 0x38 ? X86_MAP_0F38 : X86_MAP_0F3A;
	} else {
		insn->map = X86_MAP_0F;
		insn->opcode = next(p);
		return x86_0f_opcodes[insn->opcode];
	}
	insn->opcode = next(p);
	return escaped_opcode(insn);
}

static u8 extend(const struct parser *p, unsigned int field, unsigned int rex_bit)
{
	return (field & 7) | (p->rex & rex_bit ? 8 : 0);
}

static void parse_address_16(struct parser *p, unsigned int mod, unsigned int rm)
{
	static const u8 bases[8] = {
		X86_RBX, X86_RBX, X86_RBP, X86_RBP, X86_RSI, X86_RDI, X86_RBP, X86_RBX,
	};
	struct x86_insn *insn = p->insn;

	if (mod == 0 && rm == 6) {
		insn->disp = next_signed(p, 2);
		return;
	}
	insn->base = bases[rm & 7];
	if (rm < 4)
		insn->index = X86_RSI + (rm & 1);
	insn->disp = next_signed(p, mod);
}

static void parse_address(struct parser *p, unsigned int mod, unsigned int rm)
{
	struct x86_insn *insn = p->insn;
	unsigned int base = rm;

	if (rm == 4) {
		u8 index;

		p->sib = next(p);
		index = extend(p, p->sib >> 3, REX_X);
		if (index != X86_RSP) {
			insn->index = index;
			insn->scale = p->sib >> 6;
		}
		base = p->sib & 7;
	}
	if (mod == 0 && base == 5) {
		insn->ip_relative = insn->long_mode && rm == 5;
		insn->disp = next_signed(p, 4);
	} else {
		insn->base = extend(p, base, REX_B);
		insn->disp = next_signed(p, mod == 2 ? 4 : mod);
	}
}

static void parse_modrm(struct parser *p)
{
	struct x86_insn *insn = p->insn;

	insn->modrm_at = p->used;
	p->modrm = next(p);
	/* Moves of control and debug registers ignore mod. */
	if (insn->map == X86_MAP_0F && (insn->opcode & 0xfc) == 0x20)
		p->modrm |= 0xc0;
	insn->reg = extend(p, p->modrm >> 3, REX_R);
	insn->vector_reg = insn->reg | p->high_reg;
	insn->memory = p->modrm < 0xc0;
	if (!insn->memory)
		insn->rm = extend(p, p->modrm, REX_B);
	else if (insn->address_size == 2)
		parse_address_16(p, p->modrm >> 6, p->modrm & 7);
	else
		parse_address(p, p->modrm >> 6, p->modrm & 7);
}

/* The few cases that depend on more than the tables are indexed by. */
static void adjust_irregular(const struct parser *p, struct x86_opcode *entry)
{
	const struct x86_insn *insn = p->insn;
	unsigned int digit = insn->reg & 7;

	if (insn->encoding != X86_LEGACY)
		return;

	switch (insn->map << 8 | insn->opcode) {
	case 0x063:
		if (!insn->long_mode)
			entry->operand = RMW(2);		/* arpl */
		break;
	case 0x0c7:
		if (p->modrm == 0xf8)
			entry->action = X86_DO_JUMP_CONDITIONAL;	/* xbegin */
		break;
	case 0x0cd:
		if (peek(p) == 0x80)
			entry->action = X86_DO_SYSCALL;
		break;
	case 0x101:
		/* enclv, encls, enclu, saveprevssp, setssbsy, uiret, clzero */
		if (p->modrm == 0xc0 || p->modrm == 0xcf || p->modrm == 0xd7 || p->modrm == 0xfc ||
		    (insn->prefix == X86_PREFIX_F3 && p->modrm >= 0xe8 && p->modrm <= 0xec))
			entry->action = X86_DO_UNKNOWN;
		break;
	case 0x178:
		if (insn->prefix == X86_PREFIX_66 || insn->prefix == X86_PREFIX_F2)
			entry->form |= IMM_2;			/* extrq, insertq */
		break;
	case 0x1ae:
		if (insn->prefix == X86_PREFIX_66 && digit == 6)
			entry->operand = WIDTH_NONE;		/* clwb */
		if (insn->prefix == X86_PREFIX_F3 && digit == 5)
			entry->action = X86_DO_UNKNOWN;		/* incssp */
		break;
	}
}

static unsigned int operand_size(const struct parser *p)
{
	const struct x86_insn *insn = p->insn;
	unsigned int plain = p->operand_prefix ? 2 : 4;

	if (!insn->long_mode)
		return plain;
	if (insn->w)
		return 8;

	switch (insn->action) {
	case X86_DO_JUMP ... X86_DO_JUMP_INDIRECT:
	case X86_DO_CALL ... X86_DO_RETURN:
		if (insn->map == X86_MAP_PRIMARY && insn->opcode == 0xc7)
			return plain;
		return p->operand_prefix && follows_amd() ? 2 : 8;
	case X86_DO_PUSH ... X86_DO_LEAVE:
		return p->operand_prefix ? 2 : 8;
	default:
		return plain;
	}
}

static unsigned int at_most_4(unsigned int size)
{
	return size > 4 ? 4 : size;
}

static unsigned int immediate_size(const struct x86_insn *insn, unsigned int type)
{
	switch (type) {
	case IMM_Z:
		return at_most_4(insn->operand_size);
	case IMM_V:
		return insn->operand_size;
	case IMM_FAR:
		return insn->operand_size + 2;
	default:
		return type;
	}
}

static unsigned int vector_bytes(const struct x86_insn *insn, unsigned int width)
{
	if (width >= WIDTH_FULL_PH)
		return insn->vector_size >> (width - WIDTH_FULL_PH);
	if (width == WIDTH_WIDEN)
		return insn->vector_size >> !(insn->encoding == X86_EVEX && insn->w);
	return insn->vector_size >> (width - WIDTH_FULL);
}

static unsigned int width_bytes(const struct x86_insn *insn, unsigned int width)
{
	unsigned int size = insn->operand_size;

	switch (width) {
	case WIDTH_1 ... WIDTH_32:
		return 1 << (width - WIDTH_1);
	case WIDTH_10:
		return 10;
	case WIDTH_V:
		return size;
	case WIDTH_Z:
		return at_most_4(size);
	case WIDTH_Y:
		return size == 8 ? 8 : 4;
	case WIDTH_PAIR:
		return size == 8 ? 16 : 8;
	case WIDTH_BOUNDS:
		return 2 * size;
	case WIDTH_FAR:
		return 2 + (follows_amd() ? at_most_4(size) : size);
	case WIDTH_MOVSXD:
		return follows_amd() ? 4 : at_most_4(size);
	case WIDTH_TABLE:
		return insn->long_mode ? 10 : 6;
	case WIDTH_X87_ENV:
		return size == 2 ? 14 : 28;
	case WIDTH_X87_STATE:
		return size == 2 ? 94 : 108;
	case WIDTH_SCALAR:
		return insn->w ? 8 : 4;
	case WIDTH_MASK:
		return (insn->prefix == X86_PREFIX_66 ? 1 : 2) * (insn->w ? 4 : 1);
	case WIDTH_DUP:
		return insn->vector_size == 16 ? 8 : insn->vector_size;
	case WIDTH_WIDEN ... WIDTH_QUARTER_PH:
		return vector_bytes(insn, width);
	default:
		return 0;
	}
}

static unsigned int element_bytes(const struct x86_insn *insn, unsigned int width, u8 rule)
{
	switch (rule & ELEMENT_MASK) {
	case ELEMENT_1 ... ELEMENT_8:
		return 1 << ((rule & ELEMENT_MASK) - ELEMENT_1);
	case ELEMENT_1_OR_2:
		return insn->w ? 2 : 1;
	default:
		if (width == WIDTH_2 || width >= WIDTH_FULL_PH)
			return 2;
		return insn->w ? 8 : 4;
	}
}

/* The SIB byte's index is a vector register. */
static void describe_index(const struct parser *p)
{
	struct x86_insn *insn = p->insn;
	struct x86_lanes *lanes = &insn->lanes;

	lanes->kind = X86_LANES_INDEXED;
	lanes->index = extend(p, p->sib >> 3, REX_X) | p->high_index;
	lanes->index_size = insn->opcode & 1 ? 8 : 4;
	lanes->count = insn->vector_size / (insn->w ? 8 : lanes->index_size);
	insn->index = X86_NO_GPR;
	insn->scale = p->sib >> 6;
}

static void describe_mask(const struct parser *p, u8 rule)
{
	struct x86_insn *insn = p->insn;
	struct x86_lanes *lanes = &insn->lanes;

	if (!(rule & BY_SIGNS)) {
		lanes->mask_file = X86_MASK_OPMASK;
		lanes->mask = p->opmask;
	} else if (insn->memory) {
		lanes->mask_file = X86_MASK_VECTOR;
		lanes->mask = insn->vvvv & (insn->long_mode ? 15 : 7);
	} else {
		lanes->mask_file = insn->prefix ? X86_MASK_VECTOR : X86_MASK_MMX;
		lanes->mask = insn->rm & (insn->prefix ? 15 : 7);
	}
}

/* The operand is still as wide as it would be without an embedded broadcast. */
static void describe_lanes(const struct parser *p, u8 rule, unsigned int element_size)
{
	struct x86_insn *insn = p->insn;
	struct x86_lanes *lanes = &insn->lanes;
	unsigned int shape = rule & SHAPE_MASK;

	/* Neither of these is a valid instruction. */
	if (insn->memory_size < element_size ||
	    (shape == SHAPE_INDEXED && ((p->modrm & 7) != 4 || insn->address_size == 2))) {
		insn->use = X86_USE_UNKNOWN;
		return;
	}
	lanes->kind = shape == SHAPE_PACKED ? X86_LANES_PACKED : X86_LANES_MASKED;
	lanes->element_size = element_size;
	lanes->count = (shape == SHAPE_REPEATED ? insn->vector_size : insn->memory_size) /
		       element_size;
	if (shape == SHAPE_INDEXED)
		describe_index(p);
	describe_mask(p, rule);
}

/* What masks, broadcasts and EVEX's displacements make of an operand by prefix. */
static void describe_vector(const struct parser *p, unsigned int width)
{
	struct x86_insn *insn = p->insn;
	u8 rule = x86_lane_rule(insn);
	unsigned int shape = rule & SHAPE_MASK, element_size = element_bytes(insn, width, rule);

	if (rule & BY_SIGNS || shape == SHAPE_INDEXED || (p->opmask && shape != SHAPE_WHOLE))
		describe_lanes(p, rule, element_size);
	if (p->broadcast && width >= WIDTH_WIDEN && shape != SHAPE_PACKED)
		insn->memory_size = element_size;
	/* A one-byte displacement counts operands. */
	if (insn->encoding == X86_EVEX && p->modrm >> 6 == 1)
		insn->disp *= shape == SHAPE_PACKED ? element_size : insn->memory_size;
}

static void describe_operand(const struct parser *p, u8 operand)
{
	struct x86_insn *insn = p->insn;
	bool by_prefix = operand == WIDTH_BY_PREFIX;
	/* maskmovq and maskmovdqu */
	bool at_rdi = insn->map == X86_MAP_0F && insn->opcode == 0xf7 && !insn->memory;

	if (insn->segment == NO_SEGMENT)
		insn->segment = insn->base == X86_RSP || insn->base == X86_RBP ? X86_SS : X86_DS;
	if (by_prefix)
		operand = x86_operand_by_prefix(insn);
	insn->memory_size = width_bytes(insn, OPERAND_WIDTH(operand));
	if (at_rdi)
		insn->base = X86_RDI;
	else if (!insn->memory)
		return;

	if (operand == WIDTH_UNKNOWN) {
		insn->use = X86_USE_UNKNOWN;
		return;
	}
	insn->use = operand >> OPERAND_USE_SHIFT;
	if (by_prefix)
		describe_vector(p, OPERAND_WIDTH(operand));
}

static enum itrace_insn_kind kind_of(const struct x86_insn *insn)
{
	switch (insn->action) {
	case X86_DO_JUMP:
		return ITRACE_INSN_JUMP;
	case X86_DO_JUMP_CONDITIONAL:
		return ITRACE_INSN_JUMP_CONDITIONAL;
	case X86_DO_JUMP_INDIRECT: case X86_DO_JUMP_FAR:
		return ITRACE_INSN_JUMP_INDIRECT;
	case X86_DO_CALL:
		return ITRACE_INSN_CALL;
	case X86_DO_CALL_INDIRECT: case X86_DO_CALL_FAR:
		return ITRACE_INSN_CALL_INDIRECT;
	case X86_DO_RETURN: case X86_DO_RETURN_FAR: case X86_DO_IRET:
		return ITRACE_INSN_RETURN;
	case X86_DO_SYSCALL:
		return ITRACE_INSN_SYSCALL;
	default:
		return ITRACE_INSN_OTHER;
	}
}

static enum x86_special special_of(const struct x86_insn *insn)
{
	switch (insn->action) {
	case X86_DO_PUSHF:
		return X86_SPECIAL_PUSHF;
	case X86_DO_POPF: case X86_DO_IRET:
		return X86_SPECIAL_POPF;
	case X86_DO_TRAP:
		return X86_SPECIAL_TRAP;
	case X86_DO_MOVS ... X86_DO_OUTS:
		return insn->prefix >= X86_PREFIX_F3 ? X86_SPECIAL_REP : X86_SPECIAL_NONE;
	default:
		return X86_SPECIAL_NONE;
	}
}

static bool parse(struct parser *p)
{
	struct x86_opcode entry = parse_opcode(p);
	struct x86_insn *insn = p->insn;

	insn->w = p->rex & REX_W;
	insn->address_size = (insn->long_mode ? 8 : 4) >> p->address_prefix;
	if (entry.form & FORM_MODRM)
		parse_modrm(p);
	else
		insn->rm = extend(p, insn->opcode, REX_B);

	if (entry.form & FORM_GROUP) {
		u8 form = entry.form;

		entry = x86_groups[entry.operand % X86_NR_GROUPS][insn->reg & 7];
		entry.form |= form;
	}
	if (entry.form & FORM_INVALID || (entry.form & FORM_NOT_64 && insn->long_mode))
		return false;
	adjust_irregular(p, &entry);

	insn->action = entry.action;
	insn->operand_size = operand_size(p);
	if (entry.form & FORM_OFFSET) {
		insn->memory = true;
		insn->disp = next_signed(p, insn->address_size);
	}
	insn->imm_size = immediate_size(insn, entry.form & IMM_MASK);
	insn->imm = next_signed(p, insn->imm_size);
	describe_operand(p, entry.operand);
	return true;
}

__flatten int x86_decode(const u8 *code, unsigned int size, bool long_mode, struct x86_insn *insn)
{
	struct parser p = {
		.insn = insn,
		.code = code,
		.size = size < ITRACE_INSN_MAX ? size : ITRACE_INSN_MAX,
	};
	bool valid;

	*insn = (struct x86_insn) {
		.long_mode = long_mode,
		.vector_size = 16,
		.segment = NO_SEGMENT,
		.base = X86_NO_GPR,
		.index = X86_NO_GPR,
	};
	valid = parse(&p);
	if (p.used > p.size)
		return size < ITRACE_INSN_MAX ? -EAGAIN : -EILSEQ;
	if (!valid)
		return -EILSEQ;

	insn->size = p.used;
	insn->kind = kind_of(insn);
	insn->special = special_of(insn);
	return 0;
}

unsigned int x86_find_tag_nop(const u8 *code, unsigned int size)
{
	/* As in <itrace/app.h>. */
	static const u8 nop[] = { 0x0f, 0x1f, 0x87, 'I', 'T', 'A', 'G' };
	unsigned int at;

	for (at = 0; at + sizeof(nop) <= size; at++)
		if (code[at + 3] == nop[3] && !memcmp(code + at, nop, sizeof(nop)))
			return at;
	return size;
}
