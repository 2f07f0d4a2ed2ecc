// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <err.h>
#include <errno.h>
#include <itrace/itrace.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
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

/* Returns the signal that it has stopped for, or 0 once it is about to exit. */
static int resume(enum __ptrace_request how, pid_t pid, long signal)
{
	int status;

	request(how, pid, (void *)signal);
	status = wait_child(pid);
	if (!WIFSTOPPED(status))
		errx(1, "the stepped program ended with status %#x", status);
	return status >> 16 == PTRACE_EVENT_EXIT ? 0 : WSTOPSIG(status);
}

static int step(pid_t pid)
{
	int signal;

	switch (stepped_prepare(pid)) {
	case NEXT_DONE:
		return SIGTRAP;
	case NEXT_SYSCALL:
		/* To its entry, and to its exit */
		signal = resume(PTRACE_SYSCALL, pid, 0);
		return signal == SIGTRAP ? resume(PTRACE_SYSCALL, pid, 0) : signal;
	default:
		return resume(PTRACE_SINGLESTEP, pid, 0);
	}
}

/* A step that a signal has put off. */
struct delayed {
	uint64_t ip, registers[ITRACE_X86_REGISTERS];
};

static void note_step(struct steps *steps, pid_t pid, struct delayed *delayed)
{
	uint64_t ip, registers[ITRACE_X86_REGISTERS] = {};

#ifdef __x86_64__
	static const int of_rep[] = { ITRACE_X86_RAX, ITRACE_X86_RCX, ITRACE_X86_RSI, ITRACE_X86_RDI,
				      ITRACE_X86_FLAGS };

	ip = stepped_list(pid, registers);
	if (delayed->ip && registers[ITRACE_X86_RSP] == delayed->registers[ITRACE_X86_RSP]) {
		for (size_t i = 0; ip == delayed->ip && i < sizeof(of_rep) / sizeof(*of_rep); i++)
			registers[of_rep[i]] = delayed->registers[of_rep[i]];
		delayed->ip = 0;
	}
#else
	ip = stepped_ip(pid);
#endif
	/* A rep stops at every round, and the exec once more as it returns. */
	if (steps->count && steps->ips[steps->count - 1] == ip) {
		if (steps->count == 1)
			memcpy(steps->registers, registers, sizeof(registers));
		return;
	}
	steps->ips = grow(steps->ips, steps->count, sizeof(*steps->ips));
	steps->registers = grow(steps->registers, steps->count, sizeof(*steps->registers));
	steps->ips[steps->count] = ip;
	memcpy(steps->registers[steps->count++], registers, sizeof(registers));
}

/* Returns whether the process goes on. */
static bool advance(struct steps *steps, pid_t pid, struct delayed *delayed)
{
	int signal = step(pid);

	if (!signal || signal == SIGTRAP)
		return signal;
	delayed->ip = steps->ips[--steps->count];
	memcpy(delayed->registers, steps->registers[steps->count], sizeof(delayed->registers));
	return resume(PTRACE_SINGLESTEP, pid, signal);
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
	struct delayed delayed = {};
	cpu_set_t before;

	request(PTRACE_SEIZE, pid, (void *)PTRACE_O_TRACEEXEC);
	process_release(steps.process);
	if (wait_child(pid) >> 16 != PTRACE_EVENT_EXEC)
		errx(1, "%s did not start", argv[0]);
	request(PTRACE_SETOPTIONS, pid, (void *)PTRACE_O_TRACEEXIT);
	before = share_cpu_with(pid);

	do
		note_step(&steps, pid, &delayed);
	while (steps.count != limit && advance(&steps, pid, &delayed));

	set_cpus(0, &before);
	request(PTRACE_DETACH, pid, NULL);
	if (steps.count == limit)
		kill(pid, SIGKILL);
	process_wait(steps.process);
	return steps;
}
