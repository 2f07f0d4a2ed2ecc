// SPDX-License-Identifier: LGPL-2.1
/* Little-endian, with the ELFv2 ABI. */
#include <elf.h>
#include <seccomp.h>
#include <stdio.h>

#include "lib/arch/llvm.h"

/* Where each class of register starts among the numbers of struct itrace_registers */
enum {
	FIRST_GENERAL = ITRACE_REGISTER_OTHERS,
	FIRST_VSX = FIRST_GENERAL + 32,		/* the floating-point ones are the first half */
	FIRST_ALTIVEC = FIRST_VSX + 32,
	FIRST_CONDITION = FIRST_ALTIVEC + 32,	/* but cr0 is ITRACE_REGISTER_FLAGS */
	LINK = FIRST_CONDITION + 8,
	COUNT,
	CARRY,
};

enum { OP_PREFIX = 1, OP_BC = 16, OP_SC, OP_B, OP_XL };
enum { XL_BCLR = 16, XL_BCCTR = 528, XL_BCTAR = 560 };

#define OPCODE(word)	((word) >> 26)
#define FIELD(word, n)	((word) >> (26 - 5 * (n)) & 31)	/* the nth of 5 bits after the opcode */
#define EXTENDED(word)	((word) >> 1 & 0x3ff)
#define LINKS		1
#define ABSOLUTE	2
/* In a branch's first field */
#define BO_ANY_CONDITION	16
#define BO_IF_TRUE		8
#define BO_KEEPS_COUNT		4

#define STORES		"?(p)st*"
#define LOADS		"?(p)l@([bhwdqfmx]|v[ex]|sw)*"
#define SETS_SPECIAL	"mt@(lr|ctr|xer|cr|vscr|msr*|*amr|*dscr)"
#define INSERTS		"rl[wd]imi?(.)|ins[rl][wd]i?(.)|xxperm?(r)|?(x)[xv]ins*"
#define UPDATES		"@(l|st)@([bhw]?([za])|d|f[sd])u?(x)"

static struct llvm_target target = {
	.name = "PowerPC",
	.triple = "powerpc64le-linux-gnu",
	.cpu = "pwr10",
	.features = "",
};

/* The register that it branches to, or 0 */
static uint8_t branch_register(uint32_t word)
{
	if (OPCODE(word) != OP_XL)
		return 0;
	return EXTENDED(word) == XL_BCLR ? LINK : EXTENDED(word) == XL_BCCTR ? COUNT : 0;
}

static bool has_condition(uint32_t word)
{
	return OPCODE(word) == OP_BC || branch_register(word);
}

/* LLVM writes "bt 30" and "bclr 4, 2" where people write "beq cr7" and "bnelr". */
static bool name_condition(uint32_t word, struct assembly *assembly)
{
	static const char *const conditions[2][4] = {
		{ "ge", "le", "ne", "ns" }, { "lt", "gt", "eq", "so" },
	};
	static const char *const hints[] = { "", "", "-", "+" };
	unsigned int options = FIELD(word, 1), bit = FIELD(word, 2);
	uint8_t to = branch_register(word);
	char name[16];

	if (!has_condition(word) || options & BO_ANY_CONDITION || !(options & BO_KEEPS_COUNT))
		return true;
	snprintf(name, sizeof(name), "b%s%s%s%s%s", conditions[!!(options & BO_IF_TRUE)][bit % 4],
		 !to ? "" : to == LINK ? "lr" : "ctr", word & LINKS ? "l" : "",
		 !to && word & ABSOLUTE ? "a" : "", hints[options % 4]);
	assembly->operands[0] = '\0';
	if (bit / 4)
		sprintf(assembly->operands, "%%cr%u%s", bit / 4, to ? "" : ", target");
	assembly->mnemonic = llvm_keep(name);
	return assembly->mnemonic;
}

