// SPDX-License-Identifier: GPL-2.0
/* The one-byte and 0F opcode maps, x87 included. An opcode that is left out is a bare byte. */

#include "tables.h"

enum group {
	GROUP_ALU_1, GROUP_ALU_V, GROUP_UNARY_1, GROUP_UNARY_V, GROUP_FF, GROUP_SELECTOR,
	GROUP_SYSTEM, GROUP_STATE, GROUP_BIT, GROUP_C7,
	GROUP_X87_D9, GROUP_X87_DB, GROUP_X87_DD, GROUP_X87_DF,
};

#define OP(form, operand, action)	{ form, operand, X86_DO_##action }
#define RM(operand)			OP(FORM_MODRM, operand, NOTHING)
#define RM_IMM(operand, imm)		OP(FORM_MODRM | (imm), operand, NOTHING)
#define GROUP(name, form)		RM_IMM(GROUP_##name, FORM_GROUP | (form))
#define PLAIN(form)			OP(form, 0, NOTHING)
#define DO(action, form)		OP(form, 0, action)
#define STRING(action, width)		OP(0, WIDTH_##width, action)
#define INVALID				PLAIN(FORM_INVALID)
#define VECTOR				RM(WIDTH_BY_PREFIX)
#define VECTOR_IMM			RM_IMM(WIDTH_BY_PREFIX, IMM_1)

#define ALU(at, use) \
	[at] = RM(use(1)), RM(use(V)), RM(LD(1)), RM(LD(V)), PLAIN(IMM_1), PLAIN(IMM_Z)

const struct x86_opcode x86_primary_opcodes[256] = {
	ALU(0x00, RMW), DO(PUSH, FORM_NOT_64), DO(POP, FORM_NOT_64),
	ALU(0x08, RMW), DO(PUSH, FORM_NOT_64),
	ALU(0x10, RMW), DO(PUSH, FORM_NOT_64), DO(POP, FORM_NOT_64),
	ALU(0x18, RMW), DO(PUSH, FORM_NOT_64), DO(POP, FORM_NOT_64),
	ALU(0x20, RMW), [0x27] = PLAIN(FORM_NOT_64),
	ALU(0x28, RMW), [0x2f] = PLAIN(FORM_NOT_64),
	ALU(0x30, RMW), [0x37] = PLAIN(FORM_NOT_64),
	ALU(0x38, LD), [0x3f] = PLAIN(FORM_NOT_64),
	[0x50 ... 0x57] = DO(PUSH, 0),
	[0x58 ... 0x5f] = DO(POP, 0),
	[0x60] = DO(PUSHA, FORM_NOT_64), DO(POPA, FORM_NOT_64),
	[0x62] = RM(LD(BOUNDS)),
	[0x63] = RM(LD(MOVSXD)),			/* arpl outside long mode */
	[0x68] = DO(PUSH, IMM_Z), RM_IMM(LD(V), IMM_Z), DO(PUSH, IMM_1), RM_IMM(LD(V), IMM_1),
	[0x6c] = STRING(INS, 1), STRING(INS, Z), STRING(OUTS, 1), STRING(OUTS, Z),
	[0x70 ... 0x7f] = DO(JUMP_CONDITIONAL, IMM_1),
	[0x80] = GROUP(ALU_1, IMM_1), GROUP(ALU_V, IMM_Z),
	[0x82] = GROUP(ALU_1, IMM_1 | FORM_NOT_64), GROUP(ALU_V, IMM_1),
	[0x84] = RM(LD(1)), RM(LD(V)), RM(RMW(1)), RM(RMW(V)),		/* test, xchg */
	[0x88] = RM(ST(1)), RM(ST(V)), RM(LD(1)), RM(LD(V)),		/* mov */
	[0x8c] = RM(ST(2)), RM(WIDTH_NONE), RM(LD(2)), OP(FORM_MODRM, ST(V), POP),
	[0x9a] = DO(CALL_FAR, IMM_FAR | FORM_NOT_64),
	[0x9c] = DO(PUSHF, 0), DO(POPF, 0),
	[0xa0] = OP(FORM_OFFSET, LD(1), NOTHING), OP(FORM_OFFSET, LD(V), NOTHING),
	[0xa2] = OP(FORM_OFFSET, ST(1), NOTHING), OP(FORM_OFFSET, ST(V), NOTHING),
	[0xa4] = STRING(MOVS, 1), STRING(MOVS, V), STRING(CMPS, 1), STRING(CMPS, V),
	[0xa8] = PLAIN(IMM_1), PLAIN(IMM_Z), STRING(STOS, 1), STRING(STOS, V),
	[0xac] = STRING(LODS, 1), STRING(LODS, V), STRING(SCAS, 1), STRING(SCAS, V),
	[0xb0 ... 0xb7] = PLAIN(IMM_1),
	[0xb8 ... 0xbf] = PLAIN(IMM_V),
	[0xc0] = RM_IMM(RMW(1), IMM_1), RM_IMM(RMW(V), IMM_1), DO(RETURN, IMM_2), DO(RETURN, 0),
	[0xc4] = RM(LD(FAR)), RM(LD(FAR)), RM_IMM(ST(1), IMM_1), RM_IMM(ST(V), IMM_Z),
	[0xc8] = DO(ENTER, IMM_3), DO(LEAVE, 0), DO(RETURN_FAR, IMM_2), DO(RETURN_FAR, 0),
	[0xcc] = DO(TRAP, 0), DO(TRAP, IMM_1), PLAIN(FORM_NOT_64), DO(IRET, 0),
	[0xd0] = RM(RMW(1)), RM(RMW(V)), RM(RMW(1)), RM(RMW(V)),	/* shifts */
	[0xd4 ... 0xd5] = PLAIN(IMM_1 | FORM_NOT_64),
	[0xd6] = PLAIN(FORM_NOT_64), DO(XLAT, 0),
	[0xd8] = RM(LD(4)), GROUP(X87_D9, 0), RM(LD(4)), GROUP(X87_DB, 0),
	[0xdc] = RM(LD(8)), GROUP(X87_DD, 0), RM(LD(2)), GROUP(X87_DF, 0),
	[0xe0 ... 0xe3] = DO(JUMP_CONDITIONAL, IMM_1),
	[0xe4 ... 0xe7] = PLAIN(IMM_1),
	[0xe8] = DO(CALL, IMM_Z), DO(JUMP, IMM_Z),
	[0xea] = DO(JUMP_FAR, IMM_FAR | FORM_NOT_64), DO(JUMP, IMM_1),
	[0xf1] = DO(TRAP, 0),
	[0xf6] = GROUP(UNARY_1, 0), GROUP(UNARY_V, 0),
	[0xfe] = RM(RMW(1)), GROUP(FF, 0),
};

