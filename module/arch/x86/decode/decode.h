/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The length, control flow and memory accesses of x86 instructions.
 *
 * Freestanding and stateless: callable from any context, and built on the host
 * too. Code and stack segments are taken to be 32-bit outside long mode.
 */
#ifndef ITRACE_X86_DECODE_H
#define ITRACE_X86_DECODE_H

#include <linux/compiler.h>
#include <linux/types.h>

#include "block/access.h"

enum x86_gpr {
	X86_RAX, X86_RCX, X86_RDX, X86_RBX, X86_RSP, X86_RBP, X86_RSI, X86_RDI,
	X86_R8, X86_R9, X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15,
	X86_NR_GPRS,
	X86_NO_GPR = X86_NR_GPRS,
};

enum x86_segment { X86_ES, X86_CS, X86_SS, X86_DS, X86_FS, X86_GS, X86_NR_SEGMENTS };

struct x86_regs {
	u64 gpr[X86_NR_GPRS];
	u64 ip, flags;
	u64 seg_base[X86_NR_SEGMENTS];
};

/* Instructions that single-stepping has to treat with care. */
enum x86_special {
	X86_SPECIAL_NONE,
	X86_SPECIAL_PUSHF,
	X86_SPECIAL_POPF,	/* popf and iret */
	X86_SPECIAL_REP,	/* a string instruction with a rep prefix */
	X86_SPECIAL_TRAP,	/* int3, icebp, and int n other than 0x80 */
};

enum x86_encoding { X86_LEGACY, X86_VEX, X86_EVEX, X86_XOP };

/* Numbered as in VEX and EVEX. */
enum x86_map { X86_MAP_PRIMARY, X86_MAP_0F, X86_MAP_0F38, X86_MAP_0F3A, X86_MAP_5 = 5, X86_MAP_6 };
enum x86_prefix { X86_PREFIX_NONE, X86_PREFIX_66, X86_PREFIX_F3, X86_PREFIX_F2, X86_NR_PREFIXES };

/* What happens to the explicit memory operand. */
#define X86_USE_LOAD	(1 << 0)
#define X86_USE_STORE	(1 << 1)
#define X86_USE_UNKNOWN	(1 << 2)

/* What an instruction does besides using its explicit operand. */
enum x86_action {
	X86_DO_NOTHING,
	X86_DO_UNKNOWN,		/* accesses memory in a way that is not described */
	X86_DO_BIT_TEST,	/* a register moves the operand's address */
	X86_DO_XLAT,
	X86_DO_JUMP,
	X86_DO_JUMP_CONDITIONAL,
	X86_DO_JUMP_INDIRECT,
	X86_DO_JUMP_FAR,
	X86_DO_SYSCALL,
	X86_DO_TRAP,

	X86_DO_PUSH,		/* the first that uses the stack */
	X86_DO_POP,
	X86_DO_PUSHF,
	X86_DO_POPF,
	X86_DO_PUSHA,
	X86_DO_POPA,
	X86_DO_ENTER,
	X86_DO_LEAVE,
	X86_DO_CALL,
	X86_DO_CALL_INDIRECT,
	X86_DO_RETURN,
	X86_DO_CALL_FAR,
	X86_DO_RETURN_FAR,
	X86_DO_IRET,

	X86_DO_MOVS,		/* the first string instruction */
	X86_DO_CMPS,
	X86_DO_STOS,
	X86_DO_LODS,
	X86_DO_SCAS,
	X86_DO_INS,
	X86_DO_OUTS,
};

enum x86_lanes_kind {
	X86_LANES_NONE,
	X86_LANES_MASKED,	/* lane i accesses element i, modulo the operand's elements */
	X86_LANES_PACKED,	/* compress, expand: the first elements, one for each active lane */
	X86_LANES_INDEXED,	/* gather, scatter: each lane has an address of its own */
};

enum x86_mask_file {
	X86_MASK_OPMASK,
	X86_MASK_VECTOR,	/* the sign bits of its elements */
	X86_MASK_MMX,		/* likewise */
};

/* How a mask chooses what is accessed. All zeros if none does. */
struct x86_lanes {
	u8 kind;		/* enum x86_lanes_kind */
	u8 count;		/* up to 64 */
	u8 element_size;	/* in memory */
	u8 mask_file;		/* enum x86_mask_file */
	u8 mask;		/* a register of that file */
	u8 index;		/* a vector register, in place of the general one */
	u8 index_size;
};

struct x86_insn {
	s64 disp;
	s64 imm;		/* sign-extended; of enter, both immediates */
	u8 size;
	u8 modrm_at;		/* the offset of the ModRM byte, or 0 */
	u8 imm_size;		/* the immediates are the last bytes */
	u8 kind;		/* enum itrace_insn_kind */
	u8 special;		/* enum x86_special */
	bool long_mode;

