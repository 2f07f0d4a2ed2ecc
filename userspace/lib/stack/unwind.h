/* SPDX-License-Identifier: LGPL-2.1 */
/* Finds the frames of an x86-64 thread from its registers and the copy of its stack. */
#ifndef LIB_STACK_UNWIND_H
#define LIB_STACK_UNWIND_H

#include "lib/decode/catalog.h"
#include "lib/decode/preview.h"
#include "lib/stack/cfi.h"
#include "lib/symbols/elf_file.h"

#define UNWOUND_MAX	2048

struct stacks;

struct unwound_frame {
	const struct function *function;
	/* Of no length: its open call, or the instruction that it was about to run */
	const struct itrace_insn *site;
	uint64_t site_ip;
	uint64_t return_ip;	/* 0 unless that is a call */
	uint64_t slot;		/* where that address is kept */
	bool by_signal;		/* its caller did not call it, but was interrupted */
};

struct unwinder {
	/* NULL if the object has none here */
	const struct elf_file *(*file_of)(struct itrace_reader *reader,
					  const struct itrace_object *object);
	Dwarf *(*dwarf_of)(struct itrace_reader *reader, const struct itrace_object *object);

	struct itrace_array tables;	/* of Dwarf_CFI *: by object, its .eh_frame */
	struct itrace_table points;	/* what is known of the addresses that were met */
	struct preview preview;
	struct vector frames;		/* of struct unwound_frame, innermost first */
};

/*
 * Fills in the frames of process @pid's thread, which is about to run @block at @ip.
 * They end where the copy or the unwind tables do. Returns 0 or an error.
 */
int unwind(struct stacks *stacks, uint32_t pid, const struct outset *outset,
	   const struct known_block *block, uint64_t ip);
/* Before the files are closed */
void unwinder_destroy(struct unwinder *unwinder);

#endif
