/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files that gdb reads through vFile, as it does unless its sysroot is set: only those that
 * it was told of, and the process's maps as they were.
 */
#ifndef CLI_DEBUG_HOST_IO_H
#define CLI_DEBUG_HOST_IO_H

#include "cli/debug/server.h"

handler_t serve_file;
void close_files(struct client *client);

#endif
