// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses the op for an instruction. Whatever is not named here is left to the
 * processor, as is every encoding that might be invalid.
 */

#include <asm/cpufeature.h>

#include "arch/x86/mem.h"
#include "flags.h"

/* Where an operand is: a general register's number, or one of these. */
enum place { REG = X86_NR_GPRS, RM, VVVV, IMM, NONE };

#define ALU_CMP		7	/* in opcodes; a subtraction that discards its result */

struct builder {
	const struct x86_insn *insn;
	struct x86_op *op;
	u64 end;
};

static unsigned int digit(const struct builder *b)
{
	return b->insn->reg & 7;
}

static void set_size(struct x86_op *op, unsigned int size)
{
	op->size = size;
	op->source_size = size;
	op->shift = 64 - 8 * size;
	op->merge_mask = size < 4 ? -1 : 0;
}

/* In most of the older opcodes, a clear bit 0 means bytes. */
static void size_by_opcode(const struct builder *b)
{
	if (!(b->insn->opcode & 1))
		set_size(b->op, 1);
}

static void set_base(struct x86_op *op, unsigned int base)
{
	op->base = base;
	op->base_mask = -1;
}

static void set_address(const struct builder *b)
{
	const struct x86_insn *insn = b->insn;
	struct x86_op *op = b->op;

	op->disp = insn->disp + (insn->ip_relative ? b->end : 0);
	if (insn->base != X86_NO_GPR)
		set_base(op, insn->base);
	if (insn->index != X86_NO_GPR) {
		op->index = insn->index;
		op->scale = 1 << insn->scale;
	}
	op->address = (insn->address_size == 4 ? ADDRESS_32 : 0) |
		      (insn->segment == X86_FS ? ADDRESS_FS : 0) |
		      (insn->segment == X86_GS ? ADDRESS_GS : 0);
}

static void set_condition(const struct builder *b)
{
	static const u16 truths[8] = {
		STATES_OF, STATES_CF, STATES_ZF, STATES_CF | STATES_ZF, STATES_SF, STATES_PF,
		STATES_SF ^ STATES_OF, (STATES_SF ^ STATES_OF) | STATES_ZF,
	};
	u16 truth = truths[(b->insn->opcode >> 1) & 7];

	if (truth == STATES_PF)
		b->op->flags |= OP_TESTS_PARITY;
	b->op->truth = b->insn->opcode & 1 ? ~truth : truth;
}

/* Returns the register at @place, or adds @in_memory to the op's flags. */
static u8 resolve(const struct builder *b, unsigned int place, unsigned int size, u8 in_memory)
{
	const struct x86_insn *insn = b->insn;
	unsigned int number = place == REG ? insn->reg : insn->rm;

	if (place < X86_NR_GPRS)
		return place;
	if (place == VVVV)
		return insn->vvvv;
	if (place == IMM || place == NONE)
		return 0;
	if (place == RM && insn->memory) {
		b->op->flags |= in_memory;
		return 0;
	}
	return size == 1 && !insn->rex && number >= 4 ? number - 4 + HIGH_BYTE : number;
}

static void set_second(const struct builder *b, unsigned int place)
{
	struct x86_op *op = b->op;

	op->second = resolve(b, place, op->source_size, OP_LOADS_SECOND);
	if (place == IMM)
		op->imm = b->insn->imm;
	else if (place != NONE)
		op->second_mask = -1;
}

static enum x86_handler handler_for(const struct x86_op *op)
{
	if ((op->dst | op->first | op->second) & HIGH_BYTE || op->operation >= PAIR_MUL ||
	    op->flags & OP_BIT_STRING)
		return OP_GENERAL;
	if (op->operation == ALU_ZERO_EXTEND) {
		if (op->flags & OP_ACCESSES)
			return op->flags & OP_STORES ? OP_STORE : OP_LOAD;
		if (op->second_mask && op->source_size == op->size)
			return OP_MOVE;
	}
	return op->flags & OP_ACCESSES ? OP_MEMORY : OP_REGISTER;
}

