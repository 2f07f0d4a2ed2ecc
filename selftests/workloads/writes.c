// SPDX-License-Identifier: GPL-2.0
/* writes FILE: has the kernel write to a poisoned arena, and keeps that before and after. */
#include <asm/termbits.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/futex.h>
#include <linux/sched.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "writes.h"

/* An inaccessible page follows it. */
static uint8_t *arena;
static size_t used;
static int log_fd;

/* Far enough apart that a write beyond one's end shows. */
static void *room(size_t size)
{
	void *place = arena + used + 256;

	used += (size + 511) & ~63;
	return place;
}

static void *holding(const void *contents, size_t size)
{
	return memcpy(room(size), contents, size);
}

#define PUT(type, ...)	((type *)holding(&(type){ __VA_ARGS__ }, sizeof(type)))
#define OUT		room(512)

static void begin(const char *name, enum expectation expectation)
{
	static struct write_case head;

	strncpy(head.name, name, sizeof(head.name) - 1);
	head.arena = (uintptr_t)arena;
	head.expectation = expectation;
	if (write(log_fd, &head, offsetof(struct write_case, before)) < 0 ||
	    write(log_fd, arena, ARENA_SIZE) != ARENA_SIZE)
		err(1, "logging");
	syscall(SYS_getppid, CASE_BEGINS);
}

static void end(void)
{
	static int poison = -1;

	syscall(SYS_getppid, CASE_ENDS);
	if (write(log_fd, arena, ARENA_SIZE) != ARENA_SIZE)
		err(1, "logging");
	/* Stores would be most of the trace. */
	if (poison < 0) {
		poison = memfd_create("poison", 0);
		if (write(poison, memset(arena, POISON, ARENA_SIZE), ARENA_SIZE) != ARENA_SIZE)
			err(1, "poisoning");
	}
	if (pread(poison, arena, ARENA_SIZE, 0) != ARENA_SIZE)
		err(1, "poisoning");
	used = 0;
}

static long call(const char *name, enum expectation expectation, int error, const long *a)
{
	long result;

	begin(name, expectation);
	errno = 0;
	result = syscall(a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
	/* A child of clone(). */
	if (!result && (a[0] == SYS_clone || a[0] == SYS_clone3))
		_exit(0);
	if (errno != error)
		err(1, "%s", name);
	end();
	return result;
}

#define LONGS(n, a, b, c, d, e, f, ...) \
	(const long[]){ n, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f) }
#define FAIL(expectation, error, name, ...) \
	call(#name "(" #__VA_ARGS__ ")", expectation, error, \
	     LONGS(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0))
#define CALL(expectation, name, ...)	FAIL(expectation, 0, name, __VA_ARGS__)

static void send_text(int fd, const char *text)
{
	if (write(fd, text, strlen(text)) < 0)
		err(1, "sending");
}

static struct iovec *three_buffers(void)
{
	struct iovec vectors[] = { { OUT, 5 }, { OUT, 0 }, { OUT, 500 } };

	return holding(vectors, sizeof(vectors));
}

static void files(void)
{
	int file = open("/proc/self/exe", O_RDONLY), folder = open("/proc/self/", O_RDONLY);
	int memory = memfd_create("writes", 0), ends[2];
	static char page[4096] = "text";

	CALL(WRITES, read, file, room(40000), 40000);
	CALL(WRITES, pread64, file, OUT, 100, 7);
	CALL(WRITES, preadv, file, three_buffers(), 3, 9);
	CALL(WRITES, fstat, file, OUT);
	CALL(WRITES, newfstatat, AT_FDCWD, "/", OUT, 0);
	FAIL(SILENT, ENOENT, newfstatat, AT_FDCWD, "/no/such", OUT, 0);
	CALL(WRITES, statx, AT_FDCWD, "/", 0, 0xfff, OUT);
	CALL(WRITES, fstatfs, folder, OUT);
	CALL(WRITES, getdents64, folder, OUT, 500);
	CALL(WRITES, getcwd, OUT, 500);
	CALL(WRITES, readlinkat, folder, "exe", OUT, 500);
	CALL(WRITES, pipe2, OUT, 0);
	CALL(WRITES, fcntl, file, F_GETLK, PUT(struct flock, .l_type = F_WRLCK));
	CALL(WRITES, fcntl, file, F_GETOWN_EX, OUT);
	CALL(SILENT, fcntl, file, F_SETFD, OUT);
	CALL(WRITES, sendfile, memory, file, PUT(off_t, 1), 50);
	CALL(WRITES, copy_file_range, memory, PUT(off_t, 1), memory, PUT(off_t, 99), 9, 0);
	CALL(SILENT, write, memory, OUT, 100);

	if (pipe(ends))
		err(1, "pipe");
	send_text(ends[1], "shorter than the room");
	CALL(WRITES, ioctl, ends[0], FIONREAD, OUT);
	CALL(WRITES, read, ends[0], room(9000), 9000);
	send_text(ends[1], "one and two");
	CALL(WRITES, readv, ends[0], three_buffers(), 3);
	send_text(ends[1], "spliced");
	CALL(DOUBTS, vmsplice, ends[0], three_buffers(), 3, 0);

	/* The second page is copied in part, and not counted. Then so is the first. */
	for (int i = 0; i < 2; i++)
		if (write(ends[1], page, sizeof(page)) != sizeof(page))
			err(1, "write");
	CALL(WRITES, read, ends[0], arena + ARENA_SIZE - 5000, 8192);
	FAIL(DOUBTS, EFAULT, read, ends[0], arena + ARENA_SIZE - 1000, 4096);
	FAIL(DOUBTS, EFAULT, uname, arena + ARENA_SIZE - 200);
	FAIL(SILENT, ENOTTY, ioctl, ends[0], TCGETS, OUT);
}

