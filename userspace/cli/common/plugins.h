/* SPDX-License-Identifier: GPL-2.0 */
/* Finds formats: built in, in the plug-in folders, or by path. */
#ifndef CLI_COMMON_PLUGINS_H
#define CLI_COMMON_PLUGINS_H

#include <itrace/plugin.h>

/* Dies if there is none. */
const struct itrace_format *find_format(const char *name);
/* A line for each, on standard output */
void list_formats(void);
void describe_format(const struct itrace_format *format);

#endif
