// SPDX-License-Identifier: LGPL-2.1
#include <ctype.h>
#include <elf.h>
#include <seccomp.h>

#include "lib/arch/llvm.h"

/* Where each class of register starts among the numbers of struct itrace_registers */
enum {
	FIRST_GENERAL = ITRACE_REGISTER_OTHERS,
	LINK = FIRST_GENERAL + 30,
	FIRST_VECTOR,
	FIRST_PREDICATE = FIRST_VECTOR + 32,
};

#define CALLS		"bl|blr*"
#define JUMPS		"b|b.*|bc.*|br|bra[ab]*|[ct]b?(n)z"
#define RETURNS		"ret*"
#define COMPARISONS	"?(c)cm[pn]|tst|f?(c)cmp?(e)|ptest"
/* These take a register and give another. */
#define EXCHANGES	"swp*|ld@(add|clr|eor|set|[su]m[ai][xn])*"
#define RESERVED_STORES	"st?(l)x[rp]*"
#define INSERTS		"movk|bf[cim]|bfxil|bsl|bi[tf]|s[lr]i|tbx|*n2|@(pac|aut)[id]*|xpac?"
#define ACCUMULATES	"?([fsu]|sqd)ml[as]*|[su]?(r)sra|*dot|*mmla|[su]aba*|[su]adalp"
#define CIPHERS		"aes[ed]|sha@(1|256|512)@([cmp]|h2|su?)|sha@(256|512)h"
#define SELECTIONS	"cs@(e|inc|inv|neg)*|c@(inc|inv|neg)|fcsel"
#define SETS_FLAGS	"@(add|sub|and|bic|neg|adc|sbc|ngc|ptrue)s|while*|cmp??"
#define UPDATES		"st@(add|clr|eor|set|[su]m[ai][xn])*"
#define SIGNS_LINK	"@(pac|aut)i[ab]@(sp|z)|xpaclri"

static struct llvm_target target = {
	.name = "AArch64",
	.triple = "aarch64-linux-gnu",
	.cpu = "generic",
	.features = "+v9.3a,+crypto,+fp16fml,+ls64,+mops,+mte,+rand,+sha3,+sm4,+sme,+sve2,+tme",
	.options = LLVM_PRINT_HEX,
};

static bool decode(const struct itrace_insn *insn, struct assembly *assembly)
{
	uint32_t word = insn_word(insn);
	int64_t distance;

	if (!llvm_decode(&target, insn, assembly))
		return false;
	if ((word & 0x7c000000) == 0x14000000)		/* b and bl */
		distance = signed_field(word, 0, 26);
	else if ((word & 0x7e000000) == 0x36000000)	/* tbz and tbnz */
		distance = signed_field(word, 5, 14);
	else if ((word & 0x7e000000) == 0x34000000 || word >> 24 == 0x54)
		distance = signed_field(word, 5, 19);
	else
		return true;
	assembly->direct = true;
	assembly->target = insn->ip + 4 * distance;
	return true;
}

static int print(const struct itrace_insn *insn, const char *label, char *text, size_t size)
{
	struct assembly assembly;

	return decode(insn, &assembly) ? llvm_print(&assembly, label, text, size) : -1;
}

static bool disassemble(const struct itrace_insn *insn, char *text, size_t size)
{
	return print(insn, NULL, text, size) >= 0;
}

/* A load or store, of one register or a pair, that writes its address back to sp */
static bool moves_stack(const struct itrace_insn *insn)
{
	uint32_t word = insn_word(insn);

	return (word >> 5 & 31) == 31 &&
	       ((word & 0x3b200400) == 0x38000400 || (word & 0x3a800000) == 0x28800000);
}

/* 0 for a word that is no register, and for the zero register */
static uint8_t register_number(const char *word, size_t length)
{
	unsigned int index = atoi(word + 1);

	if ((length == 2 && !strncmp(word, "sp", 2)) || (length == 3 && !strncmp(word, "wsp", 3)))
		return ITRACE_REGISTER_SP;
	if (length == 4 && !strncmp(word, "NZCV", 4))
		return ITRACE_REGISTER_FLAGS;
	if (length < 2 || length > 3 || !isdigit(word[1]) || !isdigit(word[length - 1]))
		return 0;
	if (strchr("xw", *word))
		return FIRST_GENERAL + index;
	if (strchr("bhsdqvz", *word))
		return FIRST_VECTOR + index;
	return *word == 'p' ? FIRST_PREDICATE + index : 0;
}

/* A bit for each operand */
static unsigned int results_of(const struct assembly *assembly)
{
	if (MNEMONIC_IS(assembly, EXCHANGES))
		return 2;
	if (MNEMONIC_IS(assembly, "ld?(n|x|ax)p|ldpsw|casp*"))
		return 3;
	return MNEMONIC_IS(assembly, RESERVED_STORES) ||
	       !MNEMONIC_IS(assembly, "st*|prf*|rmif|setf*|" COMPARISONS "|" CALLS "|" JUMPS "|"
			    RETURNS);
}

/* Whether the result depends on what its register held */
static bool merges(const struct assembly *assembly)
{
	const char *operands = assembly->operands;
	const char *lane = strchr(operands, '[');

	/* As in "v0.s[1], w2", "{ v0.s }[1], [x1]" and "z0.b, p0/m, z1.b" */
	if ((lane && lane > operands && lane[-1] != ' ' &&
	     (*operands == '{' || lane < strchrnul(operands, ','))) || strstr(operands, "/m"))
		return true;
	return MNEMONIC_IS(assembly, INSERTS "|" ACCUMULATES "|" CIPHERS "|cas*");
}

