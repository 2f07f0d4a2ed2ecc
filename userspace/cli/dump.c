// SPDX-License-Identifier: GPL-2.0
#include "../formats/format.h"
#include "cli.h"

static const char help[] =
	"Usage: itrace dump [OPTION...] [FILE...]\n"
	"Print a trace: symbol, disassembly and accesses of each instruction, and each event.\n"
	"\n"
	"      --object PATH     only instructions of this program or library\n"
	READING_HELP
	"\n"
	"Example:\n"
	"  itrace dump raw.itrace | less\n";

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "object", required_argument, NULL, OPTION_OWN },
		READING_OPTIONS,
		{}
	};
	const char *object = NULL;

	while (next_option(argc, argv, ":h", options) != -1)
		object = optarg;
	return convert(argc, argv, &format_text, NULL, object);
}

const struct command command_dump = { "dump", "print a trace as text", help, run };