/* Like the other builders, returns whether the instruction is supported. */
static bool compute(const struct builder *b, unsigned int operation, unsigned int dst,
		    unsigned int first, unsigned int second)
{
	struct x86_op *op = b->op;

	op->operation = operation;
	op->dst = resolve(b, dst, op->size, OP_STORES);
	op->first = resolve(b, first, op->size, OP_LOADS_FIRST);
	set_second(b, second);
	if (dst == NONE)
		op->flags |= OP_DISCARDS;
	op->handler = handler_for(op);
	return true;
}

static bool modify(const struct builder *b, unsigned int operation, unsigned int dst,
		   unsigned int source)
{
	return compute(b, operation, dst, dst, source);
}

static bool move(const struct builder *b, unsigned int dst, unsigned int source)
{
	return compute(b, ALU_ZERO_EXTEND, dst, NONE, source);
}

static bool extend(const struct builder *b, unsigned int operation, unsigned int source_size)
{
	b->op->source_size = source_size;
	return compute(b, operation, REG, NONE, RM);
}

static bool handle(const struct builder *b, enum x86_handler handler)
{
	b->op->handler = handler;
	return true;
}

/* The immediate may need 64 bits, which only the displacement has. */
static bool move_constant(const struct builder *b)
{
	move(b, RM, IMM);
	if (b->op->handler != OP_REGISTER)
		return true;
	b->op->disp = b->insn->imm;
	b->op->address = 0;
	return handle(b, OP_ADDRESS);
}

static bool load_address(const struct builder *b)
{
	b->op->dst = b->insn->reg;
	b->op->address &= ADDRESS_32;
	return b->insn->memory && handle(b, OP_ADDRESS);
}

static bool arithmetic(const struct builder *b, unsigned int operation, unsigned int dst,
		       unsigned int source)
{
	size_by_opcode(b);
	if (operation == ALU_CMP)
		return compute(b, ALU_SUB, NONE, dst, source);
	return modify(b, operation, dst, source);
}

/* Opcodes 00 to 3f: eight operations in six forms. */
static bool select_arithmetic(const struct builder *b)
{
	unsigned int operation = b->insn->opcode >> 3;

	switch (b->insn->opcode & 6) {
	case 0:
		return arithmetic(b, operation, RM, REG);
	case 2:
		return arithmetic(b, operation, REG, RM);
	case 4:
		return arithmetic(b, operation, X86_RAX, IMM);
	default:
		return false;
	}
}

static bool select_shift(const struct builder *b, unsigned int count)
{
	size_by_opcode(b);
	if (count == NONE)
		b->op->imm = 1;
	return NATIVE_ROL + digit(b) != NATIVE_SAL && modify(b, NATIVE_ROL + digit(b), RM, count);
}

static bool select_unary(const struct builder *b)
{
	size_by_opcode(b);
	switch (digit(b)) {
	case 0:
		return compute(b, ALU_AND, NONE, RM, IMM);
	case 1:
		return false;
	case 2:
		return modify(b, ALU_NOT, RM, NONE);
	case 3:
		return modify(b, ALU_NEG, RM, NONE);
	default:
		return compute(b, PAIR_MUL + digit(b) - 4, NONE, RM, NONE);
	}
}

static bool push(const struct builder *b, unsigned int source)
{
	set_second(b, source);
	return handle(b, b->op->size == 8 && !b->insn->memory ? OP_PUSH : OP_PUSH_ANY);
}

static bool pop(const struct builder *b)
{
	struct x86_op *op = b->op;

	op->dst = resolve(b, RM, op->size, OP_STORES);
	/* The destination's address is formed after the stack pointer has moved. */
	if (b->insn->base == X86_RSP)
		op->disp += op->size;
	return handle(b, op->size == 8 && !b->insn->memory ? OP_POP : OP_POP_ANY);
}

