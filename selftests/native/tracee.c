// SPDX-License-Identifier: GPL-2.0

#include <cpuid.h>
#include <elf.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tracee.h"

#define AREA_ADDRESS	0x3c0000000000ULL
#define SYSCALL_CODE	0x050f

enum { XSTATE_YMM = 2, XSTATE_OPMASK = 5, XSTATE_ZMM, XSTATE_HIGH_ZMM };

struct tracee tracee;

#define RAW(name)	offsetof(struct user_regs_struct, name) / sizeof(u64)
static const u8 raw_slots[X86_NR_GPRS] = {
	RAW(rax), RAW(rcx), RAW(rdx), RAW(rbx), RAW(rsp), RAW(rbp), RAW(rsi), RAW(rdi),
	RAW(r8), RAW(r9), RAW(r10), RAW(r11), RAW(r12), RAW(r13), RAW(r14), RAW(r15),
};

static long request(enum __ptrace_request what, u64 addr, const void *data)
{
	long result;

	errno = 0;
	result = ptrace(what, tracee.pid, addr, data);
	/* The next wait tells of a process that was killed. */
	if (errno && errno != ESRCH)
		err(2, "ptrace");
	return result;
}

static void store_registers(void)
{
	struct user_regs_struct raw = tracee.raw;

	for (unsigned int i = 0; i < X86_NR_GPRS; i++)
		((u64 *)&raw)[raw_slots[i]] = tracee.regs.gpr[i];
	raw.rip = tracee.regs.ip;
	raw.eflags = tracee.regs.flags;
	if (memcmp(&raw, &tracee.raw, sizeof(raw)))
		request(PTRACE_SETREGS, 0, &raw);
}

static void await_stop(void)
{
	if (waitpid(tracee.pid, &tracee.status, 0) < 0)
		err(2, "waitpid");
	tracee.ended = !WIFSTOPPED(tracee.status);
	if (tracee.ended)
		return;
	/* A stop of the whole process has no signal to tell of. */
	if (ptrace(PTRACE_GETSIGINFO, tracee.pid, 0, &tracee.info))
		tracee.info = (siginfo_t){};
	request(PTRACE_GETREGS, 0, &tracee.raw);
	for (unsigned int i = 0; i < X86_NR_GPRS; i++)
		tracee.regs.gpr[i] = ((u64 *)&tracee.raw)[raw_slots[i]];
	tracee.regs.ip = tracee.raw.rip;
	tracee.regs.flags = tracee.raw.eflags;
	tracee.regs.seg_base[X86_FS] = tracee.raw.fs_base;
	tracee.regs.seg_base[X86_GS] = tracee.raw.gs_base;
}

void tracee_run(bool step, int signal)
{
	store_registers();
	request(step ? PTRACE_SINGLESTEP : PTRACE_CONT, 0, (void *)(long)signal);
	await_stop();
	if (tracee.status >> 16 == PTRACE_EVENT_EXEC) {
		tracee.did_exec = true;
		tracee_run(true, 0);
	}
}

void tracee_start(char **command)
{
	cpu_set_t here;

	/* The two take turns, as a thread and the kernel do, and share the log in one cache. */
	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	if (sched_setaffinity(0, sizeof(here), &here))
		err(2, "sched_setaffinity");
	tracee.pid = fork();
	if (tracee.pid < 0)
		err(2, "fork");
	if (!tracee.pid) {
		if (ptrace(PTRACE_TRACEME, 0, 0, 0))
			err(2, "ptrace");
		execvp(command[0], command);
		err(errno == ENOENT ? 127 : 126, "%s", command[0]);
	}
	await_stop();
	if (tracee.ended)
		exit(WEXITSTATUS(tracee.status));
	request(PTRACE_SETOPTIONS, 0, (void *)(PTRACE_O_EXITKILL | PTRACE_O_TRACEEXEC));
	tracee.did_exec = true;
}

/* A syscall instruction must be at @start's address. */
static u64 inject(const struct x86_regs *start, long number, u64 a, u64 b, u64 c, u64 d, u64 e,
		  u64 f)
{
	u64 *gpr = tracee.regs.gpr;

	tracee.regs = *start;
	gpr[X86_RAX] = number;
	gpr[X86_RDI] = a;
	gpr[X86_RSI] = b;
	gpr[X86_RDX] = c;
	gpr[X86_R10] = d;
	gpr[X86_R8] = e;
	gpr[X86_R9] = f;
	tracee_run(true, 0);
	if (tracee.ended || tracee.info.si_signo != SIGTRAP)
		errx(2, "the program got a signal before it began");
	errno = -gpr[X86_RAX];
	if (gpr[X86_RAX] > -4096ULL)
		err(2, "system call %ld in the program", number);
	return gpr[X86_RAX];
}