const struct x86_opcode x86_0f_opcodes[256] = {
	[0x00] = GROUP(SELECTOR, 0), GROUP(SYSTEM, 0), RM(LD(2)), RM(LD(2)),
	[0x04] = INVALID, DO(SYSCALL, 0),
	[0x0a] = INVALID,
	[0x0c] = INVALID, RM(WIDTH_NONE),
	[0x0f] = RM_IMM(LD(8), IMM_1),			/* 3DNow! */
	[0x10 ... 0x17] = VECTOR,
	[0x18 ... 0x1f] = RM(WIDTH_NONE),		/* hints; Linux never enables MPX */
	[0x20 ... 0x23] = RM(WIDTH_NONE),		/* control and debug registers */
	[0x24 ... 0x27] = INVALID,
	[0x28 ... 0x2f] = VECTOR,
	[0x34] = DO(SYSCALL, 0),
	[0x36] = INVALID,
	[0x38 ... 0x3f] = INVALID,
	[0x40 ... 0x4f] = RM(LD(V)),			/* cmov */
	[0x50 ... 0x6f] = VECTOR,
	[0x70 ... 0x73] = VECTOR_IMM,
	[0x74 ... 0x76] = VECTOR,
	[0x78 ... 0x79] = RM(WIDTH_UNKNOWN),		/* vmread, vmwrite */
	[0x7a ... 0x7b] = INVALID,
	[0x7c ... 0x7f] = VECTOR,
	[0x80 ... 0x8f] = DO(JUMP_CONDITIONAL, IMM_Z),
	[0x90 ... 0x9f] = RM(ST(1)),			/* setcc */
	[0xa0] = DO(PUSH, 0), DO(POP, 0),
	[0xa3] = OP(FORM_MODRM, LD(V), BIT_TEST), RM_IMM(RMW(V), IMM_1), RM(RMW(V)),
	[0xa6 ... 0xa7] = DO(UNKNOWN, FORM_MODRM),	/* PadLock */
	[0xa8] = DO(PUSH, 0), DO(POP, 0),
	[0xab] = OP(FORM_MODRM, RMW(V), BIT_TEST), RM_IMM(RMW(V), IMM_1), RM(RMW(V)),
	[0xae] = GROUP(STATE, 0), RM(LD(V)),
	[0xb0] = RM(RMW(1)), RM(RMW(V)), RM(LD(FAR)), OP(FORM_MODRM, RMW(V), BIT_TEST),
	[0xb4] = RM(LD(FAR)), RM(LD(FAR)), RM(LD(1)), RM(LD(2)),
	[0xb8] = RM(LD(V)), RM(WIDTH_NONE), GROUP(BIT, IMM_1), OP(FORM_MODRM, RMW(V), BIT_TEST),
	[0xbc] = RM(LD(V)), RM(LD(V)), RM(LD(1)), RM(LD(2)),
	[0xc0] = RM(RMW(1)), RM(RMW(V)), VECTOR_IMM, RM(ST(Y)),
	[0xc4 ... 0xc6] = VECTOR_IMM,
	[0xc7] = GROUP(C7, 0),
	[0xd0 ... 0xfe] = VECTOR,
	[0xff] = RM(WIDTH_NONE),
};

