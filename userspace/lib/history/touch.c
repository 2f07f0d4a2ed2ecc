// SPDX-License-Identifier: LGPL-2.1
/* What instructions store where the trace does not spell it out. */
#include <elf.h>

#include "lib/history/touch.h"

enum { X86_MOVS = 0xa4, X86_STOS = 0xaa, X86_WIDE = 1, X86_OPERAND_SIZE = 0x66, X86_REX_W = 8 };
#define X86_DIRECTION	(1 << 10)

/* The opcode of a string instruction, which is its last byte, and its element's size; or 0 */
static unsigned int string_opcode(const struct itrace_insn *insn, unsigned int *size)
{
	static const uint8_t prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0xf2, 0xf3 };
	unsigned int count = insn->length - 1, rex = 0;

	if (insn->machine != EM_X86_64 || !insn->length)
		return 0;
	if (count && !(insn->flags & ITRACE_BLOCK_32BIT) && insn->bytes[count - 1] >> 4 == 4)
		rex = insn->bytes[--count];
	for (unsigned int i = 0; i < count; i++) {
		if (!memchr(prefixes, insn->bytes[i], sizeof(prefixes)))
			return 0;
	}
	*size = rex & X86_REX_W ? 8 : memchr(insn->bytes, X86_OPERAND_SIZE, count) ? 2 : 4;
	if (!(insn->bytes[insn->length - 1] & X86_WIDE))
		*size = 1;
	return insn->bytes[insn->length - 1] & ~X86_WIDE;
}

struct touch repeated_store(const struct itrace_insn *insn, const struct itrace_access *accesses,
			    const struct itrace_access *store)
{
	struct touch touch = make_touch(ITRACE_FIND_STORE, store->address, store->size,
					CONTENT_UNKNOWN, -1);
	unsigned int size, opcode = string_opcode(insn, &size);

	if (opcode == X86_STOS) {
		touch.content = CONTENT_FILL;
		touch.value = size;
	} else if (opcode == X86_MOVS && store == accesses + 1 && !accesses->store &&
		   accesses->size == store->size && accesses->size <= ~accesses->address) {
		touch.content = ranges_overlap(accesses->address, store->size, store->address,
					       store->size) ? CONTENT_OVERLAPPING : CONTENT_COPY;
		touch.value = accesses->address;
	}
	return touch;
}

static bool is_known(const struct itrace_regs *regs, unsigned int number)
{
	return regs && regs->known >> number & 1;
}

void settle_repeat(struct touch *touch, const struct itrace_regs *regs)
{
	enum content content = touch->content;
	uint64_t pattern = 0;

	touch->content = CONTENT_UNKNOWN;
	if (content == CONTENT_FILL && is_known(regs, ITRACE_X86_RAX)) {
		for (unsigned int i = 0; i < sizeof(pattern); i++)
			pattern |= (regs->values[ITRACE_X86_RAX] >> 8 * (i % touch->value) & 0xff) <<
				   8 * ((touch->address + i) % sizeof(pattern));
		touch->content = CONTENT_PATTERN;
		touch->value = pattern;
	} else if (content == CONTENT_OVERLAPPING && is_known(regs, ITRACE_X86_FLAGS) &&
		   !(regs->flags_unknown & X86_DIRECTION)) {
		/* The other way, it reads what it has written. */
		if (!(regs->values[ITRACE_X86_FLAGS] & X86_DIRECTION) == (touch->address < touch->value))
			touch->content = CONTENT_COPY;
	}
}

bool may_store_unlisted(const struct itrace_insn *insn)
{
	static const char *const loaders[] = { "xrstor", "gather", "tileload", "ldtilecfg" };
	struct itrace_description what = { .size = sizeof(what) };

	/* What a system call writes to the process has records of its own. */
	if (insn->flags & ITRACE_BLOCK_KERNEL)
		return false;
	if (insn->machine != EM_X86_64 || itrace_describe(insn, &what))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(loaders); i++) {
		if (strstr(what.mnemonic, loaders[i]))
			return false;
	}
	return true;
}
