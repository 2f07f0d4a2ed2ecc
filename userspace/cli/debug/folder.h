/* SPDX-License-Identifier: GPL-2.0 */
/* A private folder for what is made for gdb. It goes when the process exits. */
#ifndef CLI_DEBUG_FOLDER_H
#define CLI_DEBUG_FOLDER_H

#include <stddef.h>

/* Makes it at the first call. Its path has no character that means anything to gdb or a shell. */
const char *folder_path(void);
/* These take a name within it, make the folders on the way, and return a path to be freed. */
char *folder_write(const char *name, const void *contents, size_t size);
char *folder_link(const char *name, const char *target);

#endif
