/* SPDX-License-Identifier: LGPL-2.1 */
/* Tells a kernel's build by its build id and by its symbols. */
#ifndef LIB_SYMBOLS_VMLINUX_H
#define LIB_SYMBOLS_VMLINUX_H

#include "lib/symbols/symtab.h"

/*
 * Finds how far the boot whose functions are @core had moved the kernel @elf. Fails with the
 * cause if it ran another build. @build_id is the boot's, and may be empty.
 */
int vmlinux_match(Elf *elf, const struct symtab *core, struct bytes build_id, uint64_t *slide);

#endif
