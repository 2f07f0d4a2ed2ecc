/* SPDX-License-Identifier: LGPL-2.1 */
/* Naming one trace's code with the symbols that another has recorded. */
#ifndef LIB_READ_BORROW_H
#define LIB_READ_BORROW_H

#include <itrace/read.h>

/*
 * They serve only for the very same files, where @reader has none of its own.
 * Only before the first event. @lender must stay open as long as @reader.
 */
int reader_borrow_symbols(struct itrace_reader *reader, const struct itrace_reader *lender);

#endif
