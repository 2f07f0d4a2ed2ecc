// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <itrace/version.h>

#include "cli/common/cli.h"
#include "cli/common/module.h"

/* Not from PATH, which lacks them for most users and is no place for root to look. */
#define MODPROBE	"/sbin/modprobe"
#define MODINFO		"/sbin/modinfo"

/* Closes @file. */
static char *first_line_of(FILE *file)
{
	char line[1024] = "";

	if (fgets(line, sizeof(line), file))
		line[strcspn(line, "\n")] = '\0';
	/* A writer would otherwise die of SIGPIPE. */
	while (getc(file) != EOF)
		;
	fclose(file);
	return text_of("%s", line);
}

char *first_line(const char *path)
{
	FILE *file = fopen(path, "re");

	return file ? first_line_of(file) : NULL;
}

/* Returns whether the program succeeded, with the first line that it printed in @said. */
static bool ask(char *const argv[], char **said)
{
	/* If the user has it ignored, there would be no status to wait for. */
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	posix_spawn_file_actions_t actions;
	int ends[2], error, status = -1;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		die("cannot make a pipe: %m");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	error = posix_spawn(&pid, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (error) {
		close(ends[0]);
		*said = text_of("cannot run %s: %s", argv[0], strerror(error));
	} else {
		*said = first_line_of(need(fdopen(ends[0], "r")));
		waitpid(pid, &status, 0);
	}
	signal(SIGCHLD, inherited);
	return !status;
}

bool module_is_loaded(void)
{
	return !access("/sys/kernel/itrace", F_OK);
}

char *module_loaded_version(void)
{
	return first_line("/sys/module/itrace/version") ?: text_of("unknown");
}

char *module_installed_field(const char *field)
{
	char *const argv[] = { MODINFO, "--modname", "--field", (char *)field, "itrace", NULL };
	char *value;

	if (ask(argv, &value))
		return value;
	free(value);
	return NULL;
}

static void load(void)
{
	char *said;

	if (geteuid())
		die("the itrace module is not loaded, and loading it and tracing need root; use sudo");
	if (!ask((char *const []){ MODPROBE, "itrace", NULL }, &said))
		die("the itrace module is not loaded (%s); 'itrace doctor' gives the fix", said);
	free(said);
}

void module_require(void)
{
	char *version;

	if (!module_is_loaded())
		load();
	version = module_loaded_version();
	if (module_is_loaded() && strcmp(version, ITRACE_VERSION) != 0)
		say("warning: the module is version %s and this tool %s; 'itrace doctor' gives the fix",
		    version, ITRACE_VERSION);
	free(version);
}