static void terminals(void)
{
	int terminal = open("/dev/ptmx", O_RDWR | O_NOCTTY);

	CALL(WRITES, ioctl, terminal, TCGETS, OUT);
	CALL(WRITES, ioctl, terminal, TIOCGWINSZ, OUT);
	CALL(WRITES, ioctl, terminal, TIOCGPTN, OUT);
	CALL(ANYWHERE, ioctl, terminal, TIOCGLCKTRMIOS, OUT);
}

static struct msghdr header(socklen_t name_room)
{
	return (struct msghdr){ OUT, name_room, three_buffers(), 3, OUT, 200, -1 };
}

static int named_socket(int type, const char *name)
{
	struct sockaddr_un address = { AF_UNIX };
	int fd = socket(AF_UNIX, type, 0);

	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s%d", name, getpid());
	if (bind(fd, (void *)&address, sizeof(address)))
		err(1, "bind");
	return fd;
}

static void connect_to(int fd, int other)
{
	struct sockaddr_un address;
	socklen_t size = sizeof(address);

	if (getsockname(other, (void *)&address, &size) || connect(fd, (void *)&address, size))
		err(1, "connect");
}

static void sockets(void)
{
	int from = named_socket(SOCK_DGRAM, "from"), to = named_socket(SOCK_DGRAM, "to");
	int server = named_socket(SOCK_STREAM, "server"), queue = msgget(IPC_PRIVATE, 0600);
	struct iovec text = { "batched", 7 };
	struct mmsghdr batch[10] = {};
	struct msghdr one;

	CALL(WRITES, socketpair, AF_UNIX, SOCK_STREAM, 0, OUT);
	CALL(WRITES, getsockname, to, OUT, PUT(int, 500));
	CALL(WRITES, getsockname, to, OUT, PUT(int, 6));
	CALL(WRITES, getsockopt, to, SOL_SOCKET, SO_TYPE, OUT, PUT(int, 100));
	listen(server, 1);
	connect_to(named_socket(SOCK_STREAM, "client"), server);
	CALL(WRITES, accept4, server, OUT, PUT(int, 20), 0);

	connect_to(from, to);
	setsockopt(to, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int));
	send_text(from, "a datagram");
	CALL(DOUBTS, recvfrom, to, OUT, 4, MSG_PEEK | MSG_TRUNC, 0, 0);
	CALL(WRITES, recvfrom, to, OUT, 100, MSG_PEEK, OUT, PUT(int, 9));
	one = header(12);
	CALL(WRITES, recvmsg, to, holding(&one, sizeof(one)), 0);
	one = header(200);
	FAIL(SILENT, EAGAIN, recvmsg, to, holding(&one, sizeof(one)), MSG_DONTWAIT);

	for (int i = 0; i < 10; i++)
		batch[i].msg_hdr = (struct msghdr){ .msg_iov = &text, .msg_iovlen = 1 };
	CALL(WRITES, sendmmsg, from, holding(batch, sizeof(batch)), 9, 0);
	for (int i = 0; i < 10; i++)
		batch[i].msg_hdr = header(i % 2 ? 8 : 200);
	CALL(WRITES, recvmmsg, to, holding(batch, sizeof(batch)), 10, MSG_DONTWAIT, 0);

	msgsnd(queue, (long[]){ 3, -1, -1 }, 9, 0);
	CALL(WRITES, msgctl, queue, IPC_STAT, OUT);
	CALL(WRITES, msgrcv, queue, OUT, 100, 0, 0);
	msgctl(queue, IPC_RMID, NULL);
}

