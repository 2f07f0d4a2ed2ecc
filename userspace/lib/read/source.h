/* SPDX-License-Identifier: LGPL-2.1 */
/* Objects' files and line tables, each opened when it is first asked about. */
#ifndef LIB_READ_SOURCE_H
#define LIB_READ_SOURCE_H

#include "lib/base/util.h"

struct sources {
	struct itrace_array by_object;	/* of struct source * */
	struct table files;
	struct itrace_table lines;
};

void sources_destroy(struct sources *sources);

#endif
