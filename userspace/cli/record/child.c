// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <grp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/common/cli.h"
#include "cli/record/child.h"

/* As in the shell */
#define EXIT_CANNOT_RUN	126
#define EXIT_NOT_FOUND	127

static bool is_ignored(int number)
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

/*
 * Blocking changes no disposition, so the command inherits the user's. SIGINT
 * arrives even though a script's "&" has it ignored, while nohup is respected.
 */
int take_signals(struct inherited *inherited)
{
	struct sigaction reapable = { .sa_handler = SIG_DFL };
	sigset_t set;
	int signals;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGCHLD);
	if (!is_ignored(SIGHUP))
		sigaddset(&set, SIGHUP);
	signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals < 0)
		die("cannot make a signalfd: %m");
	/* These become errors of the write. */
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &set, &inherited->mask);
	sigaction(SIGCHLD, &reapable, &inherited->child_action);
	return signals;
}

static int become(const struct passwd *user)
{
	return initgroups(user->pw_name, user->pw_gid) || setgid(user->pw_gid) ||
	       setuid(user->pw_uid);
}

int cannot_run(const char *name)
{
	int error = errno;

	say("cannot run %s: %m", name);
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* Returns an exit status if it fails. */
static int run_command(char **argv, const struct passwd *user, const struct inherited *inherited)
{
	if (user && become(user)) {
		say("cannot become user %s: %m", user->pw_name);
		return EXIT_CANNOT_RUN;
	}
	sigaction(SIGCHLD, &inherited->child_action, NULL);
	sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
	execvp(argv[0], argv);
	return cannot_run(argv[0]);
}

void child_fork(struct child *child, char **argv, const struct passwd *user,
		const struct inherited *inherited, struct itrace_session *session)
{
	int ends[2], status = EXIT_FAILURE;
	char byte;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		die("cannot run %s: %m", argv[0]);
	*child = (struct child){ .pid = fork(), .name = argv[0], .channel = ends[0] };
	if (child->pid < 0)
		die("cannot run %s: %m", argv[0]);
	close(ends[!!child->pid]);
	if (child->pid)
		return;

	/* The group must go with the recorder, however that dies. */
	itrace_session_close(session);
	if (read(ends[1], &byte, 1) == 1) {
		status = run_command(argv, user, inherited);
		send(ends[1], &byte, 1, MSG_NOSIGNAL);
	}
	_exit(status);
}

static void child_reap(struct child *child, bool block)
{
	if (child->pid && !child->ended)
		child->ended = waitpid(child->pid, &child->status, block ? 0 : WNOHANG) > 0;
}

void child_start(struct child *child)
{
	char byte = 0;
	/* A successful exec closes the channel; a failure answers. */
	bool running = send(child->channel, &byte, 1, MSG_NOSIGNAL) == 1 &&
		       !TEMP_FAILURE_RETRY(read(child->channel, &byte, 1));

	close(child->channel);
	if (!running) {
		child_reap(child, true);
		child_imitate(child);
	}
}

bool child_serve_signals(struct child *child, int signals)
{
	struct signalfd_siginfo info;
	bool told_to_stop = false;

	while (read(signals, &info, sizeof(info)) == sizeof(info)) {
		int number = info.ssi_signo;

		if (number == SIGCHLD) {
			child_reap(child, false);
			continue;
		}
		told_to_stop = true;
		/* A terminal has told the command itself. */
		if (child->pid && info.ssi_code != SI_KERNEL)
			child->owed = number == SIGINT && is_ignored(SIGINT) ? SIGTERM : number;
	}
	return told_to_stop;
}

void child_pass_signal(struct child *child)
{
	if (child->owed && !child->ended)
		kill(child->pid, child->owed);
	child->owed = 0;
}

void child_await(struct child *child, int signals)
{
	struct pollfd news = { .fd = signals, .events = POLLIN };

	while (child->pid && !child->ended) {
		poll(&news, 1, -1);
		child_serve_signals(child, signals);
		child_pass_signal(child);
	}
}

void child_imitate(const struct child *child)
{
	int number = WTERMSIG(child->status);
	sigset_t just_it;

	if (!WIFSIGNALED(child->status))
		exit(WEXITSTATUS(child->status));
	/* Our core file would replace the command's. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigemptyset(&just_it);
	sigaddset(&just_it, number);
	sigprocmask(SIG_UNBLOCK, &just_it, NULL);
	raise(number);
	exit(128 + number);
}
