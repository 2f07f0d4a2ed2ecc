/* SPDX-License-Identifier: GPL-2.0 */
/* Zydis as the judge of the decoder. */
#ifndef ZYDIS_JUDGE_H
#define ZYDIS_JUDGE_H

#include <Zydis/Zydis.h>

#include "test.h"

/* Decodes as the vendor in boot_cpu_data does. */
bool zydis_decode(const u8 *code, unsigned int size, bool long_mode, ZydisDecodedInstruction *insn,
		  ZydisDecodedOperand *operands);

/* Fails the test at any difference. Returns the length, or 0 if Zydis sees no instruction. */
unsigned int check_decoding(const u8 *code, unsigned int size, bool long_mode);

#endif /* ZYDIS_JUDGE_H */
