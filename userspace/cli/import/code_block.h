/* SPDX-License-Identifier: GPL-2.0 */
/* Cuts machine code into the stream's blocks, and tells how each is left. */
#ifndef CLI_IMPORT_CODE_BLOCK_H
#define CLI_IMPORT_CODE_BLOCK_H

#include "cli/import/mapped.h"

#define CODE_BLOCK_MAX	(ITRACE_BLOCK_INSNS * ITRACE_INSN_MAX)

enum code_set { CODE_X86_64, CODE_X86_32, CODE_A64 };

struct code_shape {
	uint64_t end;		/* the address after it */
	uint64_t target;	/* of a direct branch */
	uint8_t count;
	uint8_t kind;		/* of the last instruction: enum itrace_insn_kind */
	bool is_far;		/* that one may change privilege, like a system call or iret */
	uint8_t lengths[ITRACE_BLOCK_INSNS];
};

struct code_key {
	uint64_t address;
	const struct mapped *mapping;
	uint32_t set;		/* enum code_set */
	uint32_t pokes;		/* how often the kernel had changed its code */
};

/* A block as one span has it */
struct code_block {
	struct bytes key;
	struct code_key place;
	struct code_shape shape;
	uint64_t view;		/* in which it was last found at its address */
	bool defined;
	uint32_t id;
	uint64_t remembered;	/* its target in the stream */
	uint8_t bytes[];
};

/* The count is 0 if @code begins with no instruction. */
struct code_shape code_shape_of(enum code_set set, uint64_t address, struct bytes code);
/* How many of its instructions come before @address, or -1 if none begins there */
int code_block_index(const struct code_block *block, uint64_t address);
/* The address after its first @count instructions */
uint64_t code_block_address(const struct code_block *block, unsigned int count);

#endif
