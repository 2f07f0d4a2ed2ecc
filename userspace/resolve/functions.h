/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of an image that a name stands for, with or without a symbol. */
#ifndef RESOLVE_FUNCTIONS_H
#define RESOLVE_FUNCTIONS_H

#include "resolve/symbols.h"

/*
 * Appends struct symbol to @found, with labels given a size. @version may be NULL. One that
 * was asked for as OBJECT+0xOFFSET has an empty name, and the size 0 if that is unknown.
 */
void functions_find(struct vector *found, struct image *image, const struct wanted_name *wanted,
		    const char *version);

#endif