static bool string(const struct builder *b, unsigned int accesses)
{
	size_by_opcode(b);
	set_base(b->op, X86_RSI);
	b->op->flags = accesses;
	return b->insn->address_size == 8 && handle(b, OP_STRING);
}

/* These families take their size from the opcode's lowest bit. */
static bool select_sized(const struct builder *b)
{
	size_by_opcode(b);
	switch (b->insn->opcode & ~1) {
	case 0x84:
		return compute(b, ALU_AND, NONE, RM, REG);
	case 0x86:
		return !b->insn->memory && modify(b, PAIR_XCHG, RM, REG);
	case 0x88:
		return move(b, RM, REG);
	case 0x8a:
		return move(b, REG, RM);
	case 0xa0:
		return move(b, X86_RAX, RM);
	case 0xa2:
		return move(b, RM, X86_RAX);
	case 0xa4:
		return string(b, OP_LOADS_SECOND | OP_STORES);
	case 0xa8:
		return compute(b, ALU_AND, NONE, X86_RAX, IMM);
	case 0xaa:
		return string(b, OP_STORES);
	case 0xac:
		return string(b, OP_LOADS_SECOND);
	case 0xc0:
		return select_shift(b, IMM);
	case 0xc6:
		return digit(b) == 0 && move_constant(b);
	case 0xd0:
		return select_shift(b, NONE);
	case 0xd2:
		return select_shift(b, X86_RCX);
	case 0xf6:
		return select_unary(b);
	case 0xfe:
		return digit(b) < 2 && modify(b, ALU_INC + digit(b), RM, NONE);
	default:
		return false;
	}
}

static bool select_primary(const struct builder *b)
{
	const struct x86_insn *insn = b->insn;
	struct x86_op *op = b->op;

	switch (insn->opcode) {
	case 0x00 ... 0x3f:
		return select_arithmetic(b);
	case 0x50 ... 0x57:
		return push(b, RM);
	case 0x58 ... 0x5f:
		return pop(b);
	case 0x63:
		return op->size != 2 && extend(b, ALU_SIGN_EXTEND, 4);
	case 0x68: case 0x6a:
		return push(b, IMM);
	case 0x69: case 0x6b:
		return compute(b, NATIVE_IMUL, REG, RM, IMM);
	case 0x80: case 0x81: case 0x83:
		return arithmetic(b, digit(b), RM, IMM);
	case 0x8d:
		return load_address(b);
	case 0x8f:
		return digit(b) == 0 && pop(b);
	case 0x90 ... 0x97:
		return insn->rm == X86_RAX ? handle(b, OP_NOP) : modify(b, PAIR_XCHG, RM, X86_RAX);
	case 0x98:
		op->source_size /= 2;
		return compute(b, ALU_SIGN_EXTEND, X86_RAX, NONE, X86_RAX);
	case 0x99:
		op->imm = -1;
		return compute(b, ALU_SAR, X86_RDX, X86_RAX, NONE);
	case 0xb0 ... 0xb7:
		set_size(op, 1);
		return move_constant(b);
	case 0xb8 ... 0xbf:
		return move_constant(b);
	case 0xc9:
		op->dst = X86_RBP;
		return handle(b, OP_LEAVE);
	case 0xff:
		return digit(b) == 6 ? push(b, RM) : select_sized(b);
	default:
		return select_sized(b);
	}
}

static bool bit_test(const struct builder *b, unsigned int which, unsigned int bit)
{
	unsigned int operation = NATIVE_BT + (which & 3);

	if (bit == REG && b->insn->memory)
		b->op->flags |= OP_BIT_STRING;
	return compute(b, operation, operation == NATIVE_BT ? NONE : RM, RM, bit);
}