static bool decode(const struct itrace_insn *insn, struct assembly *assembly)
{
	uint32_t word = insn_word(insn);

	/* LLVM 14 does not know it. */
	if (insn->length == 4 && (word & ~0xfe0) == (OP_SC << 26 | 1)) {
		*assembly = (struct assembly){ .mnemonic = "scv" };
		sprintf(assembly->operands, "%u", word >> 5 & 0x7f);
		return true;
	}
	if (!llvm_decode(&target, insn, assembly))
		return false;
	/* No assembler takes its name for a pair of registers. */
	for (char *pair; (pair = strstr(assembly->operands, "%vsp"));)
		memmove(pair + 3, pair + 4, strlen(pair + 3));
	if (OPCODE(word) == OP_B || OPCODE(word) == OP_BC) {
		assembly->direct = true;
		assembly->target = (word & ABSOLUTE ? 0 : insn->ip) +
				   4 * signed_field(word, 2, OPCODE(word) == OP_B ? 24 : 14);
	}
	return name_condition(word, assembly);
}

static int print(const struct itrace_insn *insn, const char *label, char *text, size_t size)
{
	struct assembly assembly;

	if (!decode(insn, &assembly))
		return -1;
	/* LLVM's assembler does not know scv either. */
	if (label && !strcmp(assembly.mnemonic, "scv"))
		return snprintf(text, size, "sc");
	return llvm_print(&assembly, label, text, size);
}

/* As objdump, without the percent signs that an assembler needs */
static bool disassemble(const struct itrace_insn *insn, char *text, size_t size)
{
	if (print(insn, NULL, text, size) < 0)
		return false;
	while ((text = strchr(text, '%')))
		memmove(text, text + 1, strlen(text));
	return true;
}

static enum itrace_insn_kind taken_kind(const struct itrace_insn *insn)
{
	uint32_t word = insn_word(insn);

	if (word & LINKS)
		return OPCODE(word) == OP_BC ? ITRACE_INSN_CALL : ITRACE_INSN_CALL_INDIRECT;
	if (OPCODE(word) == OP_BC)
		return ITRACE_INSN_JUMP_CONDITIONAL;
	return branch_register(word) == LINK ? ITRACE_INSN_RETURN : ITRACE_INSN_JUMP_INDIRECT;
}

/* stdu and stdux of r1 to r1, which make a frame */
static bool moves_stack(const struct itrace_insn *insn)
{
	uint32_t word = insn_word(insn);

	return (word & 0xffff0003) == 0xf8210001 || (word & 0xffff07ff) == 0x7c21016a;
}

static uint8_t condition_number(unsigned int field)
{
	return field ? FIRST_CONDITION + field : ITRACE_REGISTER_FLAGS;
}

/* @name follows a percent sign. 0 for the accumulators, which stand for VSX registers. */
static uint8_t register_number(const char *name)
{
	unsigned int index = atoi(name + strcspn(name, "0123456789"));

	switch (*name) {
	case 'r':
		return index == 1 ? ITRACE_REGISTER_SP : FIRST_GENERAL + index;
	case 'f':
		return FIRST_VSX + index;
	case 'v':
		return (name[1] == 's' ? FIRST_VSX : FIRST_ALTIVEC) + index;
	case 'c':
		return condition_number(index);
	default:
		return 0;
	}
}

/* Whether the first operand, if it is a register, takes the result */
static bool has_result(const struct assembly *assembly)
{
	if (MNEMONIC_IS(assembly, "?(f)cmp*"))
		return !strncmp(assembly->operands, "%cr", 3) || MNEMONIC_IS(assembly, "cmpb");
	return !MNEMONIC_IS(assembly, STORES "|" SETS_SPECIAL "|t[wd]*|tabort*|[di]cb*|tlb*|slbi*");
}

