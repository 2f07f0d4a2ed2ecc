/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's own account of its symbols and memory, which owes nothing to the module. */
#ifndef KERNEL_MEMORY_H
#define KERNEL_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct range {
	uint64_t start, end;
};

static inline bool within(struct range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

/* Reading /proc/kallsyms is slow, so a program whose tests need it does so before they fork. */
void load_symbols(void);

bool has_symbol(const char *name);
/* From a symbol of the core kernel to the next. */
struct range symbol_range(const char *name);
/* Such as "vfs_read+0x1c", for messages. */
char *symbol_at(uint64_t address);
/* A loaded module's code, or an empty range. */
struct range module_range(const char *name);

bool has_kcore(void);
/* From /proc/kcore. */
void read_kernel(uint64_t address, void *to, size_t size);

#endif
