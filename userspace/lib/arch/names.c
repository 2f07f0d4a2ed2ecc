// SPDX-License-Identifier: LGPL-2.1
/* From numbers to architectures and names. */
#include <elf.h>
#include <pthread.h>
#include <seccomp.h>

#include "lib/arch/arch.h"

#define SYSCALL_MAX	1024

const struct arch *arch_of(uint32_t machine)
{
	switch (machine) {
	case EM_X86_64:
		return &arch_x86_64;
	case EM_386:
		return &arch_i386;
	case EM_AARCH64:
		return &arch_arm64;
	case EM_PPC64:
		return &arch_ppc64;
	default:
		return NULL;
	}
}

const char *itrace_event_name(enum itrace_event_type type)
{
	static const char *const names[] = {
		[ITRACE_EVENT_INSN] = "insn",
		[ITRACE_EVENT_BRANCH] = "branch",
		[ITRACE_EVENT_MAP] = "map",
		[ITRACE_EVENT_COMM] = "comm",
		[ITRACE_EVENT_START] = "start",
		[ITRACE_EVENT_STOP] = "stop",
		[ITRACE_EVENT_EXIT] = "exit",
		[ITRACE_EVENT_FORK] = "fork",
		[ITRACE_EVENT_EXEC] = "exec",
		[ITRACE_EVENT_SYSCALL] = "syscall",
		[ITRACE_EVENT_SYSRET] = "sysret",
		[ITRACE_EVENT_SIGNAL] = "signal",
		[ITRACE_EVENT_FAULT] = "fault",
		[ITRACE_EVENT_RESUME] = "resume",
		[ITRACE_EVENT_SWITCH] = "switch",
		[ITRACE_EVENT_LOST] = "lost",
		[ITRACE_EVENT_PASSED] = "passed",
		[ITRACE_EVENT_WINDOW] = "window",
		[ITRACE_EVENT_SKIPPED] = "skipped",
		[ITRACE_EVENT_MARKER] = "marker",
		[ITRACE_EVENT_TAG] = "tag",
		[ITRACE_EVENT_VALUE] = "value",
		[ITRACE_EVENT_BLOCK] = "block",
		[ITRACE_EVENT_ENTER] = "enter",
		[ITRACE_EVENT_LEAVE] = "leave",
		[ITRACE_EVENT_MEMORY] = "memory",
		[ITRACE_EVENT_REGION] = "region",
		[ITRACE_EVENT_CYCLES] = "cycles",
		[ITRACE_EVENT_REPEATS] = "repeats",
	};

	return (size_t)type < ARRAY_SIZE(names) ? names[type] : NULL;
}

const char *itrace_memory_name(uint32_t cause)
{
	static const char *const names[] = {
		[ITRACE_MEMORY_SYSCALL] = "syscall",
		[ITRACE_MEMORY_PERHAPS] = "perhaps",
		[ITRACE_MEMORY_SIGNAL] = "signal",
		[ITRACE_MEMORY_KERNEL] = "kernel",
		[ITRACE_MEMORY_STACK] = "stack",
		[ITRACE_MEMORY_VOLATILE] = "volatile",
	};

	return cause < ARRAY_SIZE(names) ? names[cause] : NULL;
}

const char *itrace_lost_name(uint32_t reason)
{
	switch (reason) {
	case ITRACE_LOST_FULL:
		return "full";
	case ITRACE_LOST_UNSEEN:
		return "unseen";
	case ITRACE_LOST_CHILD:
		return "child";
	case ITRACE_LOST_PAUSED:
		return "paused";
	case ITRACE_LOST_OVERFLOW:
		return "overflow";
	case ITRACE_LOST_NO_CODE:
		return "no_code";
	case ITRACE_LOST_KERNEL:
		return "kernel";
	case ITRACE_LOST_MISSING:
		return "missing";
	case ITRACE_LOST_DAMAGED:
		return "damaged";
	case ITRACE_LOST_OVERWRITTEN:
		return "overwritten";
	default:
		return NULL;
	}
}

const char *itrace_passed_name(uint32_t reason)
{
	static const char *const names[] = {
		[ITRACE_PASSED_ENTRY] = "entry",
		[ITRACE_PASSED_EXIT] = "exit",
		[ITRACE_PASSED_SWITCH] = "switch",
		[ITRACE_PASSED_INTERRUPT] = "interrupt",
		[ITRACE_PASSED_NMI] = "nmi",
		[ITRACE_PASSED_PAGE_FAULT] = "page_fault",
		[ITRACE_PASSED_EXCEPTION] = "exception",
		[ITRACE_PASSED_TRACER] = "tracer",
		[ITRACE_PASSED_UNSAFE] = "unsafe",
		[ITRACE_PASSED_TOO_LONG] = "too_long",
	};

	return reason < ARRAY_SIZE(names) ? names[reason] : NULL;
}

int itrace_syscall_number(const char *name)
{
	int nr = seccomp_syscall_resolve_name(name);

	return nr >= 0 ? nr : fail(ENOENT, "this machine has no system call named %s", name);
}

struct syscall_name {
	struct bytes key;
	char *name;
};

const char *itrace_syscall_name(uint32_t machine, bool compat, int64_t nr)
{
	/* libseccomp allocates each answer, so they are kept. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct table known;
	const struct arch *arch = arch_of(machine);
	struct syscall_name *entry;
	const char *name;
	uint32_t key[2];

	if (!arch || nr < 0 || nr >= SYSCALL_MAX)
		return NULL;
	key[0] = arch->syscall_abi[compat];
	key[1] = nr;

	pthread_mutex_lock(&lock);
	entry = table_get(&known, key, sizeof(key), sizeof(*entry));
	if (entry && !entry->name)
		entry->name = seccomp_syscall_resolve_num_arch(key[0], nr);
	name = entry ? entry->name : NULL;
	pthread_mutex_unlock(&lock);
	return name;
}

const char *itrace_signal_name(uint32_t machine, int number)
{
	/* The trace's numbers, which need not be this machine's */
	static const char *const names[] = {
		NULL, "SIGHUP", "SIGINT", "SIGQUIT", "SIGILL", "SIGTRAP", "SIGABRT", "SIGBUS",
		"SIGFPE", "SIGKILL", "SIGUSR1", "SIGSEGV", "SIGUSR2", "SIGPIPE", "SIGALRM",
		"SIGTERM", "SIGSTKFLT", "SIGCHLD", "SIGCONT", "SIGSTOP", "SIGTSTP", "SIGTTIN",
		"SIGTTOU", "SIGURG", "SIGXCPU", "SIGXFSZ", "SIGVTALRM", "SIGPROF", "SIGWINCH",
		"SIGIO", "SIGPWR", "SIGSYS",
	};

	return arch_of(machine) && (size_t)number < ARRAY_SIZE(names) ? names[number] : NULL;
}
