/* SPDX-License-Identifier: GPL-2.0 */
/* Zydis as the judge of the decoder. */
#ifndef ZYDIS_JUDGE_H
#define ZYDIS_JUDGE_H

#include <Zydis/Zydis.h>

#include "test.h"

/* In long mode. ZYDIS_MNEMONIC_INVALID, which is 0, if there is no instruction. */
ZydisMnemonic zydis_mnemonic(const u8 *code, unsigned int size);
bool zydis_is_privileged(const u8 *code, unsigned int size);

/* Fails the test at any difference. Returns the length, or 0 if Zydis sees no instruction. */
unsigned int check_decoding(const u8 *code, unsigned int size, bool long_mode);

/* How many instructions with a result that has seen. */
extern unsigned long results_checked;
/* How many instructions of each enum x86_lanes_kind that has seen. */
extern unsigned long lane_forms_checked[X86_LANES_INDEXED + 1];

#endif /* ZYDIS_JUDGE_H */