	u8 encoding;		/* enum x86_encoding */
	u8 map;			/* enum x86_map */
	u8 opcode;
	u8 prefix;		/* enum x86_prefix: the one that selects among opcodes */
	u8 action;		/* enum x86_action */
	u8 operand_size;	/* 2, 4 or 8, also where the opcode works on bytes */
	u8 address_size;
	u8 vector_size;
	bool lock, rex, w;

	u8 reg, rm, vvvv;	/* general register numbers; @rm only without @memory */
	u8 vector_reg;		/* @reg as a vector register, up to 31 */
	bool memory;		/* there is an explicit memory operand; maskmovq has only a @use */
	bool ip_relative;
	u8 segment;		/* of that operand, or of a string's source */
	u8 base, index;		/* or X86_NO_GPR */
	u8 scale;		/* as a shift */
	u8 use;			/* X86_USE_* */
	u8 memory_size;		/* of that operand, or of a string's or gather's element */
	struct x86_lanes lanes;
};

/* All ones in the low @size bytes, for a size from 1 to 8. */
static __always_inline u64 x86_size_mask(unsigned int size)
{
	return ~0ULL >> ((64 - 8 * size) & 63);
}

static __always_inline s64 x86_sign_extend(u64 value, unsigned int size)
{
	unsigned int shift = (64 - 8 * size) & 63;

	return (s64)(value << shift) >> shift;
}

/* How far a bit number held in a register moves the memory operand of bt and its kin. */
static inline s64 x86_bit_displacement(u64 bit, unsigned int size)
{
	return (x86_sign_extend(bit, size) >> 3) & -(s64)size;
}

static inline bool x86_is_atomic(const struct x86_insn *insn)
{
	return insn->memory && (insn->lock || (insn->map == X86_MAP_PRIMARY &&
					       (insn->opcode & ~1) == 0x86));
}

/* Whether it names ah, ch, dh or bh, which no instruction with a REX prefix can. */
static inline bool x86_names_high_byte(const struct x86_insn *insn)
{
	if (insn->encoding != X86_LEGACY || insn->rex || insn->reg < X86_RSP)
		return false;
	switch (insn->map << 8 | insn->opcode) {
	case 0x000 ... 0x03f: case 0x084 ... 0x08b: case 0x1b0: case 0x1c0:
		return !(insn->opcode & 1);
	default:
		return false;
	}
}

/*
 * Returns 0, -EAGAIN if more bytes are needed, or -EILSEQ if the length cannot
 * be told. Success does not mean that the processor will accept the instruction.
 */
int x86_decode(const u8 *code, unsigned int size, bool long_mode, struct x86_insn *insn);

/*
 * Bit n is set if the instruction may read or write general register n, for r8
 * to r15 only. There may be bits to spare, but not with lanes.
 */
u16 x86_high_gprs(const struct x86_insn *insn);

bool x86_may_access(const struct x86_insn *insn);

/* The format in which it saves the processor's state: fxsave; xsave and xsaveopt; xsavec. */
enum x86_save { X86_SAVE_NONE, X86_SAVE_LEGACY, X86_SAVE_STANDARD, X86_SAVE_COMPACTED };
enum x86_save x86_save_of(const struct x86_insn *insn);

/* The offset of the first nop of itrace_tag() in @code, or @size. */
unsigned int x86_find_tag_nop(const u8 *code, unsigned int size);

/* A bit for each entry of seg_base that the instruction's addresses depend on. */
unsigned int x86_segments_used(const struct x86_insn *insn);

/* The address of the explicit operand, without its segment's base or a vector index. */
u64 x86_effective_address(const struct x86_insn *insn, const struct x86_regs *before);

/*
 * Fills in all but the values. Of a rep, one iteration, or nothing if the count is zero.
 * The accesses of an instruction with lanes are unknown here.
 */
void x86_accesses(const struct x86_insn *insn, const struct x86_regs *before,
		  struct itrace_accesses *out);

/*
 * The accesses of an instruction with lanes, whose x86_effective_address() is @address.
 * Bit i of @mask stands for lane i, and any value will do. Adjacent elements are one
 * access, except those of X86_LANES_INDEXED, which come in lane order and alone need
 * @indices: the index register's bytes.
 */
void x86_lane_accesses(const struct x86_insn *insn, u64 address, u64 segment_base, u64 mask,
		       const void *indices, struct itrace_accesses *out);

/* The lowest address and whole size of each operand of a rep that ran from @first to @last. */
void x86_rep_accesses(const struct x86_insn *insn, const struct x86_regs *first,
		      const struct x86_regs *last, struct itrace_accesses *out);

#endif /* ITRACE_X86_DECODE_H */