static void add_operands(struct itrace_description *description, const struct assembly *assembly)
{
	bool merges = MNEMONIC_IS(assembly, INSERTS "|x[sv]?(n)m@(add|sub)*");
	const char *operands = assembly->operands;
	unsigned int position = 0;

	for (const char *at = operands; (at = strchr(at, '%')); at++, position++) {
		uint8_t number = register_number(at + 1);
		bool is_result = at == operands && has_result(assembly);

		if (!is_result || merges)
			registers_add(&description->read, number);
		if (is_result || (position == 1 && MNEMONIC_IS(assembly, UPDATES)))
			registers_add(&description->written, number);
	}
}

static void add_branch(struct itrace_description *description, uint32_t word)
{
	unsigned int options = has_condition(word) ? FIELD(word, 1) :
						     BO_ANY_CONDITION | BO_KEEPS_COUNT;

	if (!(options & BO_ANY_CONDITION))
		registers_add(&description->read, condition_number(FIELD(word, 2) / 4));
	if (!(options & BO_KEEPS_COUNT)) {
		registers_add(&description->read, COUNT);
		registers_add(&description->written, COUNT);
	}
	registers_add(&description->read, branch_register(word) ?: ITRACE_REGISTER_IP);
	if (word & LINKS)
		registers_add(&description->written, LINK);
	registers_add(&description->written, ITRACE_REGISTER_IP);
}

/* The condition register's fields, where they are written as numbers or not at all */
static void add_conditions(struct itrace_description *description, const struct assembly *assembly,
			   uint32_t word)
{
	struct itrace_registers *read = &description->read, *written = &description->written;
	/* These choose fields by a mask. */
	bool gives = MNEMONIC_IS(assembly, "mf?(o)cr?(f)");
	bool takes = MNEMONIC_IS(assembly, "mt?(o)cr?(f)");

	for (unsigned int field = 0; field < 8 && (gives || takes); field++) {
		if (word >> (19 - field) & 1 || MNEMONIC_IS(assembly, "mfcr"))
			registers_add(gives ? read : written, condition_number(field));
	}
	if (MNEMONIC_IS(assembly, "cr*")) {
		registers_add(written, condition_number(FIELD(word, 1) / 4));
		for (int n = 1; n <= 3; n++)
			registers_add(read, condition_number(FIELD(word, n) / 4));
	} else if (MNEMONIC_IS(assembly, "isel*")) {
		registers_add(read, condition_number(FIELD(word, 4) / 4));
	} else if (MNEMONIC_IS(assembly, "cmp?(l)[wd]?(i)")) {
		registers_add(written, condition_number(FIELD(word, 1) / 4));
	} else if (MNEMONIC_IS(assembly, "*.")) {
		registers_add(written, condition_number(MNEMONIC_IS(assembly, "v*|xv*|bcd*") ? 6 :
							MNEMONIC_IS(assembly, "f*|m?fs*")));
	}
}

