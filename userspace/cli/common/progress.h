/* SPDX-License-Identifier: GPL-2.0 */
/* How far a long read has come, on standard error if that is a terminal. */
#ifndef CLI_COMMON_PROGRESS_H
#define CLI_COMMON_PROGRESS_H

#include <stdint.h>

/* For struct itrace_options */
void progress_show(void *context, uint64_t done, uint64_t total);
/* Before printing while a read goes on. It shows again only if the output goes to a file. */
void progress_give_way(void);

#endif
