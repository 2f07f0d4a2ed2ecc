/* SPDX-License-Identifier: LGPL-2.1 */
/* What the files that make ops share. They go by Zydis, and so by nothing of the module's. */
#ifndef LIB_REPLAY_TRANSLATE_H
#define LIB_REPLAY_TRANSLATE_H

#include "lib/arch/x86.h"
#include "lib/replay/op.h"

/* Each returns false if the instruction is not one of its own. The op has its memory operand. */
bool translate_integer(struct op *op, const struct decoded *decoded);
bool translate_control(struct op *op, const struct decoded *decoded, uint64_t next_ip);
bool translate_vector(struct op *op, const struct decoded *decoded);

/* SLOT_ZERO for any but a general register */
unsigned int slot_of_register(ZydisRegister reg);
/* Its number, or -1 for any but a vector register */
int vector_of(const ZydisDecodedOperand *operand);
/* Returns the slot, and notes what the op needs for it. @shift may be NULL. */
unsigned int take_source(struct op *op, const ZydisDecodedOperand *operand, uint8_t *shift);
/* These two go by the op's width. */
void note_write(struct op *op, unsigned int slot);
void set_destination(struct op *op, unsigned int slot, unsigned int shift);
void take_destination(struct op *op, const ZydisDecodedOperand *operand);

#endif
