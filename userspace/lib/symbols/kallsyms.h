/* SPDX-License-Identifier: LGPL-2.1 */
/* Turns the kernel's list of symbols into the contents of a KERNEL section. */
#ifndef LIB_SYMBOLS_KALLSYMS_H
#define LIB_SYMBOLS_KALLSYMS_H

#include "lib/base/util.h"

/* The object of all kernel code that no module or BPF program owns */
#define KERNEL_OBJECT	"[kernel]"
/* The owner of the core kernel's variables in a KERNEL section */
#define KERNEL_DATA	"[kernel data]"
/* The start of the name of an owner without symbols. The kernel's build id follows. */
#define KERNEL_BUILD_ID	"[build id]"

/* Both append to the bytes @out. */
int kallsyms_encode_file(struct vector *out, const char *path);
int kallsyms_encode_live(struct vector *out, bool with_core);

/* Cheap, and changes when a module or a BPF program is loaded. Never 0. */
uint64_t kallsyms_fingerprint(void);

#endif
