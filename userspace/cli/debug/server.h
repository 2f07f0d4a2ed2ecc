/* SPDX-License-Identifier: GPL-2.0 */
/* What the handlers of gdb's requests share. */
#ifndef CLI_DEBUG_SERVER_H
#define CLI_DEBUG_SERVER_H

#include "cli/debug/link.h"
#include "cli/debug/request.h"
#include "cli/debug/travel.h"
#include "formats/print.h"

#define OPEN_FILES_MAX	1024

/* What has been agreed with the gdb that is connected */
struct client {
	bool names_processes;
	bool follows_exec;
	bool knows_causes;	/* it takes swbreak and hwbreak in a stop reply */
	bool reads_errors;	/* it takes any in words */
	bool has_libraries;	/* it has asked for them */
	bool has_left;
	bool has_script;	/* that of `debug`, which asks about jumps */
	bool has_jumped;	/* by a monitor command, since it last asked */
	bool is_owed_stop;	/* it has forgotten, over an exec, that it was stepping */
	uint32_t selected;	/* the thread of reads */
	bool has_wandered;	/* it has read another thread than that of the last stop */
	struct vector suspects;	/* of uint32_t: see find_stepper() */
	uint32_t resumed;	/* the only one to run, or 0 */
	const struct library *program;
	const char *document_name;	/* that it is reading in parts, or NULL */
	char *document;
	size_t document_size;
	struct vector files;	/* of int: those that it has opened, or -1 */
};

struct server {
	struct debuggee debuggee;
	struct libraries libraries;
	struct travel travel;
	struct link link;
	struct client client;
	bool is_moving;
};

/*
 * A handler gets the request after its name, and prints the reply to @out. If it fails, as the
 * library's functions do, the reply is an error instead.
 */
typedef int handler_t(struct server *server, const char *request, FILE *out);

static inline uint64_t server_position(const struct server *server)
{
	return server->travel.stop.spot.position;
}

static inline void print_thread(const struct server *server, FILE *out, uint32_t tid)
{
	if (server->client.names_processes)
		fprintf(out, "p%x.", server->debuggee.pid);
	fprintf(out, "%x", tid);
}

#endif
