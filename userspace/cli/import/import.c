// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

#include "cli/common/cli.h"
#include "cli/common/output.h"
#include "cli/import/capture.h"
#include "lib/record/writer.h"

#define DEFAULT_INPUT	"perf.data"

static const char help[] =
	"Usage: itrace import [OPTION...] [PERF.DATA]\n"
	"Turn perf's recording of Intel PT or CoreSight ETM into a branch trace, with the\n"
	"cycles that the hardware counted.\n"
	"\n"
	"  -o, --output FILE     write to FILE (default " DEFAULT_FILE "; - is standard output)\n"
	"      --sysroot DIR     look for programs and libraries under DIR first\n"
	"\n"
	"PERF.DATA is perf's file or folder, or - for standard input. The default is " DEFAULT_INPUT ".\n"
	"\n"
	"Example:\n"
	"  perf record -e intel_pt/cyc/u -- ./prog\n"
	"  itrace import && itrace report\n";

static void guard_input(const struct destination *destination, const char *name, const void *file)
{
	const struct stat *input = &((const struct perf_file *)file)->status;
	struct stat status;

	if (!fstatat(destination->folder, name, &status, AT_SYMLINK_NOFOLLOW) &&
	    is_same_file(&status, input))
		die("%s%s is the recording itself; choose another output", destination->path,
		    name + strlen(destination->name));
	output_refuse_program(destination, name);
}

static struct queue *next_due(const struct capture *capture)
{
	struct queue *first = NULL;

	for (size_t i = 0; i < capture->queues.count; i++) {
		struct queue *queue = capture->queues.entries[i];

		if (!queue->finished && (!first || queue->due < first->due))
			first = queue;
	}
	return first;
}

static void decode_all(struct capture *capture, const struct trace_decoder *decoder)
{
	struct queue *queue;

	for (size_t i = 0; i < capture->queues.count; i++)
		queue_begin(capture->queues.entries[i], capture->first_time);
	while ((queue = next_due(capture)))
		decoder->decode(capture, queue);
	/* One CPU's buffer may have held another's trace. */
	for (size_t i = 0; i < capture->queues.count; i++)
		track_rest(&((struct queue *)capture->queues.entries[i])->track);
	traced_system_stop(&capture->system, capture->file.cut ? ITRACE_LOST_MISSING : 0);
}

static void warn_of_file(const struct capture *capture)
{
	const struct binaries *binaries = &capture->system.binaries;
	const char *path = capture->file.path;

	if (capture->file.cut)
		say("warning: %s is cut short; was perf killed?", path);
	if (capture->file.damages)
		say("warning: %s is damaged, so some of its records were passed over", path);
	if (capture->lost_records)
		say("warning: perf lost %" PRIu64 " records; record with a larger -m",
		    capture->lost_records);
	if (binaries->unchecked)
		say("warning: perf has recorded no build id for %s%s, so another build may go unnoticed",
		    binaries->first_unchecked, binaries->unchecked > 1 ? " and others" : "");
}

static void import(struct capture *capture, const char *output)
{
	const struct trace_decoder *decoder = capture->kind == CAPTURE_PT ? &pt_decoder : &etm_decoder;
	struct traced_system *system = &capture->system;
	struct chunk_sink *sink = &system->sink;
	int fd = output_open_trace(output, (struct output_guard){ guard_input, &capture->file });

	if (isatty(fd))
		die("a trace is not for a terminal; name a file with -o");
	capture_survey(capture);
	decoder->prepare(capture);
	if (getrandom(&sink->group, sizeof(sink->group), 0) < 0)
		die("cannot get a random number: %m");
	check(itrace_writer_open(&sink->writer, fd, capture->queues.count));
	writer_seek_no_symbols(sink->writer);
	sink->machine = decoder->machine;
	sink->flags |= ITRACE_CHUNK_IMPORTED;
	system->binaries.writer = sink->writer;
	system->binaries.machine = decoder->machine;
	system->binaries.recorded = capture->file.status.st_mtim;
	kcore_open(&system->kcore, capture->file.folder, sink->writer);

	decode_all(capture, decoder);
	warn_of_file(capture);
	if (!sink->chunks)
		die("nothing in %s could be decoded", capture->file.path);
	check(itrace_writer_close(sink->writer, true));
	if (close(fd))
		die("cannot write to %s: %m", output);
	output_commit();
	if (sink->gaps)
		say("warning: the trace has gaps (%" PRIu64 "); 'itrace info' lists them", sink->gaps);
	if (isatty(STDERR_FILENO))
		say("imported %" PRIu64 " instructions into %s", sink->instructions, output);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "sysroot", required_argument, NULL, OPTION_OWN },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	static struct capture capture;
	struct finder *finder = &capture.system.binaries.finder;
	const char *output = DEFAULT_FILE, *sysroot = NULL;
	int option;

	while ((option = next_option(argc, argv, ":ho:", options)) != -1) {
		if (option == 'o')
			output = optarg;
		else
			sysroot = optarg;
	}
	if (argc - optind > 1)
		usage_error("one recording is imported at a time");
	finder->asks_servers = true;
	finder->root = sysroot ? open(sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC) : OWN_ROOT;
	if (sysroot && finder->root < 0)
		die("%s: %m", sysroot);
	/* Each binary stays open. */
	raise_file_limit();
	capture_open(&capture, optind < argc ? argv[optind] : DEFAULT_INPUT);
	import(&capture, output);
	return EXIT_SUCCESS;
}

const struct command command_import = {
	"import", "turn perf's Intel PT or CoreSight recording into a trace", help, run
};
