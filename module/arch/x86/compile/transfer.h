/* SPDX-License-Identifier: GPL-2.0 */
/* Sends a thread into an area, and puts it back from anywhere there. Freestanding. */
#ifndef ITRACE_X86_COMPILE_TRANSFER_H
#define ITRACE_X86_COMPILE_TRANSFER_H

#include "arch/x86/decode/decode.h"
#include "compiled/area.h"

/* How to read what a copy had yet to log when it was stopped. */
struct x86_thread_reader {
	size_t (*peek)(u64 addr, void *to, size_t size);
	void (*read_vector)(unsigned int number, void *to, unsigned int size);
};

/* What else x86_put_back() found. */
struct x86_unfinished {
	bool modifies;		/* the next instruction loads from where it is to store */
	bool begun;		/* it may be part done, and began with these */
	u64 cx, si, di;		/* or for a gather or scatter, with its mask as @cx */
	u64 ax, flags;
};

/* The last instruction that the x87 ran, as it remembers that. */
struct x86_x87_pointers {
	u64 ip, data;
	u16 opcode;
};

/*
 * @regs, with the bases of FS and GS, are at @block. It runs until @room bytes of
 * log are used, or with ITRACE_COPY_BOUNDED until the stack pointer is out of bounds.
 */
void x86_divert(struct itrace_area *area, const struct itrace_block *block, struct x86_regs *regs,
		u32 room, u64 floor, u64 ceiling);

/* @regs are in the area: at an int3, not after it. They become the program's. */
void x86_put_back(struct itrace_area *area, struct x86_regs *regs,
		  const struct x86_thread_reader *reader, struct itrace_stop *stop,
		  struct x86_unfinished *unfinished);

/* After x86_put_back(). Returns whether it has changed anything. */
bool x86_mend_x87(struct itrace_area *area, struct x86_x87_pointers *pointers);

#endif /* ITRACE_X86_COMPILE_TRANSFER_H */
