/* SPDX-License-Identifier: GPL-2.0 */
/* "itrace dump" is a conversion too. */
#ifndef CLI_COMMON_CONVERT_H
#define CLI_COMMON_CONVERT_H

#include <itrace/plugin.h>

/* Converts the files that follow the options. @path is NULL for standard output. */
int convert(int argc, char **argv, const struct itrace_format *format, const char *path,
	    const char *const *options, size_t option_count);

#endif