static void waiting(void)
{
	int watcher = epoll_create1(0), ends[2];
	struct pollfd polled[9];
	fd_set set = {};

	if (pipe(ends))
		err(1, "pipe");
	for (int i = 0; i < 9; i++)
		polled[i] = (struct pollfd){ ends[i % 2], POLLIN | POLLOUT, -1 };
	CALL(WRITES, ppoll, holding(polled, sizeof(polled)), 2, PUT(struct timespec, 9), 0, 8);
	CALL(DOUBTS, ppoll, holding(polled, sizeof(polled)), 9, 0, 0, 8);
	FD_SET(ends[0], &set);
	FD_SET(ends[1], &set);
	CALL(WRITES, pselect6, ends[1] + 1, holding(&set, sizeof(set)), holding(&set, sizeof(set)), 0,
	     PUT(struct timespec, 9), 0);
	CALL(DOUBTS, pselect6, FD_SETSIZE, 0, holding(&set, sizeof(set)), 0, 0, 0);
	epoll_ctl(watcher, EPOLL_CTL_ADD, ends[1], &(struct epoll_event){ EPOLLOUT, { .u64 = 7 } });
	CALL(WRITES, epoll_pwait, watcher, OUT, 8, -1, 0, 8);

	CALL(SILENT, futex, OUT, FUTEX_WAKE_PRIVATE, 1);
	CALL(WRITES, futex, OUT, FUTEX_WAKE_OP_PRIVATE, 1, 1, OUT, FUTEX_OP(FUTEX_OP_SET, 5, 0, 0));
	CALL(DOUBTS, futex, PUT(int, 0), FUTEX_LOCK_PI_PRIVATE, 0, 0);
}

static void processes(void)
{
	CALL(WRITES, clone, CLONE_PARENT_SETTID | SIGCHLD, 0, OUT);
	CALL(WRITES, wait4, -1, OUT, 0, OUT);
	CALL(WRITES, clone3, PUT(struct clone_args, CLONE_PIDFD | CLONE_PARENT_SETTID, (uintptr_t)OUT,
				 0, (uintptr_t)OUT, SIGCHLD), sizeof(struct clone_args));
	CALL(WRITES, waitid, P_ALL, 0, OUT, WEXITED, OUT);
	FAIL(DOUBTS, ECHILD, waitid, P_ALL, 0, OUT, WEXITED, 0);
	FAIL(SILENT, ECHILD, wait4, -1, OUT, 0, OUT);

	CALL(WRITES, prctl, PR_GET_NAME, OUT);
	CALL(WRITES, prctl, PR_GET_PDEATHSIG, OUT);
	CALL(WRITES, prlimit64, 0, RLIMIT_STACK, 0, OUT);
	CALL(WRITES, getrusage, RUSAGE_SELF, OUT);
	CALL(WRITES, times, OUT);
	CALL(WRITES, getresuid, OUT, OUT, OUT);
	CALL(SILENT, getgroups, 0, OUT);
	CALL(DOUBTS, capget, PUT(struct __user_cap_header_struct, _LINUX_CAPABILITY_VERSION_3), OUT);
	CALL(WRITES, getcpu, OUT, OUT);
	CALL(WRITES, sched_getaffinity, 0, 512, OUT);
	CALL(DOUBTS, sched_getattr, 0, OUT, 100, 0);
	CALL(WRITES, get_robust_list, 0, OUT, OUT);
	CALL(DOUBTS, mincore, arena, ARENA_SIZE, OUT);
	CALL(WRITES, process_vm_readv, getpid(), three_buffers(), 3,
	     PUT(struct iovec, "from afar", 9), 1, 0);
	CALL(WRITES, uname, OUT);
	CALL(WRITES, sysinfo, OUT);
	CALL(WRITES, getrandom, OUT, 300, 0);
}

