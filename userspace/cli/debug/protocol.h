/* SPDX-License-Identifier: GPL-2.0 */
/* Serves one gdb. */
#ifndef CLI_DEBUG_PROTOCOL_H
#define CLI_DEBUG_PROTOCOL_H

#include "cli/debug/server.h"

/* Over the server's link. Returns true if gdb has detached or killed, and false if it just went. */
bool serve_requests(struct server *server);

#endif
