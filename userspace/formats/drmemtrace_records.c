// SPDX-License-Identifier: GPL-2.0
/* One instruction and its accesses, cut up as DynamoRIO's own tracer would. */
#include <elf.h>

#include "formats/drmemtrace_records.h"

#define X86_DIRECTION_FLAG	0x400
#define X86_REX_W		0x08
/* Keeps the same code of different threads in different slots */
#define FILE_STRIDE		40503

enum trait {
	TRAIT_NONE,
	TRAIT_STRING,
	TRAIT_SETS_DIRECTION,
	TRAIT_CLEARS_DIRECTION,
	TRAIT_POPS_FLAGS,
	TRAIT_SYSENTER,		/* a system call that returns to another place */
	TRAIT_HINT,		/* prefetches or flushes an address that no trace holds */
	TRAIT_MASKED,		/* it has accesses only for the elements that are selected */
	TRAIT_MAY_FAIL,		/* a conditional store */
};

static bool is_x86_prefix(const struct itrace_insn *insn, uint8_t byte)
{
	return (byte && strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", byte)) ||
	       ((byte & 0xf0) == 0x40 && !(insn->flags & ITRACE_BLOCK_32BIT));
}

static enum trait x86_two_byte_trait(const struct itrace_insn *insn, uint8_t opcode, uint8_t modrm,
				     bool has_66)
{
	unsigned int extension = modrm >> 3 & 7;
	bool has_memory = modrm < 0xc0;

	switch (opcode) {
	case 0x05:
		return insn->flags & ITRACE_BLOCK_32BIT ? TRAIT_SYSENTER : TRAIT_NONE;
	case 0x34:
		return TRAIT_SYSENTER;
	case 0x0d:
	case 0x18:
	case 0x1c:
		return has_memory ? TRAIT_HINT : TRAIT_NONE;
	case 0xae:
		return has_memory && (extension == 7 || (extension == 6 && has_66)) ?
		       TRAIT_HINT : TRAIT_NONE;
	case 0xf7:
		return TRAIT_MASKED;
	default:
		return TRAIT_NONE;
	}
}

static enum trait x86_trait(const struct itrace_insn *insn, uint8_t *element_size)
{
	uint8_t code[2 * sizeof(insn->bytes)] = {};
	bool has_66 = false, is_wide = false;
	const uint8_t *at = code;

	memcpy(code, insn->bytes, insn->length);
	for (; is_x86_prefix(insn, *at); at++) {
		has_66 |= *at == 0x66;
		is_wide = (*at & 0xf0) == 0x40 && *at & X86_REX_W;
	}
	switch (*at) {
	case 0x0f:
		return x86_two_byte_trait(insn, at[1], at[2], has_66);
	case 0x62:
		/* EVEX, with a mask register and an operand in memory */
		return at[3] & 7 && at[5] < 0xc0 ? TRAIT_MASKED : TRAIT_NONE;
	case 0xc4:
		/* AVX2's gathers */
		return (at[1] & 0x1f) == 2 && (at[3] & 0xfc) == 0x90 ? TRAIT_MASKED : TRAIT_NONE;
	case 0x9d:
		return TRAIT_POPS_FLAGS;
	case 0xa4 ... 0xa7:
	case 0xaa ... 0xaf:
		*element_size = !(*at & 1) ? 1 : is_wide ? 8 : has_66 ? 2 : 4;
		return TRAIT_STRING;
	case 0xfc:
		return TRAIT_CLEARS_DIRECTION;
	case 0xfd:
		return TRAIT_SETS_DIRECTION;
	default:
		return TRAIT_NONE;
	}
}

static enum trait arm64_trait(const struct itrace_insn *insn)
{
	static const struct {
		uint32_t mask;
		uint32_t bits;
		enum trait trait;
	} forms[] = {
		{ 0xffc00000, 0xf9800000, TRAIT_HINT },		/* prfm with an offset */
		{ 0xffe00c00, 0xf8a00800, TRAIT_HINT },		/* with a register */
		{ 0xff000000, 0xd8000000, TRAIT_HINT },		/* with a label */
		{ 0xffe00c00, 0xf8800000, TRAIT_HINT },		/* prfum */
		{ 0xfff8f000, 0xd5087000, TRAIT_HINT },		/* dc, ic */
		{ 0x3fc00000, 0x08000000, TRAIT_MAY_FAIL },	/* stxr, stxp, casp */
		{ 0xbfe00000, 0x08600000, TRAIT_MAY_FAIL },	/* caspa */
		{ 0x3fa00000, 0x08a00000, TRAIT_MAY_FAIL },	/* cas */
	};
	uint32_t word;

	memcpy(&word, insn->bytes, sizeof(word));
	for (size_t i = 0; i < sizeof(forms) / sizeof(*forms); i++)
		if ((le32toh(word) & forms[i].mask) == forms[i].bits)
			return forms[i].trait;
	return TRAIT_NONE;
}

/* The 64-bit tools decode neither 32-bit code nor POWER's, but simulate it all the same. */
static void put_encoding(struct dr_file *file, const struct itrace_insn *insn)
{
	if (insn->machine == EM_X86_64)
		file->type |= insn->flags & ITRACE_BLOCK_32BIT ? DR_IS_X86_32 : DR_IS_X86_64;
	else if (insn->machine == EM_AARCH64)
		file->type |= DR_IS_ARM64;
	if (file->type & DR_IS_X86_32 || !(file->type & (DR_IS_X86_64 | DR_IS_ARM64))) {
		file->type &= ~DR_HAS_ENCODINGS;
		return;
	}
	for (size_t at = 0; at < insn->length; at += sizeof(uint64_t)) {
		size_t size = insn->length - at;
		uint64_t bytes = 0;

		if (size > sizeof(bytes))
			size = sizeof(bytes);
		memcpy(&bytes, insn->bytes + at, size);
		dr_put(file, DR_ENCODING, size, le64toh(bytes));
	}
}

/* A file must have the encoding before the first fetch and after a change, and may at any other. */
static const struct dr_encoding *encode(struct dr_file *file, struct dr_encodings *encodings,
					const struct itrace_insn *insn)
{
	struct dr_encoding *known =
		&encodings->slots[(insn->ip + file->number * FILE_STRIDE) % DR_ENCODINGS];

	if (known->ip == insn->ip && known->file == file->number &&
	    known->length == insn->length && !memcmp(known->bytes, insn->bytes, insn->length))
		return known;
	*known = (struct dr_encoding){ .ip = insn->ip, .file = file->number, .length = insn->length };
	memcpy(known->bytes, insn->bytes, insn->length);
	if (insn->machine == EM_X86_64)
		known->trait = x86_trait(insn, &known->element_size);
	else if (insn->machine == EM_AARCH64)
		known->trait = arm64_trait(insn);
	put_encoding(file, insn);
	return known;
}

static enum dr_type type_of(const struct itrace_insn *insn, bool taken)
{
	switch (taken ? itrace_taken_kind(insn) : insn->kind) {
	case ITRACE_INSN_JUMP:
		return DR_JUMP;
	case ITRACE_INSN_JUMP_CONDITIONAL:
		return taken ? DR_JUMP_TAKEN : DR_JUMP_UNTAKEN;
	case ITRACE_INSN_JUMP_INDIRECT:
		return DR_JUMP_INDIRECT;
	case ITRACE_INSN_CALL:
		return DR_CALL;
	case ITRACE_INSN_CALL_INDIRECT:
		return DR_CALL_INDIRECT;
	case ITRACE_INSN_RETURN:
		return DR_RETURN;
	default:
		return DR_INSN;
	}
}

static void put_access(struct dr_file *file, bool store, uint64_t address, uint64_t size)
{
	while (size && !file->set->error) {
		uint16_t piece = size < UINT16_MAX ? size : UINT16_MAX;

		dr_put(file, store ? DR_WRITE : DR_READ, piece, address);
		address += piece;
		size -= piece;
	}
}

/* The trace has each operand's whole range; DynamoRIO has each iteration, and fetches the first. */
static void put_iterations(struct dr_file *file, const struct itrace_event *event, uint64_t step,
			   bool descending)
{
	const struct itrace_access *accesses = event->insn.accesses;
	uint64_t count = accesses[0].size / step;

	for (uint64_t i = 0; i < count && !file->set->error; i++) {
		uint64_t offset = step * (descending ? count - 1 - i : i);

		if (i)
			dr_put(file, DR_INSN_NO_FETCH, event->insn.code->length, event->insn.code->ip);
		for (size_t j = 0; j < event->insn.access_count; j++)
			put_access(file, accesses[j].store, accesses[j].address + offset, step);
	}
}

static void put_accesses(struct dr_file *file, const struct itrace_event *event)
{
	const struct itrace_access *access = event->insn.accesses;

	for (size_t left = event->insn.access_count; left; left--, access++) {
		uint64_t address = access->address, size = access->size;

		/* To DynamoRIO a pair of registers is one operand. */
		while (event->machine == EM_AARCH64 && left > 1 && access[1].store == access->store &&
		       access[1].address == address + size) {
			size += (++access)->size;
			left--;
		}
		put_access(file, access->store, address, size);
	}
}

/* Whether DynamoRIO would find fewer or more accesses than the instruction has operands */
static bool is_irregular(const struct itrace_event *event, enum trait trait)
{
	size_t count = event->insn.access_count;

	return event->insn.accesses_unknown || (trait == TRAIT_HINT && !count) ||
	       (trait == TRAIT_MASKED && count != 1) ||
	       (trait == TRAIT_MAY_FAIL && !(count && event->insn.accesses[count - 1].store));
}

enum dr_type dr_put_insn(struct dr_file *file, struct dr_encodings *encodings,
			 const struct itrace_event *event, bool *descending)
{
	const struct itrace_insn *insn = event->insn.code;
	const struct dr_encoding *known = encode(file, encodings, insn);
	enum dr_type type = known->trait == TRAIT_SYSENTER ? DR_SYSENTER :
							     type_of(insn, event->insn.taken);

	if (type == DR_JUMP_INDIRECT || type == DR_CALL_INDIRECT || type == DR_RETURN)
		dr_mark(file, DR_BRANCH_TARGET, event->insn.target);
	dr_put(file, type, insn->length, insn->ip);
	if (known->trait == TRAIT_STRING && event->insn.access_count)
		put_iterations(file, event, known->element_size, *descending);
	else
		put_accesses(file, event);

	if (is_irregular(event, known->trait))
		file->type |= DR_LACKS_SOME_DATA;
	if (known->trait == TRAIT_SETS_DIRECTION || known->trait == TRAIT_CLEARS_DIRECTION)
		*descending = known->trait == TRAIT_SETS_DIRECTION;
	else if (known->trait == TRAIT_POPS_FLAGS && event->insn.access_count)
		*descending = event->insn.accesses[0].value & X86_DIRECTION_FLAG;
	return type;
}
