/* SPDX-License-Identifier: GPL-2.0 */
/* What finding places needs to know of an architecture's code. */
#ifndef RESOLVE_ISA_H
#define RESOLVE_ISA_H

#include "resolve/flow.h"
#include "resolve/frames.h"

/* Entry N sends its jump to @base + (entry << @shift). */
struct jump_table {
	uint64_t address;
	uint64_t base;
	uint64_t count;		/* 0 if unknown */
	uint8_t entry_size;
	uint8_t shift;
	bool is_signed;
	struct node *jump;
};

struct isa {
	struct bytes marker_nop;
	struct bytes tag_nop;	/* of <itrace/app.h> */
	unsigned int stack_pointer;	/* as DWARF numbers it */
	/* Whether some compilers describe no frame in epilogues. See node.moves_stack. */
	bool bare_epilogues;
	/* Fills in @node from the @size bytes at its code. Fails if they are no instruction. */
	bool (*decode)(const struct flow *flow, struct node *node, size_t size);
	/* Reads the code before @table->jump. Returns whether that goes through a table. */
	bool (*find_table)(const struct flow *flow, struct jump_table *table);
	/* As the events file takes it, without the offset, or NULL */
	char *(*frame_operand)(const struct frame_address *frame);
};

extern const struct isa isa_x86_64, isa_i386, isa_arm64, isa_ppc64;

/* NULL if it is none of those */
static inline const struct isa *isa_of(const struct image *image)
{
	if (image->header.e_ident[EI_DATA] != ELFDATA2LSB)
		return NULL;
	switch (image->header.e_machine) {
	case EM_X86_64:
		return &isa_x86_64;
	case EM_386:
		return &isa_i386;
	case EM_AARCH64:
		return &isa_arm64;
	case EM_PPC64:
		return &isa_ppc64;
	default:
		return NULL;
	}
}

#define CODE(text)	{ (const uint8_t *)(text), sizeof(text) - 1 }

/* Where entry @index leads, or NULL if that is no instruction of the function */
struct node *table_target(const struct flow *flow, const struct jump_table *table, uint64_t index);

#endif
