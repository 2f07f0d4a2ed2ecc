// SPDX-License-Identifier: GPL-2.0
#include <signal.h>

#include "cli/common/cli.h"
#include "cli/common/convert.h"
#include "cli/common/output.h"

static _Noreturn void write_failed(const char *path)
{
	/* Whoever was reading has seen enough. */
	if (errno == EPIPE)
		exit(EXIT_SUCCESS);
	die("cannot write to %s: %m", path ?: "standard output");
}

int convert(int argc, char **argv, const struct itrace_format *format, const char *path,
	    const char *const *options, size_t option_count)
{
	struct itrace_reader *reader;
	FILE *out;
	int err;

	if (path)
		refuse_to_replace_input(argc, argv, path);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	reader = open_trace(argc, argv, 0);
	out = need(fdopen(output_open(path ?: "-"), "w"));
	/* The library has a buffer of its own. */
	setbuf(out, NULL);

	err = itrace_convert(reader, format, options, option_count, out);
	errno = -err;
	if (ferror(out) || (!err && fclose(out)))
		write_failed(path);
	check(err);
	output_commit();
	itrace_close(reader);
	return EXIT_SUCCESS;
}
