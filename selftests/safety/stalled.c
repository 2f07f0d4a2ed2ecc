// SPDX-License-Identifier: GPL-2.0
/*
 * A file system that stops answering must hold up only those who use it.
 *
 * selftest: x86 on=6.1,6.12
 */
#include <elf.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <pthread.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "test.h"

#define PAGE	4096
#define RET	0xc3
/* More than a workqueue runs at once. */
#define CROWD	600

FIXTURE(stalled) { struct group *group; int device; char *file; };

static void answer(int device, const struct fuse_in_header *request, int error, const void *data,
		   size_t size)
{
	struct fuse_out_header header = { sizeof(header) + size, -error, request->unique };

	if (writev(device, (struct iovec []){ { &header, sizeof(header) }, { (void *)data, size } },
		   2) < 0)
		err(1, "answering request %u", request->opcode);
}

/* Every name is a file of two pages of returns. Serves until the first page is asked for. */
static void serve_until_stalled(int device)
{
	static const struct fuse_entry_out entry = {
		.nodeid = 2, .entry_valid = 3600, .attr_valid = 3600,
		.attr = { .ino = 2, .size = 2 * PAGE, .mode = S_IFREG | 0555, .nlink = 1 },
	};
	static const struct fuse_init_out init = {
		.major = FUSE_KERNEL_VERSION, .minor = FUSE_KERNEL_MINOR_VERSION,
	};
	static const struct fuse_open_out opened;
	static uint64_t buffer[FUSE_MIN_READ_BUFFER];
	const struct fuse_in_header *request = (void *)buffer;
	const struct fuse_read_in *wanted = (void *)(request + 1);
	char page[PAGE];

	memset(page, RET, sizeof(page));
	while (read(device, buffer, sizeof(buffer)) > 0) {
		if (request->opcode == FUSE_INIT)
			answer(device, request, 0, &init, sizeof(init));
		else if (request->opcode == FUSE_LOOKUP)
			answer(device, request, 0, &entry, sizeof(entry));
		else if (request->opcode == FUSE_OPEN)
			answer(device, request, 0, &opened, sizeof(opened));
		else if (request->opcode != FUSE_READ)
			answer(device, request, ENOSYS, NULL, 0);
		else if (wanted->offset)
			answer(device, request, 0, page, sizeof(page));
		else
			return;
	}
	err(1, "reading a request");
}

FIXTURE_SETUP(stalled)
{
	char *folder = scratch("fuse");

	ASSERT_EQ(0, shell("modprobe --dirname=\"$ITRACE_KERNEL_ROOT\" fuse")->status);
	self->group = group_open("fast");
	self->file = format("%s/code", folder);
	self->device = open("/dev/fuse", O_RDWR | O_CLOEXEC);
	ASSERT_EQ(0, mkdir(folder, 0700) || unshare(CLONE_NEWNS) ||
		     mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
		     mount("stalled", folder, "fuse", 0,
			   format("fd=%d,rootmode=40000,user_id=0,group_id=0", self->device)));
}

FIXTURE_TEARDOWN(stalled)
{
	close(self->device);
	group_close(self->group);
}

/* The program runs the second page, and only the search for a build id reads the first. */
TEST_F(stalled, mapping)
{
	pid_t child = fork_child();

	if (!child) {
		char *code;
		int file;

		close(self->device);
		file = open(self->file, O_RDONLY);
		code = mmap(NULL, 2 * PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
		close(file);
		group_set(self->group, "enable", format("%d", getpid()));
		((void (*)(void))(code + PAGE))();
		_exit(0);
	}
	serve_until_stalled(self->device);

	/* Placing a breakpoint takes the child's mmap lock. */
	EXPECT_EQ(0, group_write(self->group, "events",
				 format("stop %#lx@/proc/self/exe",
					(uintptr_t)answer - getauxval(AT_PHDR) + sizeof(Elf64_Ehdr))));
	EXPECT_EQ(0, group_write(self->group, "disable", "all"));
	EXPECT_EQ(0, wait_child(child));
}

struct crowd {
	pthread_barrier_t traced;
	char *code;
};

static void *call_when_traced(void *data)
{
	struct crowd *crowd = data;

	pthread_barrier_wait(&crowd->traced);
	((void (*)(void))(crowd->code + PAGE))();
	return NULL;
}

static int threads_in_state(pid_t pid, char state)
{
	return atoi(shell(format("cat /proc/%d/task/*/stat | grep -c ') %c '", pid, state))->out);
}

static int lookup_kthreads(void)
{
	return atoi(shell("cat /proc/[0-9]*/comm | grep -cx itrace_lookup")->out);
}

TEST_F(stalled, crowd)
{
	struct group *other = group_open("fast");
	pid_t child = fork_child();

	if (!child) {
		struct crowd crowd;
		pthread_t thread;
		int file;

		close(self->device);
		file = open(self->file, O_RDONLY);
		crowd.code = mmap(NULL, 2 * PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
		close(file);
		/* The server will not be there to answer. */
		(void)*(volatile char *)(crowd.code + PAGE);
		pthread_barrier_init(&crowd.traced, NULL, CROWD + 1);
		for (int i = 0; i < CROWD; i++)
			pthread_create(&thread, NULL, call_when_traced, &crowd);
		group_set(self->group, "enable", format("%d", getpid()));
		call_when_traced(&crowd);
		_exit(0);
	}
	serve_until_stalled(self->device);
	ASSERT_TRUE(eventually(threads_in_state(child, 'D') == CROWD + 1));

	EXPECT_EQ(0, group_run(other, ARGV("true"))->status);

	/* Workers end with their threads, though the file system never answers. */
	EXPECT_GT(lookup_kthreads(), CROWD / 2);
	kill(child, SIGKILL);
	EXPECT_TRUE(eventually(lookup_kthreads() < 10));
	group_close(other);
}

TEST_F(stalled, rule)
{
	pid_t child = fork_child();

	if (!child) {
		close(self->device);
		_exit(group_write(self->group, "events", format("stop 0@%s", self->file)));
	}
	serve_until_stalled(self->device);

	EXPECT_EQ(0, group_write(self->group, "disable", "all"));
	EXPECT_STREQ("", group_get(self->group, "events"));
	EXPECT_EQ(0, waitpid(child, NULL, WNOHANG));
}

TEST_HARNESS_MAIN
