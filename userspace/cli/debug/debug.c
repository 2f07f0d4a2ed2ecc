// SPDX-License-Identifier: GPL-2.0
/*
 * This process becomes gdb, so that signals, the terminal and the exit status are gdb's. A child
 * serves it. Only the private folder's path is in gdb's commands: all else goes by the protocol.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cli/debug/folder.h"
#include "cli/debug/session.h"
#include "cli/debug/socket.h"

static const char help[] =
	"Usage: itrace debug [OPTION...] [FILE...] [-- GDB-ARGUMENT...]\n"
	"Start gdb on a trace, at the crash or else at the end, to look around and run backwards.\n"
	"It must be a step trace with values, of 64-bit x86 code. In gdb, 'help itrace' says more.\n"
	"\n"
	SESSION_HELP
	"      --gdb PROGRAM     run this gdb\n"
	READING_HELP
	"\n"
	"Example:\n"
	"  sudo itrace record -- ./app && sudo itrace debug\n"
	"  (gdb) watch -l request->body\n"
	"  (gdb) reverse-continue\n";

static const char script[] = {
#include "cli/debug/commands.py.inc"
};

static const char *const settings[] = {
	/* The server gives paths on this machine. */
	"set sysroot /",
	/* Or "run" would start the traced program for real. */
	"set auto-connect-native-target off",
	"set may-call-functions off",
	"set may-write-memory off",
	"set may-write-registers off",
	"set remotetimeout unlimited",
	/* A byte that gdb reads only to fill a cache line may be a long search away. */
	"set stack-cache off",
	"set code-cache off",
};

static void add(struct vector *words, const char *word)
{
	*append(words, const char *) = word;
}

static _Noreturn void become_gdb(const char *gdb, const char *socket_path, char **arguments)
{
	struct vector words = {};

	add(&words, gdb);
	add(&words, "-q");
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		add(&words, "-ex");
		add(&words, settings[i]);
	}
	add(&words, "-x");
	add(&words, folder_write("commands.py", script, strlen(script)));
	add(&words, "-ex");
	add(&words, text_of("target remote %s", socket_path));
	while (*arguments)
		add(&words, *arguments++);
	add(&words, NULL);
	execvp(gdb, words.items);
	die("cannot run %s: %m%s", gdb, errno == ENOENT ? "; install gdb, or name it with --gdb" : "");
}

/* Ctrl-C is for gdb, and whoever reads gdb's output is waiting for its end. */
static void leave_terminal(pid_t parent)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	setsid();
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	link_catch_signals();
	if (prctl(PR_SET_PDEATHSIG, SIGTERM) || getppid() != parent)
		exit(EXIT_FAILURE);
}

static void introduce(const struct server *server)
{
	const struct stop *stop = &server->travel.stop;
	const struct debuggee *debuggee = &server->debuggee;
	const struct itrace_load *loads;
	size_t count;

	if (stop->cause == STOP_SIGNAL)
		say("at position %" PRIu64 ", where thread %u got %s", stop->spot.position,
		    stop->spot.tid, itrace_signal_name(EM_X86_64, stop->hit.number));
	else
		say("at position %" PRIu64 " of %" PRIu64, stop->spot.position, debuggee->length);
	check(itrace_loads(debuggee->history, &loads, &count));
	if (count > server->libraries.stays.count)
		say("this is process %u; --pid chooses another of the trace's", debuggee->pid);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "gdb", required_argument, NULL, OPTION_COMMANDS_OWN }, SESSION_OPTIONS, {}
	};
	struct session_options wishes = {};
	const char *gdb = "gdb";
	pid_t parent = getpid(), child;
	int option, listener, own = 1;
	struct server *server;
	char *socket_path;

	while (own < argc && strcmp(argv[own], "--"))
		own++;
	while ((option = next_option(own, argv, ":h", options)) != -1) {
		if (!take_session_option(&wishes, option))
			gdb = optarg;
	}
	server = session_open(&wishes, own, argv, false);
	introduce(server);
	socket_path = text_of("%s/socket", folder_path());
	listener = socket_listen(socket_path);
	child = fork();
	if (child < 0)
		die("cannot start the server: %m");
	if (child)
		become_gdb(gdb, socket_path, argv + MIN(own + 1, argc));
	leave_terminal(parent);
	/* gdb may connect again, and reads files in the folder for as long as it runs. */
	while (!link_is_signalled())
		socket_serve(server, listener);
	session_close(server);
	free(socket_path);
	return EXIT_SUCCESS;
}

const struct command command_debug = { "debug", "run a trace in gdb, backwards too", help, run };
