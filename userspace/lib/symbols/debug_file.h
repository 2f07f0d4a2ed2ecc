/* SPDX-License-Identifier: LGPL-2.1 */
#ifndef LIB_SYMBOLS_DEBUG_FILE_H
#define LIB_SYMBOLS_DEBUG_FILE_H

#include "lib/symbols/elf_file.h"

/*
 * Opens the separate debug file of the object at @path under @root, looking where gdb
 * does. @elf is the object, or NULL if it is gone. Returns a path to free, or NULL.
 */
char *debug_file_open(struct elf_file *debug, int root, Elf *elf, const char *path,
		      struct bytes build_id);

#endif
