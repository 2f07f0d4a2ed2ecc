/* SPDX-License-Identifier: LGPL-2.1 */
/* How a reader was set up, and the window that it is in, for those who are handed one. */
#ifndef LIB_READ_SETTING_H
#define LIB_READ_SETTING_H

#include <itrace/read.h>

/* ITRACE_READ_* */
uint64_t reader_flags(const struct itrace_reader *reader);
/* Whether a selection may leave events out */
bool reader_is_selective(const struct itrace_reader *reader);
/* The number of the current event's window, or 0. It holds even if the opening was left out. */
uint64_t reader_window(const struct itrace_reader *reader);

#endif
