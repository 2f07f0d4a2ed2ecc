/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads the current task's vector registers, from the processor or from where the
 * kernel has saved them, and changes neither. Interrupts are off. A register that
 * the machine lacks reads as zeros.
 */
#ifndef ITRACE_X86_VECTOR_STATE_H
#define ITRACE_X86_VECTOR_STATE_H

#include <linux/types.h>

#define X86_VECTOR_MAX	64	/* bytes */

/* At the module's loading. */
void x86_vector_state_init(void);

/* Of the area that xsave writes @features to, or 0 if that is unknown. */
size_t x86_xsave_size(u64 features, bool compacted);

/* The first @size bytes of zmm0 to zmm31. */
void x86_read_vector(unsigned int number, void *to, unsigned int size);
u64 x86_read_opmask(unsigned int number);
u64 x86_read_mmx(unsigned int number);

struct fxregs_state;

/* The exception: shows @edit an image of the x87's state, which is changed if that returns true. */
void x86_edit_x87(bool (*edit)(struct fxregs_state *image, void *data), void *data);

#endif /* ITRACE_X86_VECTOR_STATE_H */
