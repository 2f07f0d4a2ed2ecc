/* SPDX-License-Identifier: GPL-2.0 */
/* Replays one instruction with random operands, and holds that against the processor. */
#ifndef TRIAL_H
#define TRIAL_H

#include "lib/arch/x86.h"

struct tally {
	unsigned long failures;
	unsigned long completed[ZYDIS_MNEMONIC_MAX_VALUE + 1];
	/* Of those, how often all that it wrote was known afterwards, but for undefined flags */
	unsigned long exact[ZYDIS_MNEMONIC_MAX_VALUE + 1];
};

uint64_t random_bits(void);
/* Often at or beside a boundary of some operand size */
uint64_t random_operand(void);

void trials_start(uint64_t seed);
/* Does nothing unless @code begins with an instruction that is safe to run. */
void try_encoding(const uint8_t code[ITRACE_INSN_MAX], struct tally *tally);

#endif