static bool select_0f(const struct builder *b)
{
	const struct x86_insn *insn = b->insn;
	u8 opcode = insn->opcode;

	switch (opcode) {
	case 0x0d:
		return boot_cpu_has(X86_FEATURE_3DNOWPREFETCH) && insn->memory && digit(b) < 2 &&
		       handle(b, OP_NOP);
	case 0x18:
		return insn->memory && digit(b) < 4 && handle(b, OP_NOP);
	case 0x1f:
		return digit(b) == 0 && handle(b, OP_NOP);
	case 0x40 ... 0x4f:
		set_condition(b);
		return modify(b, ALU_SELECT, REG, RM);
	case 0x90 ... 0x9f:
		set_condition(b);
		set_size(b->op, 1);
		return compute(b, ALU_SET, RM, NONE, NONE);
	case 0xa3: case 0xab: case 0xb3: case 0xbb:
		return bit_test(b, opcode >> 3, REG);
	case 0xa4: case 0xa5: case 0xac: case 0xad:
		b->op->third = insn->reg;
		return modify(b, opcode & 8 ? NATIVE_SHRD : NATIVE_SHLD, RM,
			      opcode & 1 ? X86_RCX : IMM);
	case 0xaf:
		return modify(b, NATIVE_IMUL, REG, RM);
	case 0xb0: case 0xb1: case 0xc0: case 0xc1:
		size_by_opcode(b);
		return modify(b, opcode < 0xc0 ? PAIR_CMPXCHG : PAIR_XADD, RM, REG);
	case 0xb6: case 0xb7: case 0xbe: case 0xbf:
		return extend(b, opcode & 8 ? ALU_SIGN_EXTEND : ALU_ZERO_EXTEND, 1 + (opcode & 1));
	case 0xba:
		return digit(b) >= 4 && bit_test(b, digit(b), IMM);
	case 0xbc: case 0xbd:
		return modify(b, NATIVE_BSF + (opcode & 1), REG, RM);
	case 0xc8 ... 0xcf:
		return b->op->size != 2 && compute(b, ALU_SWAP_BYTES, RM, NONE, RM);
	default:
		return false;
	}
}

static bool select_movbe(const struct builder *b)
{
	if (!boot_cpu_has(X86_FEATURE_MOVBE) || !b->insn->memory)
		return false;
	if (b->insn->opcode == 0xf0)
		return compute(b, ALU_SWAP_BYTES, REG, NONE, RM);
	return b->insn->opcode == 0xf1 && compute(b, ALU_SWAP_BYTES, RM, NONE, REG);
}

#define KEY(map, prefix, opcode)	((map) << 16 | (prefix) << 8 | (opcode))
#define IN(map, prefix, opcode)		KEY(X86_MAP_##map, X86_PREFIX_##prefix, opcode)

/* Legacy encodings with F2 or F3. */
static bool select_prefixed(const struct builder *b)
{
	const struct x86_insn *insn = b->insn;

	switch (KEY(insn->map, insn->prefix, insn->opcode)) {
	case IN(PRIMARY, F3, 0x90):	/* pause */
		return !insn->rex && handle(b, OP_NOP);
	case IN(0F, F3, 0x1e):		/* endbr64: Linux tracks no indirect branches of users */
		return !insn->memory && insn->reg == 7 && insn->rm == 2 && handle(b, OP_NOP);
	case IN(0F, F3, 0xb8):
		return boot_cpu_has(X86_FEATURE_POPCNT) && modify(b, NATIVE_POPCNT, REG, RM);
	case IN(0F, F3, 0xbc):
		return boot_cpu_has(X86_FEATURE_BMI1) && modify(b, NATIVE_TZCNT, REG, RM);
	case IN(0F, F3, 0xbd):
		return boot_cpu_has(X86_FEATURE_ABM) && modify(b, NATIVE_LZCNT, REG, RM);
	default:
		return false;
	}
}

