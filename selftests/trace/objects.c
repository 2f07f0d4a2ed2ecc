// SPDX-License-Identifier: GPL-2.0
/* A group's "objects" file, and the symbols that the library's writer gets through it. */
/* selftest: repeat oldest */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "test.h"

/* The program is alone on a file system that the test may unmount. */
FIXTURE(objects) { char *folder, *program; };

FIXTURE_SETUP(objects)
{
	self->folder = scratch("mount");
	self->program = format("%s/program", self->folder);
	ASSERT_EQ(0, mkdir(self->folder, 0700) || unshare(CLONE_NEWNS) ||
		     mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
		     mount("none", self->folder, "tmpfs", 0, NULL));
	ASSERT_EQ(0, shell(format("cp %s %s", workload("libc_mix-static"), self->program))->status);
}

FIXTURE_TEARDOWN(objects) {}

enum way { BY_PATH, IN_CHROOT, FROM_MEMFD };

static pid_t start(const char *group, const char *folder, enum way way)
{
	char *program = format("%s/program", folder), *image;
	pid_t child = fork_child();
	size_t size;
	int file;

	if (child)
		return child;
	dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
	close_range(STDERR_FILENO + 1, ~0U, 0);
	group_set(group_at(group), "enable", format("exec:%d", getpid()));
	if (way == FROM_MEMFD) {
		image = read_file(program, &size);
		file = memfd_create("program", MFD_CLOEXEC);
		if (write(file, image, size) == size)
			fexecve(file, ARGV(program, "1"), environ);
	} else if (way == IN_CHROOT) {
		if (!chroot(folder))
			execv("/program", ARGV(program, "1"));
	} else {
		execv(program, ARGV(program, "1"));
	}
	err(1, "%s", program);
}

/* As with a ring, no buffer is read until the program and its file system are gone. */
static void expect_names(struct __test_metadata *_metadata, const char *folder, enum way way)
{
	struct itrace_session *session;
	struct itrace_writer *writer;
	struct itrace_reader *reader;
	char *trace = scratch("trace");
	unsigned int in_main = 0;
	double began;

	ASSERT_EQ(0, itrace_session_open(&session));
	ASSERT_EQ(0, itrace_writer_open(&writer, creat(trace, 0600), itrace_session_buffers(session)));
	ASSERT_EQ(0, itrace_writer_follow(writer, session));
	began = seconds_now();
	wait_child(start(itrace_session_name(session), folder, way));
	/* The program outlasts the writer's use of it, unless that took longer than it may wait. */
	EXPECT_TRUE(seconds_now() - began < 1 ? !umount(folder) : eventually(!umount(folder)));

	for (unsigned int i = 0; i < itrace_session_buffers(session); i++) {
		int buffer = itrace_session_open_buffer(session, i);

		while (itrace_writer_read(writer, i, buffer) > 0)
			;
		close(buffer);
	}
	ASSERT_EQ(0, itrace_writer_close(writer, true));
	itrace_session_close(session);

	reader = trace_open(trace);
	for_each_event_of(event, reader, ITRACE_EVENT_INSN)
		in_main += !strcmp(trace_symbol(reader, event), "main");
	EXPECT_GT(in_main, 0);
}

TEST_F(objects, names_outlast_the_file) { expect_names(_metadata, self->folder, BY_PATH); }
TEST_F(objects, names_outlast_a_chroot) { expect_names(_metadata, self->folder, IN_CHROOT); }
TEST_F(objects, names_outlast_a_memfd) { expect_names(_metadata, self->folder, FROM_MEMFD); }

static int open_objects(const struct group *group)
{
	return open(format("%s/objects", group->debugfs), O_RDONLY | O_CLOEXEC);
}

TEST_F(objects, nothing_is_kept_without_a_reader)
{
	struct group *group = group_open("fast");

	wait_child(start(group->name, self->folder, BY_PATH));
	EXPECT_EQ(0, umount(self->folder));
	EXPECT_EQ(0, poll(&(struct pollfd){ open_objects(group), POLLIN, 0 }, 1, 0));
	group_close(group);
}

TEST_F(objects, a_late_reader_holds_up_nobody_and_gets_the_file)
{
	struct group *group = group_open("fast");
	int objects = open_objects(group);
	struct stat wanted, got;
	union {
		struct itrace_object_offer header;
		char bytes[ITRACE_OBJECT_OFFER_MAX];
	} offer;

	EXPECT_EQ(EBUSY, open_objects(group) < 0 ? errno : 0);
	wait_child(start(group->name, self->folder, BY_PATH));
	/* The file is not busy. */
	EXPECT_EQ(0, close(open(self->program, O_WRONLY)));

	EXPECT_EQ(EINVAL, read(objects, &offer, sizeof(offer) - 1) < 0 ? errno : 0);
	ASSERT_GT(read(objects, &offer, sizeof(offer)), 0);
	ASSERT_EQ(0, stat(self->program, &wanted) || fstat(offer.header.fd, &got));
	EXPECT_TRUE(wanted.st_dev == got.st_dev && wanted.st_ino == got.st_ino);
	EXPECT_TRUE(fcntl(offer.header.fd, F_GETFL) & O_PATH);
	close(objects);
	group_close(group);
}

TEST_F(objects, a_reader_that_never_comes_loses_the_mount)
{
	struct group *group = group_open("fast");
	int objects = open_objects(group);

	ASSERT_GE(objects, 0);
	wait_child(start(group->name, self->folder, BY_PATH));
	EXPECT_TRUE(eventually(!umount(self->folder)));
	close(objects);
	group_close(group);
}

TEST_HARNESS_MAIN