static void signals_and_time(void)
{
	sigset_t set = {};

	CALL(WRITES, rt_sigaction, SIGUSR2, 0, OUT, 8);
	sigaddset(&set, SIGUSR2);
	CALL(WRITES, rt_sigprocmask, SIG_BLOCK, &set, OUT, 8);
	raise(SIGUSR2);
	CALL(DOUBTS, rt_sigpending, OUT, 8);
	CALL(WRITES, rt_sigtimedwait, &set, OUT, 0, 8);
	CALL(WRITES, sigaltstack, 0, OUT);
	CALL(WRITES, gettimeofday, OUT, OUT);
	CALL(WRITES, clock_gettime, CLOCK_MONOTONIC, OUT);
	CALL(WRITES, clock_getres, CLOCK_MONOTONIC, OUT);
	CALL(WRITES, getitimer, 0, OUT);
	CALL(WRITES, timer_create, CLOCK_MONOTONIC, 0, OUT);
	CALL(WRITES, timer_gettime, 0, OUT);
	CALL(WRITES, adjtimex, memset(OUT, 0, 208));
	CALL(SILENT, nanosleep, PUT(struct timespec, 0, 1000), OUT);
}

static void handle(int signal, siginfo_t *info, void *context)
{
}

static void await(pid_t pid, const char *file, const char *wanted)
{
	char path[64], text[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, file);
	for (;; usleep(5000)) {
		int fd = open(path, O_RDONLY);
		ssize_t size = read(fd, text, sizeof(text) - 1);

		close(fd);
		if (size < 0)
			_exit(1);
		text[size] = 0;
		if (*wanted == ')' ? !!strstr(text, wanted) : atoi(text) == atoi(wanted))
			return;
	}
}

#define QUOTE(text)	#text
#define NUMBER(name)	QUOTE(name)

/* It is stopped, goes on as restart_syscall(), and is then cut short by a handler. */
static void restarted_sleep(void)
{
	pid_t sleeper = getpid();

	if (!fork()) {
		await(sleeper, "syscall", NUMBER(SYS_nanosleep));
		kill(sleeper, SIGSTOP);
		await(sleeper, "stat", ") T");
		kill(sleeper, SIGCONT);
		await(sleeper, "stat", ") S");
		await(sleeper, "syscall", NUMBER(SYS_restart_syscall));
		_exit(kill(sleeper, SIGUSR1));
	}
	FAIL(WRITES, EINTR, nanosleep, PUT(struct timespec, 9999), OUT);
	wait(NULL);
}

static void raise_two(void)
{
	sigset_t set = {};

	sigaddset(&set, SIGUSR1);
	sigaddset(&set, SIGURG);
	sigprocmask(SIG_BLOCK, &set, NULL);
	raise(SIGUSR1);
	raise(SIGURG);
	/* The second frame is written before the first handler has begun. */
	sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static void handlers(void)
{
	struct sigaction action = { .sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_ONSTACK };
	stack_t stack = { .ss_sp = arena, .ss_size = ARENA_SIZE };
	static ucontext_t here, there;

	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGURG, &action, NULL);
	restarted_sleep();

	getcontext(&there);
	there.uc_stack = stack;
	there.uc_link = &here;
	makecontext(&there, raise_two, 0);
	begin("frames on the thread's stack", FRAMES);
	swapcontext(&here, &there);
	end();

	sigaltstack(&stack, NULL);
	begin("frames on the alternate stack", FRAMES);
	raise_two();
	end();
}

static void saved_registers(void)
{
#ifdef __x86_64__
	void *area = OUT;

	begin("fxsave", DOUBTS);
	asm volatile("fxsave (%0)" : : "r" (area) : "memory");
	end();
	if (!__builtin_cpu_supports("avx"))
		return;
	begin("xsave", DOUBTS);
	/* With the upper halves in use. */
	asm volatile("vpcmpeqd %%xmm1, %%xmm1, %%xmm1; vinsertf128 $1, %%xmm1, %%ymm15, %%ymm15;"
		     "xsave (%0); vzeroupper" : : "r" (area), "a" (7), "d" (0) : "memory", "xmm1", "xmm15");
	end();
#endif
}

int main(int argc, char **argv)
{
	long page = getauxval(AT_PAGESZ);

	arena = mmap(NULL, ARENA_SIZE + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		     -1, 0);
	log_fd = argc == 2 ? creat(argv[1], 0600) : -1;
	if (arena == MAP_FAILED || mprotect(arena + ARENA_SIZE, page, PROT_NONE) || log_fd < 0)
		err(1, "setting up");
	CALL(SILENT, getpid, 0);
	files();
	terminals();
	sockets();
	waiting();
	processes();
	signals_and_time();
	handlers();
	saved_registers();
	return 0;
}