static void map_in_tracee(int fd, size_t code_size)
{
	const int flags = MAP_SHARED | MAP_FIXED_NOREPLACE;
	const u64 data = AREA_ADDRESS - ITRACE_AREA_DATA;
	struct x86_regs start = tracee.regs;
	u64 word = request(PTRACE_PEEKTEXT, start.ip, NULL), theirs;
	char path[64] = {};
	struct iovec ours = { path, sizeof(path) };
	struct iovec stack = { (void *)start.gpr[X86_RSP] - sizeof(path), sizeof(path) };

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), fd);
	if (tracee.raw.cs != 0x33)
		errx(2, "the program is not a 64-bit one");
	if (process_vm_writev(tracee.pid, &ours, 1, &stack, 1, 0) < 0)
		err(2, "process_vm_writev");
	request(PTRACE_POKETEXT, start.ip, (void *)SYSCALL_CODE);
	theirs = inject(&start, SYS_open, (u64)stack.iov_base, O_RDWR, 0, 0, 0, 0);
	inject(&start, SYS_mmap, data, ITRACE_AREA_DATA, PROT_READ | PROT_WRITE, flags, theirs, 0);
	inject(&start, SYS_mmap, AREA_ADDRESS, code_size, PROT_READ | PROT_EXEC, flags, theirs,
	     ITRACE_AREA_DATA);
	inject(&start, SYS_madvise, data, ITRACE_AREA_DATA + code_size, MADV_DONTFORK, 0, 0, 0);
	inject(&start, SYS_close, theirs, 0, 0, 0, 0, 0);
	request(PTRACE_POKETEXT, start.ip, (void *)word);
	memset(path, 0, sizeof(path));
	process_vm_writev(tracee.pid, &ours, 1, &stack, 1, 0);
	tracee.regs = start;
}

struct itrace_area *tracee_map_area(unsigned int capacity)
{
	size_t code_size = itrace_area_code_size(capacity), size = ITRACE_AREA_DATA + code_size;
	static u8 *shared, *private;
	static int fd;

	if (!shared) {
		fd = memfd_create("itrace", MFD_CLOEXEC);
		if (fd < 0 || ftruncate(fd, size))
			err(2, "memfd");
		shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		private = malloc(itrace_area_private_size(capacity));
		if (shared == MAP_FAILED || !private)
			err(2, "no memory for the area");
	}
	map_in_tracee(fd, code_size);
	return itrace_area_init(private, capacity, AREA_ADDRESS, shared, shared + ITRACE_AREA_DATA);
}

bool tracee_has_signal(const char *set, int signal)
{
	char name[32], line[256];
	u64 signals = 0;
	FILE *status;

	snprintf(name, sizeof(name), "/proc/%d/status", tracee.pid);
	status = fopen(name, "re");
	if (!status)
		err(2, "%s", name);
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, set, strlen(set)))
			signals = strtoull(line + strlen(set) + 1, NULL, 16);
	fclose(status);
	return signals >> (signal - 1) & 1;
}

size_t tracee_peek(u64 addr, void *to, size_t size)
{
	struct iovec ours = { to, size }, theirs = { (void *)addr, size };
	ssize_t done = process_vm_readv(tracee.pid, &ours, 1, &theirs, 1, 0);

	return done < 0 ? 0 : done;
}

/* ptrace gives every part, in the standard layout. */
static const u8 *read_xstate(void)
{
	static u8 xstate[1 << 14];
	struct iovec all = { xstate, sizeof(xstate) };

	request(PTRACE_GETREGSET, NT_X86_XSTATE, &all);
	return xstate;
}

static const u8 *part_of(const u8 *xstate, unsigned int part)
{
	unsigned int size, offset, unused[2];

	__cpuid_count(0xd, part, size, offset, unused[0], unused[1]);
	return xstate + offset;
}

static void read_vector(unsigned int number, void *to, unsigned int size)
{
	const u8 *xstate = read_xstate();

	if (number >= 16) {
		memcpy(to, part_of(xstate, XSTATE_HIGH_ZMM) + 64 * (number - 16), size);
		return;
	}
	memcpy(to, ((const struct user_fpregs_struct *)xstate)->xmm_space + 4 * number, 16);
	if (size > 16)
		memcpy(to + 16, part_of(xstate, XSTATE_YMM) + 16 * number, 16);
	if (size > 32)
		memcpy(to + 32, part_of(xstate, XSTATE_ZMM) + 32 * number, 32);
}

const struct x86_thread_reader tracee_reader = { tracee_peek, read_vector };

u64 tracee_mask(const struct x86_insn *insn)
{
	const struct x86_lanes *lanes = &insn->lanes;
	u8 signs[32];
	u64 mask = 0;

	if (lanes->mask_file == X86_MASK_OPMASK)
		return ((const u64 *)part_of(read_xstate(), XSTATE_OPMASK))[lanes->mask];
	if (lanes->mask_file == X86_MASK_VECTOR) {
		read_vector(lanes->mask, signs, sizeof(signs));
	} else {
		const struct user_fpregs_struct *state = (const void *)read_xstate();

		memcpy(signs, state->st_space + 4 * ((lanes->mask - (state->swd >> 11)) & 7), 8);
	}
	for (unsigned int i = 0; i < lanes->count; i++)
		mask |= (u64)(signs[(i + 1) * lanes->element_size - 1] >> 7) << i;
	return mask;
}

void tracee_mend_x87(struct itrace_area *area)
{
	struct user_fpregs_struct state = {};
	struct x86_x87_pointers pointers;

	request(PTRACE_GETFPREGS, 0, &state);
	pointers = (struct x86_x87_pointers){ state.rip, state.rdp, state.fop };
	if (!x86_mend_x87(area, &pointers))
		return;
	state.rip = pointers.ip;
	state.rdp = pointers.data;
	state.fop = pointers.opcode;
	request(PTRACE_SETFPREGS, 0, &state);
}
