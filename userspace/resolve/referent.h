/* SPDX-License-Identifier: GPL-2.0 */
/* Which symbol a marker's argument means. Its note has only the name, which statics share. */
#ifndef RESOLVE_REFERENT_H
#define RESOLVE_REFERENT_H

#include "resolve/symbols.h"

/* For x86 code at @site. Sets @value to the symbol's, and returns NULL; or else says why not. */
const char *find_referent(struct image *image, uint64_t site, const char *name, bool thread_local,
			  uint64_t *value);

#endif
