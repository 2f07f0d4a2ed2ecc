/* SPDX-License-Identifier: GPL-2.0 */
/* A Unix socket that only its owner can use. */
#ifndef CLI_DEBUG_SOCKET_H
#define CLI_DEBUG_SOCKET_H

#include "cli/debug/server.h"

/* Dies if anything is at @path already. */
int socket_listen(const char *path);
/* Serves one gdb after another, until one detaches or kills, or until a signal. */
void socket_serve(struct server *server, int listener);

#endif