static void add_operands(struct itrace_description *description, const struct assembly *assembly)
{
	unsigned int results = results_of(assembly), operand = 1, depth = 0;
	bool merging = merges(assembly), in_address = false, updates = false;
	size_t length;

	for (const char *at = assembly->operands; *at; at += length ?: 1) {
		uint8_t number;

		length = strspn(at, "abcdefghijklmnopqrstuvwxyzNZCV0123456789_");
		if (*at == '[' && (at == assembly->operands || at[-1] == ' ')) {
			const char *end = strchrnul(at, ']');

			in_address = true;
			updates = *end && end[1];
		}
		depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
		operand <<= *at == ',' && !depth;
		number = register_number(at, length);
		if (!number)
			continue;
		if (in_address || merging || !(results & operand))
			registers_add(&description->read, number);
		if (in_address ? updates : results & operand)
			registers_add(&description->written, number);
		updates = false;
	}
}

static void add_implied(struct itrace_description *description, const struct assembly *assembly)
{
	if (MNEMONIC_IS(assembly, SELECTIONS "|b?(c).*|?(f)ccm*|@(adc|sbc|ngc)?(s)"))
		registers_add(&description->read, ITRACE_REGISTER_FLAGS);
	if (MNEMONIC_IS(assembly, COMPARISONS "|" SETS_FLAGS))
		registers_add(&description->written, ITRACE_REGISTER_FLAGS);
	if (MNEMONIC_IS(assembly, SIGNS_LINK) ||
	    (MNEMONIC_IS(assembly, RETURNS) && !*assembly->operands))
		registers_add(&description->read, LINK);
	if (MNEMONIC_IS(assembly, CALLS "|" SIGNS_LINK))
		registers_add(&description->written, LINK);
	if (assembly->direct || MNEMONIC_IS(assembly, "adr?(p)|" CALLS))
		registers_add(&description->read, ITRACE_REGISTER_IP);
	if (MNEMONIC_IS(assembly, CALLS "|" JUMPS "|" RETURNS))
		registers_add(&description->written, ITRACE_REGISTER_IP);
}

static enum itrace_category category_of(const struct itrace_insn *insn,
					const struct assembly *assembly)
{
	static const struct category_rule by_name[] = {
		CATEGORY(CALL, CALLS),
		CATEGORY(RETURN, RETURNS),
		CATEGORY(JUMP, JUMPS),
		CATEGORY(ATOMIC, EXCHANGES "|" UPDATES "|" RESERVED_STORES "|ld?(a)x[rp]*|cas*"),
		CATEGORY(ATOMIC, "d[ms]b|isb|clrex"),
		CATEGORY(STRING, "cpy?(f)[pme]*|set?(g)[pme]*"),
		CATEGORY(NOP, "nop|hint|bti|yield|csdb|prf*"),
		CATEGORY(SYSTEM, "[sh]vc|smc|brk|hlt|udf|eret*|mrs|msr|sys*|[di]c|at|tlbi|wf[ei]*"),
		CATEGORY(MOVE, "ld*|st*|?([fsu])mov?([ikzn])|mvni"),
		{ ITRACE_CATEGORY_OTHER, NULL }
	}, scalars[] = {
		CATEGORY(FLOAT, "f*|[su]cvtf"),
		CATEGORY(MULTIPLY, "?([su])m@(ul|add|sub|neg)?([lh])"),
		CATEGORY(DIVIDE, "[su]div"),
		{ ITRACE_CATEGORY_INTEGER, NULL }
	};
	enum itrace_category category = category_by_rules(assembly, by_name);

	if (moves_stack(insn))
		return ITRACE_CATEGORY_STACK;
	if (category != ITRACE_CATEGORY_OTHER)
		return category;
	/* Only the arrangement of a vector has a dot in it, but for a constant such as #0.0. */
	if (assembly->operands[strcspn(assembly->operands, ".#")] == '.')
		return ITRACE_CATEGORY_VECTOR;
	return category_by_rules(assembly, scalars);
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
	description->comment = "//";
	add_operands(description, &assembly);
	add_implied(description, &assembly);
	return true;
}

static size_t insn_length(struct bytes code)
{
	return code.size < 4 ? 0 : 4;
}

#define BTI_C		0xd503245f
#define BR_X17		0xd61f0220
#define STUB_WORDS_MAX	6

/* [bti c;] adrp x16, PAGE; ldr x17, [x16, OFFSET]; add; [autia1716;] br x17 */
static struct plt_stub plt_stub(struct bytes code, uint64_t address, size_t entry_size,
				uint64_t got)
{
	size_t first = word_at(code, 0) == BTI_C, last = first + 2;
	uint32_t adrp = word_at(code, first), load = word_at(code, first + 1);
	int64_t pages = 4 * signed_field(adrp, 5, 19) + (adrp >> 29 & 3);

	while (last < STUB_WORDS_MAX && word_at(code, last) != BR_X17)
		last++;
	if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211 ||
	    last == STUB_WORDS_MAX)
		return (struct plt_stub){ .size = 4 };
	return (struct plt_stub){
		.size = 4 * (last + 1),
		.slot = ((address + 4 * first) / 4096 + pages) * 4096 + 8 * (load >> 10 & 0xfff),
	};
}

const struct arch arch_arm64 = {
	.syscall_abi = { SCMP_ARCH_AARCH64, SCMP_ARCH_ARM },
	.irelative = R_AARCH64_IRELATIVE,
	.lacking = llvm_lacking,
	.disassemble = disassemble,
	.describe = describe,
	.assembly = print,
	.insn_length = insn_length,
	.moves_stack = moves_stack,
	.plt_stub = plt_stub,
};
