// SPDX-License-Identifier: LGPL-2.1
#include "lib/arch/arch.h"

static int undecodable(const struct itrace_insn *insn)
{
	const struct arch *arch = arch_of(insn->machine);

	if (arch && arch->lacking && arch->lacking())
		return fail(ELIBACC, "this architecture's code cannot be decoded without %s",
			    arch->lacking());
	return fail(EILSEQ, "the instruction at %#llx cannot be decoded",
		    (unsigned long long)insn->ip);
}

int itrace_describe(const struct itrace_insn *insn, struct itrace_description *description)
{
	struct itrace_description full = { .size = MIN(description->size, sizeof(full)) };
	const struct arch *arch = arch_of(insn->machine);

	if (!arch || !arch->describe(insn, &full))
		return undecodable(insn);
	memcpy(description, &full, full.size);
	return 0;
}

int itrace_assembly(const struct itrace_insn *insn, const char *label, char *text, size_t size)
{
	const struct arch *arch = arch_of(insn->machine);
	int length = arch ? arch->assembly(insn, label, text, size) : -1;

	if (length < 0)
		return undecodable(insn);
	return (size_t)length < size ? 0 : fail(ENOSPC, "no room for an instruction's text");
}

enum itrace_insn_kind itrace_taken_kind(const struct itrace_insn *insn)
{
	const struct arch *arch = arch_of(insn->machine);

	if (insn->kind == ITRACE_INSN_JUMP_CONDITIONAL && arch && arch->taken_kind)
		return arch->taken_kind(insn);
	return insn->kind;
}

unsigned int itrace_local_entry(uint32_t machine)
{
	const struct arch *arch = arch_of(machine);

	return arch ? arch->local_entry : 0;
}

const char *itrace_category_name(enum itrace_category category)
{
	static const char *const names[] = {
		[ITRACE_CATEGORY_OTHER] = "other",
		[ITRACE_CATEGORY_MOVE] = "move",
		[ITRACE_CATEGORY_STACK] = "stack",
		[ITRACE_CATEGORY_INTEGER] = "integer",
		[ITRACE_CATEGORY_MULTIPLY] = "multiply",
		[ITRACE_CATEGORY_DIVIDE] = "divide",
		[ITRACE_CATEGORY_FLOAT] = "float",
		[ITRACE_CATEGORY_VECTOR] = "vector",
		[ITRACE_CATEGORY_STRING] = "string",
		[ITRACE_CATEGORY_ATOMIC] = "atomic",
		[ITRACE_CATEGORY_JUMP] = "jump",
		[ITRACE_CATEGORY_CALL] = "call",
		[ITRACE_CATEGORY_RETURN] = "return",
		[ITRACE_CATEGORY_SYSTEM] = "system",
		[ITRACE_CATEGORY_NOP] = "nop",
	};

	return (size_t)category < ARRAY_SIZE(names) ? names[category] : NULL;
}
