/* SPDX-License-Identifier: LGPL-2.1 */
/* Keeps the names of generated code in step with the trace. Each may empty the code cache. */
#ifndef LIB_DECODE_GENERATED_H
#define LIB_DECODE_GENERATED_H

#include "lib/decode/decoder.h"

/* The event's time has changed. */
void generated_advance(struct decoder *decoder);
/* The chunk's process begins as a copy of @parent, or with 0 has exec'd. */
void generated_inherit(struct decoder *decoder, uint32_t parent);
/* @block has just been defined. */
void generated_observe(struct decoder *decoder, const struct block *block);

#endif
