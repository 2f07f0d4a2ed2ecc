// SPDX-License-Identifier: GPL-2.0

#include <linux/minmax.h>

#include "assemble.h"

#define REX		0x40
#define REX_W		8
#define MOD_REGISTER	0xc0
#define RM_SIB		4
#define RM_NO_BASE	5

static void put(struct x86_assembler *a, u8 byte)
{
	if (a->at < a->limit)
		a->code[a->at] = byte;
	a->at++;
}

static void put_all(struct x86_assembler *a, const u8 *bytes, unsigned int size)
{
	while (size--)
		put(a, *bytes++);
}

static void begin(struct x86_assembler *a)
{
	if (a->at <= a->probe)
		a->found = a->now;
}

void x86_put_number(struct x86_assembler *a, u64 number, unsigned int size)
{
	for (; size; size--, number >>= 8)
		put(a, number);
}

void x86_put_bytes(struct x86_assembler *a, const u8 *code, unsigned int size)
{
	begin(a);
	put_all(a, code, size);
}

/* REX's X and B. X86_NO_GPR has no bit 3. */
static u8 extensions(const struct x86_operand *operand)
{
	return (operand->index & 8) >> 2 | (operand->base & 8) >> 3;
}

static u8 reg_extension(unsigned int reg)
{
	return (reg & 8) >> 1;
}

static void begin_memory(struct x86_assembler *a, const struct x86_operand *operand)
{
	begin(a);
	if (operand->segment)
		put(a, operand->segment == X86_FS ? 0x64 : 0x65);
	if (operand->narrow)
		put(a, 0x67);
}

static void put_opcode(struct x86_assembler *a, unsigned int opcode, u8 rex)
{
	if (opcode & X86_LOCK)
		put(a, 0xf0);
	if (opcode & X86_66)
		put(a, 0x66);
	if (opcode & X86_F3)
		put(a, 0xf3);
	if (opcode & X86_W)
		rex |= REX_W;
	if (rex)
		put(a, REX | rex);
	if (opcode & X86_0F)
		put(a, 0x0f);
	put(a, opcode);
}

/* EVEX would scale a displacement of one byte. @trailing bytes of the instruction follow. */
static void put_operand(struct x86_assembler *a, unsigned int reg,
			const struct x86_operand *operand, bool evex, unsigned int trailing)
{
	bool no_base = operand->base == X86_NO_GPR, no_index = operand->index == X86_NO_GPR;
	unsigned int base = no_base ? RM_NO_BASE : operand->base & 7, mod = 2;

	reg = (reg & 7) << 3;
	if (operand->in_area) {
		put(a, reg | RM_NO_BASE);
		x86_put_number(a, operand->disp - (a->at + 4 + trailing), 4);
		return;
	}
	if (no_base || (!operand->disp && base != RM_NO_BASE))
		mod = 0;
	else if (!evex && operand->disp == (s8)operand->disp)
		mod = 1;

	if (no_base || !no_index || base == RM_SIB) {
		put(a, mod << 6 | reg | RM_SIB);
		put(a, operand->scale << 6 | (no_index ? RM_SIB : operand->index & 7) << 3 | base);
	} else {
		put(a, mod << 6 | reg | base);
	}
	x86_put_number(a, operand->disp, no_base || mod == 2 ? 4 : mod);
}

void x86_put_plain(struct x86_assembler *a, unsigned int opcode, unsigned int reg)
{
	begin(a);
	put_opcode(a, opcode + (reg & 7), reg >> 3);
}

void x86_put_registers(struct x86_assembler *a, unsigned int opcode, unsigned int reg,
		       unsigned int rm)
{
	begin(a);
	put_opcode(a, opcode, reg_extension(reg) | rm >> 3);
	put(a, MOD_REGISTER | (reg & 7) << 3 | (rm & 7));
}

void x86_put_memory(struct x86_assembler *a, unsigned int opcode, unsigned int reg,
		    struct x86_operand operand)
{
	begin_memory(a, &operand);
	put_opcode(a, opcode, reg_extension(reg) | extensions(&operand));
	put_operand(a, reg, &operand, false, 0);
}

void x86_put_move(struct x86_assembler *a, unsigned int to, unsigned int from)
{
	x86_put_registers(a, X86_W | 0x8b, to, from);
}

void x86_put_constant(struct x86_assembler *a, unsigned int to, u64 number)
{
	bool wide = number != (u32)number;

	x86_put_plain(a, wide ? X86_W | 0xb8 : 0xb8, to);
	x86_put_number(a, number, wide ? 8 : 4);
}

void x86_put_load(struct x86_assembler *a, unsigned int to, struct x86_operand from,
		  unsigned int size)
{
	x86_put_memory(a, size < 4 ? X86_0F | (0xb5 + size) : x86_sized(0x8b, size), to, from);
}

void x86_put_store(struct x86_assembler *a, struct x86_operand to, unsigned int from,
		   unsigned int size)
{
	x86_put_memory(a, x86_sized(0x89, size), from, to);
}

