/* SPDX-License-Identifier: LGPL-2.1 */
/* An object's DWARF, however it is compressed and over whichever files it is spread. */
#ifndef LIB_SYMBOLS_DEBUG_INFO_H
#define LIB_SYMBOLS_DEBUG_INFO_H

#include <elfutils/libdw.h>

#include "lib/symbols/finder.h"

struct debug_info;

/*
 * From @file, which is the object at @object_path or its debug file, and need not stay open.
 * Returns NULL if it has none, or after a warning. @finder and @object_path must last.
 */
struct debug_info *debug_info_open(struct finder *finder, const struct elf_file *file,
				   const char *object_path);
void debug_info_close(struct debug_info *info);

Dwarf *debug_info_dwarf(const struct debug_info *info);
/* Steps @next, at first NULL, on to the next unit. Returns false after the last. */
bool debug_info_next_unit(const struct debug_info *info, Dwarf_CU **next, Dwarf_Die *unit);
/* Comes before asking libdw for the split unit of @unit, which it cannot always find. */
void debug_info_join(struct debug_info *info, Dwarf_Die *unit);
/* False for the addresses that linkers give to code that they have dropped */
bool debug_info_is_code(const struct debug_info *info, uint64_t address);
/* Warns that its @part is damaged. */
void debug_info_damaged(const struct debug_info *info, const char *part);

#endif
