/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * A ring lists mappings less often than it copies stacks, so the callers of its
 * oldest instructions may lie in files that only later records name.
 */
#ifndef LIB_DECODE_PREVIEW_H
#define LIB_DECODE_PREVIEW_H

#include "lib/base/util.h"

struct decoder;

/* All zeroes is one that has seen nothing. It reads the trace once at most. */
struct preview {
	struct decoder *scout;
	struct table processes;	/* by pid */
	bool ended;
};

/*
 * Sets @map to the file's code that process @pid has at @ip, if the @decoder is in a ring
 * and has yet to come to the process's first list of mappings; else to NULL.
 */
int preview_map_at(struct preview *preview, struct decoder *decoder, uint32_t pid, uint64_t ip,
		   const struct itrace_map **map);
void preview_destroy(struct preview *preview);

#endif
