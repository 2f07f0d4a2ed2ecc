/* SPDX-License-Identifier: LGPL-2.1 */
/* What the writer does for a trace that was not recorded here and now. */
#ifndef LIB_RECORD_WRITER_H
#define LIB_RECORD_WRITER_H

#include "lib/file/section.h"

/* Its pids and paths are not to be looked up, as the caller embeds all symbols. */
void writer_seek_no_symbols(struct itrace_writer *writer);
/* @symbols are the bytes of a SYMBOLS or KERNEL section. */
int writer_add_symbols(struct itrace_writer *writer, enum section_type type,
		       const struct vector *symbols);

#endif
