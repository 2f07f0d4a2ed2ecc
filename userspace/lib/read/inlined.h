/* SPDX-License-Identifier: LGPL-2.1 */
/* Where functions were inlined, read from each compilation unit when it is first asked about. */
#ifndef LIB_READ_INLINED_H
#define LIB_READ_INLINED_H

#include "lib/base/util.h"

struct inlining {
	struct itrace_array objects;	/* whether each has a file here */
	struct itrace_table units;
};

void inlining_destroy(struct inlining *inlining);

#endif
