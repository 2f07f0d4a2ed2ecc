/* SPDX-License-Identifier: LGPL-2.1 */
/* The files that hold what was stripped from an object, found where gdb finds them. */
#ifndef LIB_SYMBOLS_DEBUG_FILE_H
#define LIB_SYMBOLS_DEBUG_FILE_H

#include "lib/symbols/finder.h"

const char *debug_directory(void);

/* The separate debug file of the object at @path. @elf is the object, or NULL if it is gone. */
bool debug_file_open(struct finder *finder, struct elf_file *debug, Elf *elf, const char *path,
		     struct bytes build_id);
/* The symbols that the object holds in compressed form: MiniDebugInfo */
bool debug_file_open_mini(struct finder *finder, struct elf_file *mini, Elf *elf, const char *path);
/*
 * The file to which dwz has moved what @debug shares with others. Returns whether it has
 * opened one, and warns if there should be one.
 */
bool debug_file_open_shared(struct finder *finder, struct elf_file *shared,
			    const struct elf_file *debug);

#endif
