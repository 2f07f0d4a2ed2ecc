/* SPDX-License-Identifier: LGPL-2.1 */
/* Applies x86-64 call frame information to a thread's registers and the copy of its stack. */
#ifndef LIB_STACK_CFI_H
#define LIB_STACK_CFI_H

#include <elfutils/libdw.h>

#include "lib/decode/outset.h"

/* By DWARF's numbers */
enum { CFI_RBP = 6, CFI_RSP, CFI_RIP = 16, CFI_REGISTERS };

struct cfi_state {
	uint32_t known;		/* a bit for each */
	uint64_t values[CFI_REGISTERS];
};

/* Makes @state the caller's. False if that has no known rip and rsp, as the outermost has not. */
bool cfi_step(Dwarf_Frame *rules, const struct outset *outset, struct cfi_state *state);
/* Where the FDE that covers the linked @address begins, by the file's index of them; or 0 */
uint64_t cfi_function_start(Elf *elf, uint64_t address);

#endif