static void add_special(struct itrace_description *description, const struct assembly *assembly)
{
	static const struct {
		uint8_t number;
		const char *readers, *writers;
	} specials[] = {
		{ LINK, "mflr", "mtlr" },
		{ COUNT, "mfctr", "mtctr" },
		{ CARRY, "@(mfxer|@(add|subf)?([mz])e?(o)?(.))",
		  "@(mtxer|@(add|sub?(f))@(?([mz])e|?(i)c)?(o)?(.)|sra[wd]?(i)?(.))" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(specials); i++) {
		if (mnemonic_matches(assembly, specials[i].readers))
			registers_add(&description->read, specials[i].number);
		if (mnemonic_matches(assembly, specials[i].writers))
			registers_add(&description->written, specials[i].number);
	}
}

static bool is_branch(uint32_t word)
{
	return OPCODE(word) == OP_B || has_condition(word) ||
	       (OPCODE(word) == OP_XL && EXTENDED(word) == XL_BCTAR);
}

static enum itrace_category category_of(const struct itrace_insn *insn,
					const struct assembly *assembly)
{
	static const struct category_rule rules[] = {
		CATEGORY(ATOMIC, "l?arx|st?cx.|@(l|st)[wd]at|*sync|eieio"),
		CATEGORY(STRING, "@(l|st)sw[ix]|dcbz"),
		CATEGORY(NOP, "?([px])nop|dcbt*"),
		CATEGORY(SYSTEM, "sc?(v)|t[wd]*|trap|attn|?(h)rf*|m[tf]@(spr|msr*)|[di]cb*|tlb*|slb*"),
		CATEGORY(MOVE, LOADS "|" STORES "|?(p)li?(s)|?(f)mr?(.)|m[tf]*|mcrf"),
		CATEGORY(MULTIPLY, "mul*|madd*"),
		CATEGORY(DIVIDE, "div*|mod*"),
		CATEGORY(FLOAT, "f*|xs*"),
		CATEGORY(VECTOR, "?(pm)@(v|xv|xx)*|lvs[lr]"),
		{ ITRACE_CATEGORY_INTEGER, NULL }
	};
	uint32_t word = insn_word(insn);

	if (moves_stack(insn))
		return ITRACE_CATEGORY_STACK;
	if (!is_branch(word))
		return category_by_rules(assembly, rules);
	/* A call of the next instruction only finds out its address. */
	if (word & LINKS && assembly->target != insn->ip + 4)
		return ITRACE_CATEGORY_CALL;
	return branch_register(word) == LINK ? ITRACE_CATEGORY_RETURN : ITRACE_CATEGORY_JUMP;
}

static bool describe(const struct itrace_insn *insn, struct itrace_description *description)
{
	struct assembly assembly;

	if (!decode(insn, &assembly))
		return false;
	description->mnemonic = assembly.mnemonic;
	description->category = category_of(insn, &assembly);
	description->direct = assembly.direct;
	description->target = assembly.target;
	description->directives = "";
	description->comment = "#";
	if (is_branch(insn_word(insn))) {
		add_branch(description, insn_word(insn));
	} else {
		add_operands(description, &assembly);
		add_conditions(description, &assembly, insn_word(insn));
		add_special(description, &assembly);
	}
	return true;
}

static size_t insn_length(struct bytes code)
{
	size_t length = OPCODE(word_at(code, 0)) == OP_PREFIX ? 8 : 4;

	return code.size < length ? 0 : length;
}

#define TOC_BIAS	0x8000
#define SAVE_TOC	0xf8410018	/* std r2, 24(r1) */
#define ADDIS_R12_R2	0x3d820000
#define LD_R12		0xe9800000
#define MTCTR_R12	0x7d8903a6
#define BCTR		0x4e800420

/* [std r2, 24(r1);] [addis r12, r2, HIGH;] ld r12, LOW(r12 or r2); mtctr r12; bctr */
static struct plt_stub plt_stub(struct bytes code, uint64_t address, size_t entry_size,
				uint64_t got)
{
	size_t at = word_at(code, 0) == SAVE_TOC;
	uint64_t slot = got + TOC_BIAS;
	uint32_t base = 2;

	if ((word_at(code, at) & 0xffff0000) == ADDIS_R12_R2) {
		slot += 0x10000 * signed_field(word_at(code, at++), 0, 16);
		base = 12;
	}
	if ((word_at(code, at) & 0xffff0003) != (LD_R12 | base << 16) ||
	    word_at(code, at + 1) != MTCTR_R12 || word_at(code, at + 2) != BCTR)
		return (struct plt_stub){ .size = 4 };
	return (struct plt_stub){
		.size = 4 * (at + 3),
		.slot = slot + signed_field(word_at(code, at), 0, 16),
	};
}

const struct arch arch_ppc64 = {
	.syscall_abi = { SCMP_ARCH_PPC64LE, SCMP_ARCH_PPC },
	.irelative = R_PPC64_IRELATIVE,
	.local_entry = 8,
	.stubs_in_text = true,
	.calls_handlers = true,
	.lacking = llvm_lacking,
	.disassemble = disassemble,
	.describe = describe,
	.assembly = print,
	.insn_length = insn_length,
	.taken_kind = taken_kind,
	.moves_stack = moves_stack,
	.plt_stub = plt_stub,
};
