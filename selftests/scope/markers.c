// SPDX-License-Identifier: GPL-2.0
/* SDT markers: their arguments, their semaphores, and Python's. */
/* selftest: repeat */
#include <glob.h>

#include "support/recorder.h"
#include "support/scenes.h"
#include "support/symbols.h"
#include "test.h"

/* Only there do operands name symbols. */
#ifdef __x86_64__
#define SYMBOLS		"forms:symbols 0xa 0x1e 0x28\n"
#define ABSOLUTE	"forms:absolute 0xa -20 0x1e 0x1e\n"
#define THREAD		"forms:thread 0x1e -20 0x28\nforms:thread_local 0xa 0xffffffffffffffec\n"
#else
#define SYMBOLS		""
#define ABSOLUTE	""
#define THREAD		""
#endif

/* The file itself. The foreign guests have no link to it. */
static char *python_path(void)
{
	static glob_t found;

	if (!found.gl_pathc && glob("/usr/bin/python3.[0-9][0-9]", 0, NULL, &found))
		errx(1, "there is no Python");
	return found.gl_pathv[0];
}

/* A line for each hit. */
static char *hits(const char *pattern)
{
	struct itrace_reader *reader = trace_open(pattern);
	char *text = "";

	for_each_event_of(event, reader, ITRACE_EVENT_MARKER) {
		text = format("%s%s:%s", text, event->marker.provider, event->marker.name);
		for (size_t i = 0; i < event->marker.arg_count; i++)
			text = format(event->marker.unreadable >> i & 1 ? "%s ?" :
				      event->marker.is_signed >> i & 1 ? "%s %ld" : "%s %#lx",
				      text, event->marker.args[i]);
		text = format("%s\n", text);
	}
	return text;
}

TEST(every_operand_form)
{
	char *path = record(format("--sdt *:* -- %s", workload("operands")));

	EXPECT_STREQ("forms:none\n"
		     "forms:registers 0x8877665544332211 0x44332211 0x2211 0x11 0x22\n"
		     "forms:signs -2 -2 -2 -2 0xfffffffe 0xfe\n"
		     "forms:constants -7 0x2a 0x100000000\n"
		     "forms:memory 0xa -20 -5 0xec\n"
		     "forms:indexed 0x1e -20 0x28\n"
		     SYMBOLS ABSOLUTE
		     "other:unreadable ? 0x2\n"
		     "other:twelve 0x1 0x2 0x3 0x4 0x5 0x6 0x7 0x8 0x9 0xa 0xb 0xc\n"
		     THREAD, hits(path));
	EXPECT_STREQ("[\"forms\",[-7,42,4294967296]][\"other\",[null,2]]",
		     query("convert -f jsonl", path,
			   "select(.name | IN(\"constants\", \"unreadable\")) | [.provider, .args]"));
}

TEST(globs)
{
	char *path = record(format("--sdt f*:s* --sdt forms:n?ne -- %s", workload("operands")));

	EXPECT_STREQ("forms:none\n"
		     "forms:signs -2 -2 -2 -2 0xfffffffe 0xfe\n"
		     SYMBOLS, hits(path));
}

/* On x86 the argument is symbol(%rip), at a random address. */
TEST(library_loaded_later)
{
	char *words = format("--start sym:never_called --sdt %s -- %s plugin %s",
			     "plugin:worked@libplugin.so", workload("scenes"),
			     workload("libplugin.so"));

	EXPECT_STREQ("plugin:worked 1\nplugin:worked 2\nplugin:worked 1\nplugin:worked 2\n",
		     hits(record(words)));
}

/* Outside a window no step comes by itself at which the thread could wait. */
TEST(flood_waits_for_the_reader)
{
	char *path = workload("scenes");
	struct process *process = process_spawn(ARGV(path, "flood", "6000"));
	struct group *group = group_open("fast");
	struct itrace_reader *reader;
	uint64_t count = 0;

	group_set(group, "buffer_size_kb", "64");
	group_set(group, "wait_for_start", "1");
	group_set(group, "events", format("marker %lx+%s scenes:flood %s",
					  file_offset(path, marker_address(path, "flood")),
					  symbol_place(path, "scenes_flood_semaphore"),
					  "8@" ISA_FIRST_ARGUMENT
					  " -8@" ISA_CONSTANT(-1000000000000000000)));
	group_set(group, "enable", format("exec:%d", process->pid));
	process_release(process);
	ASSERT_TRUE(eventually(group_stat(group, "waits")));
	reader = trace_open(group_drain(group));
	EXPECT_EQ(0, process_wait(process)->status);

	for_each_event_of(event, reader, ITRACE_EVENT_MARKER)
		ASSERT_EQ(count++, event->marker.args[0]);
	EXPECT_EQ(6000, count);
	EXPECT_EQ(0, trace_finish(reader).lost);
}

#define GC_WINDOW "--start sdt:python:gc__start --stop sdt:python:gc__done"

TEST(python_collection)
{
	char *path = record(format(GC_WINDOW " --nth 1 -- %s -I -S -c pass", python_path()));
	struct sequence got = sequence_read(path);
	const struct executed *last = &got.list[got.count - 1];

	ASSERT_GT(got.count, 1000);
	EXPECT_EQ(1, got.windows);
	EXPECT_EQ(marker_address(python_path(), "gc__start"), got.list[0].address);
	EXPECT_EQ(ISA_NOP, got.list[0].code.bytes[0]);
	EXPECT_EQ(marker_address(python_path(), "gc__done"),
		  last->next_ip - last->code.ip + last->address);
}

/* Records the one collection of an interpreter that was running before. Each is the same. */
static char *record_collection(const char *options, struct cut sites)
{
	char *const script =
		"import _signal, gc, posix\n"
		"gc.disable()\n"
		"_signal.pthread_sigmask(_signal.SIG_BLOCK, [10])\n"
		"gc.collect()\n"
		"for n in range(7): cycle = []; cycle.append(cycle)\n"
		"posix.write(1, b'ready')\n"
		"_signal.sigwait([10])\n"
		"posix._exit(gc.collect(0))\n";
	struct process *python = process_spawn(ARGV("env", "PYTHONHASHSEED=0", python_path(), "-S",
						    "-c", script));
	struct recording recording;

	process_release(python);
	if (!eventually(*read_file(python->out_path, NULL)))
		errx(1, "Python did not start");
	recording = record_start(format("%s -p %d", options, python->pid));
	if (!eventually(peek(python->pid, sites.start) == ISA_BREAKPOINT &&
			peek(python->pid, sites.stop) == ISA_BREAKPOINT))
		errx(1, "no probes: %s", read_file(recording.process->err_path, NULL));
	kill(python->pid, SIGUSR1);
	if (process_wait(python)->status != W_EXITCODE(6, 0))
		errx(1, "Python ended with status %#x", python->status);
	return record_finish(recording, 0);
}

TEST(python_collection_on_attach)
{
	struct cut sites = {
		python_path(), marker_address(python_path(), "gc__start"),
		marker_address(python_path(), "gc__done"),
	};
	char *whole = record_collection("--sdt python:gc__*", sites);

	EXPECT_STREQ("python:gc__start 0\npython:gc__done 6\n", hits(whole));
	EXPECT_TRUE(sequence_equal(sequence_read(record_collection(GC_WINDOW, sites)),
				   sequence_cut(sequence_read(whole), sites), SAME_CODE));
}

TEST_HARNESS_MAIN
