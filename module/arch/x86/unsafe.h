/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ITRACE_X86_UNSAFE_H
#define ITRACE_X86_UNSAFE_H

#include "block/executed.h"
#include "decode/decode.h"

/* Whether stepping must stop before this kernel instruction. */
bool x86_unsafe_to_step(const struct itrace_executed *insn, const struct x86_insn *decoded);

#endif /* ITRACE_X86_UNSAFE_H */
