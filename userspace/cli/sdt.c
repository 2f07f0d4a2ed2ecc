// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <limits.h>

#include "cli/common/cli.h"
#include "formats/print.h"
#include "resolve/markers.h"
#include "resolve/process.h"

static const char help[] =
	"Usage: itrace sdt list OBJECT...\n"
	"       itrace sdt list -p PID[,PID...]\n"
	"List the SDT markers of programs and libraries, or of all that a process has loaded.\n"
	"\n"
	"  -p, --pid PID,...  the objects of these processes\n"
	"\n"
	"Each site has a line, with tabs between PROVIDER:NAME, its address as linked, that of\n"
	"its semaphore or 0x0, its arguments and its object.\n"
	"\n"
	"Example:\n"
	"  itrace sdt list /usr/bin/python3\n"
	"  itrace record --sdt 'python:gc__*' -- python3 job.py\n";

static void list_markers(struct image *image)
{
	const struct marker *marker;

	for_each_item(marker, image_markers(image)) {
		print_name(stdout, marker->name);
		printf("\t0x%" PRIx64 "\t0x%" PRIx64 "\t", marker->address, marker->semaphore);
		print_name(stdout, marker->arguments);
		putchar('\t');
		print_name(stdout, image->path);
		putchar('\n');
	}
}

static void add_process(struct process *all, const char *text)
{
	const struct loaded *loaded;
	struct process process;
	char *end;
	long long pid = strtoll(text, &end, 10);

	if (*end || pid <= 0 || pid > INT_MAX)
		usage_error("-p takes positive numbers, not '%s'", text);
	errno = -process_read(&process, pid);
	if (errno)
		die("process %lld: %m", pid);
	for_each_item(loaded, &process.objects)
		process_add(all, loaded->image);
	process_destroy(&process);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' }, { "help", no_argument, NULL, 'h' }, {}
	};
	const struct loaded *loaded;
	struct process all = {};
	bool any = false;

	raise_file_limit();
	while (next_option(argc, argv, ":hp:", options) != -1) {
		for (char *pid = strtok(optarg, SEPARATORS); pid; pid = strtok(NULL, SEPARATORS)) {
			add_process(&all, pid);
			any = true;
		}
	}
	if (optind == argc || strcmp(argv[optind++], "list") != 0)
		usage_error("the only thing that sdt does is 'list'");
	if (optind == argc && !any)
		usage_error("nothing to list: give an object, or -p PID");
	for (; optind < argc; optind++) {
		struct image *image = image_get(argv[optind], NULL, 0);

		if (!image)
			die("%s: %s", argv[optind], itrace_error());
		process_add(&all, image);
	}
	for_each_item(loaded, &all.objects)
		list_markers(loaded->image);
	process_destroy(&all);
	return EXIT_SUCCESS;
}

const struct command command_sdt = {
	"sdt", "list the SDT markers of a file or a process", help, run,
};
