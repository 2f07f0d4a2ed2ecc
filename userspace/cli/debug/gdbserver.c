// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "cli/debug/protocol.h"
#include "cli/debug/session.h"
#include "cli/debug/socket.h"

static const char help[] =
	"Usage: itrace gdbserver [OPTION...] [FILE...]\n"
	"Serve a trace to gdb or to an editor, on standard input and output. gdb can then run it\n"
	"forwards and backwards. 'itrace debug' starts both for you.\n"
	"\n"
	SESSION_HELP
	"      --socket PATH     listen on a new Unix socket instead, for your own user only\n"
	READING_HELP
	"\n"
	"Example:\n"
	"  gdb -ex 'target remote | itrace gdbserver app.itrace'\n";

static const char *socket_path;

static void remove_socket(void)
{
	unlink(socket_path);
}

static void check_standard_input(int argc, char **argv)
{
	for (int i = optind; i < argc; i++) {
		if (!strcmp(argv[i], "-"))
			usage_error("standard input is gdb's, so the trace cannot come on it without --socket");
	}
	if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		usage_error("this is for gdb to start, with 'target remote | itrace gdbserver'; or use 'itrace debug'");
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "socket", required_argument, NULL, OPTION_COMMANDS_OWN }, SESSION_OPTIONS, {}
	};
	struct session_options wishes = {};
	struct server *server;
	int option;

	while ((option = next_option(argc, argv, ":h", options)) != -1) {
		if (!take_session_option(&wishes, option))
			socket_path = optarg;
	}
	if (!socket_path)
		check_standard_input(argc, argv);
	server = session_open(&wishes, argc, argv, !socket_path);
	link_catch_signals();
	if (socket_path) {
		int listener = socket_listen(socket_path);

		atexit(remove_socket);
		say("listening on %s", socket_path);
		socket_serve(server, listener);
	} else {
		serve_requests(server);
	}
	session_close(server);
	return EXIT_SUCCESS;
}

const struct command command_gdbserver = {
	"gdbserver", "serve a trace to gdb or an editor", help, run
};
