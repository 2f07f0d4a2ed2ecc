// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <err.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "stepped.h"
#include "stepper.h"
#include "util.h"

static void request(enum __ptrace_request what, pid_t pid, void *data)
{
	if (ptrace(what, pid, NULL, data))
		err(1, "ptrace(%d)", what);
}

void stepped_registers(int what, pid_t pid, void *registers, size_t size)
{
	if (ptrace(what, pid, NT_PRSTATUS, &(struct iovec){ registers, size }))
		err(1, "the registers of %d", pid);
}

uint32_t stepped_word(pid_t pid, uint64_t address)
{
	uint32_t word;

	errno = 0;
	word = ptrace(PTRACE_PEEKTEXT, pid, address & ~7UL, NULL) >> 8 * (address & 4);
	if (errno)
		err(1, "reading %#lx in %d", address, pid);
	return word;
}

void stepped_write(pid_t pid, uint64_t address, const void *data, size_t size)
{
	const struct iovec ours = { (void *)data, size }, theirs = { (void *)address, size };

	if (process_vm_writev(pid, &ours, 1, &theirs, 1, 0) != (ssize_t)size)
		err(1, "writing %#lx in %d", address, pid);
}

/* Returns 0 once the process is about to exit. */
static int resume(enum __ptrace_request how, pid_t pid)
{
	int status;

	request(how, pid, NULL);
	status = wait_child(pid);
	if (!WIFSTOPPED(status) || WSTOPSIG(status) != SIGTRAP)
		errx(1, "the stepped program stopped with status %#x", status);
	return status >> 16 != PTRACE_EVENT_EXIT;
}

static int step(pid_t pid)
{
	switch (stepped_prepare(pid)) {
	case NEXT_DONE:
		return 1;
	case NEXT_SYSCALL:
		/* To its entry, and to its exit */
		resume(PTRACE_SYSCALL, pid);
		return resume(PTRACE_SYSCALL, pid);
	default:
		return resume(PTRACE_SINGLESTEP, pid);
	}
}

static void set_cpus(pid_t pid, const cpu_set_t *cpus)
{
	if (sched_setaffinity(pid, sizeof(*cpus), cpus))
		err(1, "sched_setaffinity");
}

/* Waking another CPU at each step is slow, above all a virtual one. Returns our CPUs until now. */
static cpu_set_t share_cpu_with(pid_t pid)
{
	cpu_set_t before, one = {};

	if (sched_getaffinity(0, sizeof(before), &before))
		err(1, "sched_getaffinity");
	CPU_SET(sched_getcpu(), &one);
	set_cpus(0, &one);
	set_cpus(pid, &one);
	return before;
}

struct steps stepper_run(char *const argv[], size_t limit)
{
	struct steps steps = { .process = process_spawn(argv) };
	pid_t pid = steps.process->pid;
	cpu_set_t before;

	request(PTRACE_SEIZE, pid, (void *)PTRACE_O_TRACEEXEC);
	process_release(steps.process);
	if (wait_child(pid) >> 16 != PTRACE_EVENT_EXEC)
		errx(1, "%s did not start", argv[0]);
	request(PTRACE_SETOPTIONS, pid, (void *)PTRACE_O_TRACEEXIT);
	before = share_cpu_with(pid);

	do {
		uint64_t ip = stepped_ip(pid);

		/* A rep stops at every round, and the exec once more as it returns. */
		if (steps.count && steps.ips[steps.count - 1] == ip)
			continue;
		steps.ips = grow(steps.ips, steps.count, sizeof(*steps.ips));
		steps.ips[steps.count++] = ip;
	} while (steps.count != limit && step(pid));

	set_cpus(0, &before);
	request(PTRACE_DETACH, pid, NULL);
	if (steps.count == limit)
		kill(pid, SIGKILL);
	process_wait(steps.process);
	return steps;
}