/* In map 0F, with no second source. @detail is W, L and the prefix. */
static void put_vex(struct x86_assembler *a, u8 rex, u8 detail, u8 opcode)
{
	put(a, 0xc4);
	put(a, (~rex & 7) << 5 | X86_MAP_0F);
	put(a, 0x78 | detail);
	put(a, opcode);
}

void x86_put_vector_store(struct x86_assembler *a, struct x86_operand to, unsigned int from,
			  unsigned int size, bool vex)
{
	u8 rex = reg_extension(from) | extensions(&to);
	bool evex = size == 64 || from >= 16;
	const u8 movups = 0x11;

	begin_memory(a, &to);
	if (evex) {
		put(a, 0x62);
		put(a, (~rex & 7) << 5 | (~from & 16) | X86_MAP_0F);
		put(a, 0x7c);
		put(a, size / 32 << 5 | 8);
		put(a, movups);
	} else if (vex) {
		put_vex(a, rex, size / 32 << 2, movups);
	} else {
		put_opcode(a, X86_0F | movups, rex);
	}
	put_operand(a, from, &to, evex, 0);
}

void x86_put_mask(struct x86_assembler *a, unsigned int to, const struct x86_insn *insn)
{
	const struct x86_lanes *lanes = &insn->lanes;
	u8 rex = reg_extension(to) | lanes->mask >> 3;
	u8 wide = (lanes->count * lanes->element_size > 16) << 2;
	const u8 kmov = 0x93, movmsk = 0x50, pmovmskb = 0xd7;

	begin(a);
	if (lanes->mask_file == X86_MASK_OPMASK)
		put_vex(a, rex, lanes->count > 16 ? 0x80 | X86_PREFIX_F2 : 0, kmov);
	else if (insn->encoding == X86_LEGACY)
		put_opcode(a, X86_66 | X86_0F | pmovmskb, rex);
	else if (lanes->element_size == 1)
		put_vex(a, rex, X86_PREFIX_66, pmovmskb);
	else
		put_vex(a, rex, wide | (lanes->element_size == 8 ? X86_PREFIX_66 : 0), movmsk);
	put(a, MOD_REGISTER | (to & 7) << 3 | (lanes->mask & 7));
}

/* Returns the first byte that is no prefix. */
static const u8 *skip_prefixes(const u8 *code, const u8 *end, bool *has_66)
{
	for (; code < end; code++) {
		switch (*code) {
		case 0x66:
			*has_66 = true;
			break;
		case 0x26: case 0x2e: case 0x36: case 0x3e: case 0x40 ... 0x4f:
		case 0x64: case 0x65: case 0x67: case 0xf0: case 0xf2: case 0xf3:
			break;
		default:
			return code;
		}
	}
	return code;
}

void x86_put_altered(struct x86_assembler *a, const u8 *code, const struct x86_insn *insn,
		     unsigned int reg, struct x86_operand operand, bool lock)
{
	u8 rex = (insn->w ? REX_W : 0) | reg_extension(reg) | extensions(&operand);
	const u8 *modrm = code + insn->modrm_at, *rest;
	u8 inverted = (~extensions(&operand) & 3) << 5;
	bool has_66 = false;

	rest = skip_prefixes(code, modrm > code ? modrm : code + insn->size, &has_66);
	begin_memory(a, &operand);
	if (insn->encoding == X86_LEGACY) {
		if (lock)
			put(a, 0xf0);
		if (has_66)
			put(a, 0x66);
		if (insn->prefix >= X86_PREFIX_F3)
			put(a, insn->prefix == X86_PREFIX_F3 ? 0xf3 : 0xf2);
		if (rex || insn->rex)
			put(a, REX | rex);
	} else if (*rest == 0xc5) {
		put(a, 0xc4);
		put(a, (rest[1] & 0x80) | inverted | X86_MAP_0F);
		put(a, rest[1] & 0x7f);
		rest += 2;
	} else {
		put(a, *rest);
		put(a, (rest[1] & 0x9f) | inverted);
		rest += 2;
	}

	/* A move between rax and an absolute address has a twin with a ModRM byte. */
	if (!insn->modrm_at)
		put(a, (insn->opcode ^ 2) - 0xa0 + 0x88);
	for (; rest < modrm; rest++)
		put(a, *rest);
	put_operand(a, reg, &operand, insn->encoding == X86_EVEX, insn->imm_size);
	put_all(a, code + insn->size - insn->imm_size, insn->imm_size);
}

u32 x86_put_jump(struct x86_assembler *a, unsigned int opcode, u32 to)
{
	x86_put_plain(a, opcode, 0);
	x86_put_number(a, to - (a->at + 4), 4);
	return a->at - 4;
}

u32 x86_put_short_jump(struct x86_assembler *a, unsigned int opcode, u32 to)
{
	x86_put_plain(a, opcode, 0);
	put(a, to - (a->at + 1));
	return a->at - 1;
}

void x86_land(struct x86_assembler *a, u32 jump)
{
	if (jump < a->limit)
		a->code[jump] = a->at - (jump + 1);
}
