/* SPDX-License-Identifier: LGPL-2.1 */
/* The line tables of code that the linker has dropped. */
#ifndef LIB_SYMBOLS_DROPPED_LINES_H
#define LIB_SYMBOLS_DROPPED_LINES_H

#include "lib/base/util.h"

/*
 * Such a sequence begins near address 0 and may reach over real code, and libdw sorts the rows
 * of all sequences together. This moves it to where no code is, by rewriting .debug_line.
 */
void dropped_lines_move(uint8_t *tables, size_t size,
			bool (*is_code)(const void *context, uint64_t address),
			const void *context);

#endif