#define UNARY(width, imm) {						\
	[0 ... 1] = RM_IMM(LD(width), imm),	/* test */		\
	[2 ... 3] = RM(RMW(width)),		/* not, neg */		\
	[4 ... 7] = RM(LD(width)),		/* mul, div */		\
}

/* Indexed by ModRM's reg field. An entry that is left out has an unknown operand. */
const struct x86_opcode x86_groups[X86_NR_GROUPS][8] = {
	[GROUP_ALU_1] = { [0 ... 6] = RM(RMW(1)), RM(LD(1)) },
	[GROUP_ALU_V] = { [0 ... 6] = RM(RMW(V)), RM(LD(V)) },
	[GROUP_UNARY_1] = UNARY(1, IMM_1),
	[GROUP_UNARY_V] = UNARY(V, IMM_Z),
	[GROUP_FF] = {
		RM(RMW(V)), RM(RMW(V)), OP(0, LD(V), CALL_INDIRECT), OP(0, LD(FAR), CALL_FAR),
		OP(0, LD(V), JUMP_INDIRECT), OP(0, LD(FAR), JUMP_FAR), OP(0, LD(V), PUSH), INVALID,
	},
	[GROUP_SELECTOR] = { [0 ... 1] = RM(ST(2)), [2 ... 5] = RM(LD(2)) },
	[GROUP_SYSTEM] = {
		RM(ST(TABLE)), RM(ST(TABLE)), RM(LD(TABLE)), RM(LD(TABLE)),
		RM(ST(2)), RM(WIDTH_UNKNOWN), RM(LD(2)), RM(WIDTH_NONE),
	},
	[GROUP_STATE] = { [2] = RM(LD(4)), RM(ST(4)), [7] = RM(WIDTH_NONE) },
	[GROUP_BIT] = { [4] = RM(LD(V)), [5 ... 7] = RM(RMW(V)) },
	[GROUP_C7] = { [1] = RM(RMW(PAIR)) },
	[GROUP_X87_D9] = {
		RM(LD(4)), RM(WIDTH_UNKNOWN), RM(ST(4)), RM(ST(4)),
		RM(LD(X87_ENV)), RM(LD(2)), RM(ST(X87_ENV)), RM(ST(2)),
	},
	[GROUP_X87_DB] = { RM(LD(4)), [1 ... 3] = RM(ST(4)), [5] = RM(LD(10)), [7] = RM(ST(10)) },
	[GROUP_X87_DD] = {
		RM(LD(8)), [1 ... 3] = RM(ST(8)),
		RM(LD(X87_STATE)), RM(WIDTH_UNKNOWN), RM(ST(X87_STATE)), RM(ST(2)),
	},
	[GROUP_X87_DF] = {
		RM(LD(2)), [1 ... 3] = RM(ST(2)), RM(LD(10)), RM(LD(8)), RM(ST(10)), RM(ST(8)),
	},
};
