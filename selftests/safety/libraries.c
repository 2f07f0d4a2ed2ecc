// SPDX-License-Identifier: GPL-2.0
/*
 * Threads that load and unload hundreds of libraries, more than a span has slots
 * for. A soft lockup would be in the kernel's log, which fails the program.
 *
 * selftest: long on=6.12
 */
#include <dlfcn.h>
#include <pthread.h>

#include "test.h"

#define LIBRARIES	400
#define ROUNDS		2

static void *load_and_unload(void *folder)
{
	void *handles[LIBRARIES];

	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < LIBRARIES; i++) {
			handles[i] = dlopen(format("%s/%d.so", (char *)folder, i), RTLD_NOW);
			if (!handles[i])
				errx(1, "%s", dlerror());
		}
		for (int i = 0; i < LIBRARIES; i++)
			dlclose(handles[i]);
	}
	return NULL;
}

TEST(come_and_go)
{
	struct group *group = group_open("fast");
	char *folder = scratch("libraries");
	struct itrace_reader *reader;
	pid_t child;

	ASSERT_EQ(0, shell(format("mkdir %s && cd %s && tee {1..%d}.so < %s > 0.so", folder, folder,
				  LIBRARIES - 1, workload("libplugin.so")))->status);
	group_set(group, "mode", "branch");
	child = fork_child();
	if (!child) {
		pthread_t thread;

		group_set(group, "enable", format("%d", getpid()));
		pthread_create(&thread, NULL, load_and_unload, folder);
		load_and_unload(folder);
		_exit(pthread_join(thread, NULL));
	}
	ASSERT_TRUE(eventually(*group_get(group, "enable")));
	reader = trace_open(group_drain(group));
	EXPECT_EQ(0, wait_child(child));

	for_each_event_of(event, reader, ITRACE_EVENT_BRANCH)
		ASSERT_NE(NULL, event->insn.code->map);
	EXPECT_EQ(0, trace_finish(reader).lost);
	EXPECT_NE(NULL, itrace_object_at(reader, LIBRARIES));
	group_close(group);
}

TEST_HARNESS_MAIN
