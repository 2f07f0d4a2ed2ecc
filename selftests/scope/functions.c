// SPDX-License-Identifier: GPL-2.0
/* "record --function" and its kin, on a position-independent program at a random address. */
/* selftest: on=6.12 long=exceptions */
#include "support/recorder.h"
#include "support/scenes.h"
#include "support/symbols.h"
#include "test.h"

#define ENGINES ARGV("fast", "trap")

static struct sequence record_scene(const char *options, const char *scene)
{
	return sequence_read(record(format("%s -- %s %s", options, workload("scenes"), scene)));
}

FIXTURE(scene) {};
FIXTURE_SETUP(scene) {}
FIXTURE_TEARDOWN(scene) {}

FIXTURE_VARIANT(scene) { char *name; uint64_t calls; };
#define SCENE(name, calls) FIXTURE_VARIANT_ADD(scene, name) { #name, calls }

SCENE(recursion, 3);
SCENE(longjmp, 2);
SCENE(exceptions, 2);
SCENE(signals, 4);
SCENE(signal_stack, 4);
SCENE(threads, 9);
SCENE(fork, 2);

TEST_F(scene, each_call_from_entry_to_return)
{
	struct sequence wanted = scene_calls(variant->name);

	ASSERT_EQ(variant->calls, wanted.windows);
	for (char *const *engine = ENGINES; *engine; engine++) {
		char *options = format("--engine %s --function target", *engine);

		EXPECT_TRUE(sequence_equal(record_scene(options, variant->name), wanted, SAME_CODE))
			TH_LOG("%s engine", *engine);
	}
}

TEST(cxx_names)
{
	char *path = workload("scenes"), *mangled = "_ZN6shapes6Circle4drawEi";
	struct sequence wanted = sequence_cut(sequence_whole(ARGV(path, "member"), false),
		(struct cut) { path, symbol_address(path, mangled), .caller = "scene_" });

	for (char *const *name = ARGV("shapes::Circle::draw", "shapes::Circle::draw(int)", mangled);
	     *name; name++) {
		struct sequence got = record_scene(format("--function %s", *name), "member");

		EXPECT_TRUE(sequence_equal(got, wanted, SAME_CODE)) TH_LOG("as %s", *name);
	}
}

TEST(nth_counts_all_threads_and_count_each)
{
	struct sequence got = record_scene("--function target --nth 5", "threads");

	EXPECT_EQ(1, got.windows);
	EXPECT_EQ(got.list[0].tid, got.list[got.count - 1].tid);
	got = record_scene("--function target --skip 2 --count 3", "threads");
	EXPECT_EQ(9 * 3, got.count);
	EXPECT_EQ(9 * 2, got.skipped);
}

/* It is loaded twice, and each time its constructor makes the first call. */
TEST(library_loaded_later)
{
	char *plugin = workload("libplugin.so"), *scene = format("plugin %s", plugin);
	struct sequence whole = sequence_whole(ARGV(workload("scenes"), "plugin", plugin), false);
	struct sequence calls = sequence_cut(whole, (struct cut) {
		plugin, symbol_address(plugin, "plugin_work"), .caller = "scene_",
	});
	struct sequence inside =
		record_scene("--function scene_plugin --range @libplugin.so", scene);
	size_t count = 0;

	ASSERT_EQ(4, calls.windows);
	for (char *const *name = ARGV("plugin_work@*", "plugin_work@libplugin.so"); *name; name++) {
		struct sequence got = record_scene(format("--function %s", *name), scene);

		EXPECT_TRUE(sequence_equal(got, calls, SAME_CODE)) TH_LOG("as %s", *name);
	}

	for (size_t i = 0; i < whole.count; i++) {
		if (strcmp(whole.list[i].object, plugin))
			continue;
		ASSERT_LT(count, inside.count);
		ASSERT_EQ(whole.list[i].address, inside.list[count++].address);
	}
	EXPECT_EQ(count, inside.count);
}

TEST(excluded_object_is_counted)
{
	struct sequence wanted = scene_calls("longjmp"), kept = wanted;

	kept.count = 0;
	for (size_t i = 0; i < wanted.count; i++)
		if (strstr(wanted.list[i].object, "libc.so"))
			kept.skipped++;
		else
			kept.list[kept.count++] = wanted.list[i];
	ASSERT_GT(kept.skipped, 0);
	EXPECT_TRUE(sequence_equal(record_scene("--function target --exclude libc.so.6", "longjmp"),
				   kept, SAME_CODE));
}

static struct recording attach(struct process *server)
{
	struct recording recording =
		record_start(format("--function target --sdt scenes:served -p %d", server->pid));

	if (!server_becomes(server, true))
		errx(1, "no probes: %s", read_file(recording.process->err_path, NULL));
	return recording;
}

TEST(running_process)
{
	struct process *server = server_start();
	struct recording recording = attach(server);

	EXPECT_STREQ(PROBED, server_ask(server));
	kill(recording.process->pid, SIGINT);
	EXPECT_TRUE(sequence_equal(sequence_read(record_finish(recording, 0)), scene_calls("once"),
				   SAME_CODE));
	EXPECT_STREQ(UNTOUCHED, server_ask(server));
	server_stop(server);
}

TEST(killed_recorder_leaves_no_probe)
{
	struct process *server = server_start();
	struct recording recording = attach(server);

	EXPECT_STREQ(PROBED, server_ask(server));
	kill(recording.process->pid, SIGKILL);
	record_finish(recording, 128 + SIGKILL);
	EXPECT_TRUE(server_becomes(server, false));
	EXPECT_STREQ(UNTOUCHED, server_ask(server));
	server_stop(server);
}

TEST_HARNESS_MAIN
