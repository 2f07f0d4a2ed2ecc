/* SPDX-License-Identifier: GPL-2.0 */
/* What gdb reads in parts with qXfer: lists of threads and libraries, and the like. */
#ifndef CLI_DEBUG_DOCUMENTS_H
#define CLI_DEBUG_DOCUMENTS_H

#include "cli/debug/server.h"

handler_t read_document;

/* For the reply to qSupported */
void print_documents_offered(FILE *out);
/* The library whose "link map" gdb was told is at @handle, or NULL */
const struct library *library_by_handle(struct server *server, uint64_t handle);
/* The dynamic linker, or NULL */
const struct library *told_interpreter(struct server *server);

#endif
