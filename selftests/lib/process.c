// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "process.h"
#include "util.h"

pid_t fork_child(void)
{
	pid_t pid;

	fflush(NULL);
	pid = fork();
	if (pid < 0)
		err(1, "fork");
	if (!pid)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pid;
}

int wait_child(pid_t pid)
{
	int status;

	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) != pid)
		err(1, "waiting for %d", pid);
	return status;
}

char process_state(pid_t pid)
{
	return strrchr(read_file(format("/proc/%d/stat", pid), NULL), ')')[2];
}

static int create(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

struct process *process_spawn(char *const argv[])
{
	struct process *process = calloc(1, sizeof(*process));
	int gate[2], out, errors;
	char go;

	if (!process || pipe2(gate, O_CLOEXEC))
		err(1, "spawning %s", argv[0]);
	process->out_path = scratch("stdout");
	process->err_path = format("%s.err", process->out_path);
	out = create(process->out_path);
	errors = create(process->err_path);
	process->gate = gate[1];
	process->pid = fork_child();
	if (!process->pid) {
		dup2(out, STDOUT_FILENO);
		dup2(errors, STDERR_FILENO);
		dup2(gate[0], 3);
		/* A session file left open here would keep its group alive. */
		closefrom(4);
		personality(ADDR_NO_RANDOMIZE);
		if (read(3, &go, 1) == 1 && !close(3))
			execvp(argv[0], argv);
		err(127, "%s", argv[0]);
	}
	close(gate[0]);
	close(out);
	close(errors);
	return process;
}

void process_release(struct process *process)
{
	if (write(process->gate, "", 1) != 1)
		err(1, "releasing %d", process->pid);
	close(process->gate);
}

struct process *process_wait(struct process *process)
{
	process->status = wait_child(process->pid);
	process->out = read_file(process->out_path, NULL);
	process->err = read_file(process->err_path, NULL);
	return process;
}

struct process *process_run(char *const argv[])
{
	struct process *process = process_spawn(argv);

	process_release(process);
	return process_wait(process);
}

struct process *shell(const char *line)
{
	return process_run(ARGV("bash", "-o", "pipefail", "-c", (char *)line));
}
