/* SPDX-License-Identifier: LGPL-2.1 */
/* Instructions as text, from LLVM, for the architectures of 4-byte words. */
#ifndef LIB_ARCH_LLVM_H
#define LIB_ARCH_LLVM_H

#include <endian.h>

#include "lib/arch/arch.h"

struct llvm_target {
	const char *name;	/* as in LLVMInitializeNAMETargetInfo() */
	const char *triple;
	const char *cpu;
	const char *features;
	uint64_t options;	/* for LLVMSetDisasmOptions() */
	void *context;		/* once it is made */
};

#define LLVM_PRINT_HEX	2

struct assembly {
	const char *mnemonic;	/* static */
	char operands[160];	/* separated by ", " */
	bool direct;		/* a branch whose last operand is @target */
	uint64_t target;
};

/* Fills in the text. Fails unless the bytes are exactly one instruction. */
bool llvm_decode(struct llvm_target *target, const struct itrace_insn *insn, struct assembly *out);
/* The library's name if it cannot be loaded, else NULL */
const char *llvm_lacking(void);
/* A lasting copy of @mnemonic, or NULL if out of memory */
const char *llvm_keep(const char *mnemonic);
/* As snprintf(). A direct branch goes to @label, or with NULL to its address. */
int llvm_print(const struct assembly *assembly, const char *label, char *text, size_t size);

/* @patterns are globs, separated by "|". */
#define MNEMONIC_IS(assembly, patterns) mnemonic_matches(assembly, "@(" patterns ")")
bool mnemonic_matches(const struct assembly *assembly, const char *pattern);

/* Those of a list that ends with a NULL pattern are tried in order. */
struct category_rule {
	enum itrace_category category;
	const char *pattern;
};

#define CATEGORY(name, patterns) { ITRACE_CATEGORY_##name, "@(" patterns ")" }
enum itrace_category category_by_rules(const struct assembly *assembly,
				       const struct category_rule *rules);

/* Past the end it is 0, which is no instruction. */
static inline uint32_t word_at(struct bytes code, size_t index)
{
	uint32_t word = 0;

	if (index < code.size / sizeof(word))
		memcpy(&word, code.data + index * sizeof(word), sizeof(word));
	return le32toh(word);
}

static inline uint32_t insn_word(const struct itrace_insn *insn)
{
	return word_at((struct bytes){ insn->bytes, insn->length }, 0);
}

static inline int64_t signed_field(uint32_t word, unsigned int lowest, unsigned int width)
{
	return (int32_t)(word << (32 - lowest - width)) >> (32 - width);
}

#endif
