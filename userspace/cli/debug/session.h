/* SPDX-License-Identifier: GPL-2.0 */
/* What `debug` and `gdbserver` share: their options, and a server that is ready for gdb. */
#ifndef CLI_DEBUG_SESSION_H
#define CLI_DEBUG_SESSION_H

#include "cli/common/position.h"
#include "cli/debug/server.h"

enum { OPTION_AT = OPTION_OWN, OPTION_PROCESS, OPTION_CORE, OPTION_COMMANDS_OWN };

#define SESSION_OPTIONS \
	{ "at", required_argument, NULL, OPTION_AT }, \
	{ "pid", required_argument, NULL, OPTION_PROCESS }, \
	{ "core", required_argument, NULL, OPTION_CORE }, \
	READING_OPTIONS
#define SESSION_HELP \
	"      --at POS          start at this position, and not at the crash or the end\n" \
	"      --pid PID         debug this one of the trace's processes\n" \
	"      --core FILE       take what the trace lacks from a core file of its end\n"

struct session_options {
	struct typed_position at;
	uint32_t pid;
	const char *core;
};

/* Returns whether it is one of the first three above. */
bool take_session_option(struct session_options *options, int option);

/*
 * Opens the files that follow the options, or dies. If gdb is already waiting on standard input
 * and output, @has_link keeps it from timing out while the index is built.
 */
struct server *session_open(const struct session_options *options, int argc, char **argv,
			    bool has_link);
void session_close(struct server *server);

#endif
