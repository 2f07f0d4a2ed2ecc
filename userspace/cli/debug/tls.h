/* SPDX-License-Identifier: GPL-2.0 */
/* Where a thread has a library's thread-local variables. */
#ifndef CLI_DEBUG_TLS_H
#define CLI_DEBUG_TLS_H

#include "cli/debug/libraries.h"

/* @pointer is the thread's fs_base. Fails with -ENODATA if the trace does not tell. */
int tls_find_block(const struct debuggee *debuggee, uint64_t position, const struct library *library,
		   uint64_t pointer, uint64_t *block);

#endif