static bool select_bmi(const struct builder *b)
{
	bool bmi1 = boot_cpu_has(X86_FEATURE_BMI1), bmi2 = boot_cpu_has(X86_FEATURE_BMI2);
	const struct x86_insn *insn = b->insn;

	switch (KEY(insn->map, insn->prefix, insn->opcode)) {
	case IN(0F38, NONE, 0xf2):
		return bmi1 && compute(b, NATIVE_ANDN, REG, VVVV, RM);
	case IN(0F38, NONE, 0xf3):
		return bmi1 && digit(b) >= 1 && digit(b) <= 3 &&
		       modify(b, NATIVE_BLSR + digit(b) - 1, VVVV, RM);
	case IN(0F38, NONE, 0xf7):
		return bmi1 && compute(b, NATIVE_BEXTR, REG, RM, VVVV);
	case IN(0F38, NONE, 0xf5):
		return bmi2 && compute(b, NATIVE_BZHI, REG, RM, VVVV);
	case IN(0F38, F3, 0xf5):
		return bmi2 && compute(b, NATIVE_PEXT, REG, VVVV, RM);
	case IN(0F38, F2, 0xf5):
		return bmi2 && compute(b, NATIVE_PDEP, REG, VVVV, RM);
	case IN(0F38, F2, 0xf6):
		b->op->third = insn->vvvv;
		return bmi2 && compute(b, PAIR_MULX, REG, X86_RDX, RM);
	case IN(0F38, 66, 0xf7):
		return bmi2 && compute(b, ALU_SHL, REG, RM, VVVV);
	case IN(0F38, F3, 0xf7):
		return bmi2 && compute(b, ALU_SAR, REG, RM, VVVV);
	case IN(0F38, F2, 0xf7):
		return bmi2 && compute(b, ALU_SHR, REG, RM, VVVV);
	case IN(0F3A, F2, 0xf0):
		return bmi2 && !insn->vvvv && compute(b, ALU_ROR, REG, RM, IMM);
	default:
		return false;
	}
}

static bool branch_direct(const struct builder *b, enum x86_handler handler)
{
	b->op->disp = b->end + b->insn->imm;
	return b->op->disp < X86_MEM_USER_END && handle(b, handler);
}

/* F2 (bnd) and F3 mean nothing on a near branch. */
static bool select_branch(const struct builder *b)
{
	const struct x86_insn *insn = b->insn;
	struct x86_op *op = b->op;

	if (op->size != 8)
		return false;

	switch (insn->action) {
	case X86_DO_JUMP_CONDITIONAL:
		set_condition(b);
		/* Not xbegin, loop or jrcxz. */
		return insn->opcode < 0x90 && branch_direct(b, OP_JUMP_IF);
	case X86_DO_JUMP:
		return branch_direct(b, OP_JUMP);
	case X86_DO_CALL:
		return branch_direct(b, OP_CALL);
	case X86_DO_JUMP_INDIRECT:
		set_second(b, RM);
		return handle(b, OP_JUMP);
	case X86_DO_CALL_INDIRECT:
		set_second(b, RM);
		return handle(b, OP_CALL);
	case X86_DO_RETURN:
		set_base(op, X86_RSP);
		op->address = 0;
		op->flags = OP_LOADS_SECOND;
		op->imm = 8 + (u16)insn->imm;
		return handle(b, OP_RETURN);
	default:
		return false;
	}
}

bool x86_select_op(const struct x86_insn *insn, u64 end, struct x86_op *op)
{
	const struct builder b = { insn, op, end };

	*op = (struct x86_op) {};
	set_size(op, insn->operand_size);
	set_address(&b);

	if (insn->lock)
		return false;
	if (insn->encoding != X86_LEGACY)
		return insn->encoding == X86_VEX && insn->vector_size == 16 && select_bmi(&b);
	if (insn->kind != ITRACE_INSN_OTHER)
		return select_branch(&b);
	if (insn->prefix >= X86_PREFIX_F3)
		return select_prefixed(&b);
	if (insn->map == X86_MAP_PRIMARY)
		return select_primary(&b);
	if (insn->map == X86_MAP_0F)
		return select_0f(&b);
	return insn->map == X86_MAP_0F38 && select_movbe(&b);
}
