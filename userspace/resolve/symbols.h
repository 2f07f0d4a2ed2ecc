/* SPDX-License-Identifier: GPL-2.0 */
/* An image's symbols, in order of address. */
#ifndef RESOLVE_SYMBOLS_H
#define RESOLVE_SYMBOLS_H

#include "lib/symbols/name.h"
#include "resolve/image.h"

/* Of struct symbol. The names are without versions. */
const struct vector *image_symbols(struct image *image);
bool image_has_version(struct image *image, const char *version);

/* The last symbol of code at or before @address, or NULL */
const struct symbol *function_before(struct image *image, uint64_t address);
/* Where a function ends. A label without a size reaches the next symbol. */
uint64_t symbol_end(struct image *image, const struct symbol *symbol);

#endif
