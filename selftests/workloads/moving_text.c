// SPDX-License-Identifier: GPL-2.0
/*
 * moving_text SCENE FUNCTION [WHEN]: calls FUNCTION twice, does something to the page
 * of code that it is in, and calls it three times more. With WHEN, it stops itself
 * "before" or "after" the change. FUNCTION is "plain", or "odd", which uprobes refuses.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE		65536
#define CODE		(PROT_READ | PROT_EXEC)
#define DATA		(PROT_READ | PROT_WRITE)
#define MOVED		__attribute__((noipa, section("moved"), aligned(64)))

typedef long function(long *counter);

extern char __start_moved[], __executable_start[];

static MOVED long plain(long *counter)
{
	return *counter = *counter * 3 + 0x1234;
}

#if defined(__x86_64__)
#define ODD "lock addq $0x1234, (%rdi); imul $3, (%rdi), %rax; mov %rax, (%rdi); ret"
#elif defined(__aarch64__)
#define ODD "ldxr x1, [x0]; add x1, x1, #0x123; stxr w2, x1, [x0]; cbnz w2, odd; ret"
#else
#define ODD "ldarx 4, 0, 3; addi 4, 4, 0x123; stdcx. 4, 0, 3; bne odd; blr"
#endif

function odd;
asm(".pushsection moved, \"ax\"; .balign 64; .type odd, %function\n"
    "odd: " ODD "; .size odd, . - odd; .popsection");

asm(".pushsection moved, 1, \"ax\"; .balign 65536; .popsection");

static function *called;
static long counter;

static void *map(void *at, int protection, int flags, int fd)
{
	void *memory = mmap(at, PAGE, protection, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

static char *executable(char *memory)
{
	__builtin___clear_cache(memory, memory + PAGE);
	if (mprotect(memory, PAGE, CODE))
		err(1, "mprotect");
	return memory;
}

static char *copy(void)
{
	return memcpy(map(NULL, DATA, MAP_PRIVATE, -1), __start_moved, PAGE);
}

static void move(void *from, void *to)
{
	if (mremap(from, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, to) == MAP_FAILED)
		err(1, "mremap");
}

static void call_in(char *page)
{
	called = (function *)(page + ((char *)called - __start_moved));
}

static void scene_remap(void)
{
	move(executable(copy()), __start_moved);
}

static void scene_refill(void)
{
	char *saved = copy();

	executable(memcpy(map(__start_moved, DATA, MAP_PRIVATE | MAP_FIXED, -1), saved, PAGE));
}

static void scene_shared(void)
{
	int fd = memfd_create("text", 0);

	if (write(fd, __start_moved, PAGE) != PAGE)
		err(1, "write");
	map(__start_moved, CODE, MAP_SHARED | MAP_FIXED, fd);
}

static void scene_elsewhere(void)
{
	call_in(executable(copy()));
}

static void scene_move(void)
{
	char *to = map(NULL, PROT_NONE, MAP_PRIVATE, -1);

	move(__start_moved, to);
	call_in(to);
}

static void scene_discard(void)
{
	if (madvise(__start_moved, PAGE, MADV_DONTNEED))
		err(1, "madvise");
}

static void scene_writable(void)
{
	if (mprotect(__start_moved, PAGE, DATA))
		err(1, "mprotect");
	executable(__start_moved);
}

/* What it sees of its own file goes into the result. */
static void scene_view(void)
{
	int fd = open("/proc/self/exe", O_RDONLY);
	unsigned char *file;
	struct stat status;

	fstat(fd, &status);
	file = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	counter += file[(char *)called - __executable_start];
}

static void child_calls(pid_t child)
{
	int status;

	if (waitpid(child, &status, 0) != child || status)
		errx(1, "the child ended with %#x", status);
}

/* The child forks again at once, and each then copies its code. */
static void scene_fork(void)
{
	pid_t child = fork();

	if (!child) {
		child = fork();
		scene_remap();
		called(&counter);
		if (child)
			child_calls(child);
		_exit(0);
	}
	child_calls(child);
}

static void scene_vfork(void)
{
	pid_t child = vfork();

	if (!child) {
		called(&counter);
		_exit(0);
	}
	child_calls(child);
}

static void *call_once(void *unused)
{
	return (void *)called(&counter);
}

static void scene_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, call_once, NULL);
	pthread_join(thread, NULL);
}

/* Far more than a small buffer holds, and then the first call of odd(). */
static void scene_fill(void)
{
	for (int i = 0; i < 200000; i++)
		plain(&counter);
	odd(&counter);
}

static volatile sig_atomic_t ended;

static void end(int signal)
{
	ended = 1;
}

static void *call_and_fork(void *unused)
{
	long own = 0;

	while (!ended) {
		pid_t child = fork();

		for (int i = 0; i < 20; i++) {
			plain(&own);
			odd(&own);
		}
		if (!child)
			_exit(0);
		child_calls(child);
	}
	return NULL;
}

/* Threads and their children call both functions, until SIGTERM. */
static void scene_busy(void)
{
	pthread_t thread;

	signal(SIGTERM, end);
	pthread_create(&thread, NULL, call_and_fork, NULL);
	call_and_fork(NULL);
	pthread_join(thread, NULL);
}

#define SCENE(name) { #name, scene_##name }

static const struct {
	const char *name;
	void (*play)(void);
} scenes[] = {
	SCENE(remap), SCENE(refill), SCENE(shared), SCENE(elsewhere), SCENE(move), SCENE(discard),
	SCENE(writable), SCENE(view), SCENE(fork), SCENE(vfork), SCENE(thread), SCENE(busy),
	SCENE(fill), {}
};

static void stop_if(const char *when, const char *now)
{
	if (when && !strcmp(when, now))
		raise(SIGSTOP);
}

int main(int argc, char **argv)
{
	int scene = 0;

	while (argc > 2 && scenes[scene].name && strcmp(scenes[scene].name, argv[1]))
		scene++;
	if (argc < 3 || !scenes[scene].name)
		errx(2, "no such scene");
	called = strcmp(argv[2], "odd") ? plain : odd;
	for (int i = 0; i < 5; i++) {
		if (i == 2) {
			stop_if(argv[3], "before");
			scenes[scene].play();
			stop_if(argv[3], "after");
		}
		called(&counter);
	}
	printf("%ld\n", counter);
	return 0;
}
