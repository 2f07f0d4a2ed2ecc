// SPDX-License-Identifier: GPL-2.0
#include "../formats/builtin.h"
#include "cli.h"

static const char help[] =
	"Usage: itrace dump [OPTION...] [FILE...]\n"
	"Print a trace: symbol, disassembly and accesses of each instruction, and each event.\n"
	"\n"
	SELECTING_HELP
	READING_HELP
	"\n"
	"Example:\n"
	"  itrace dump raw.itrace | less\n";

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		SELECTING_OPTIONS,
		READING_OPTIONS,
		{}
	};

	next_option(argc, argv, ":h", options);
	return convert(argc, argv, &format_text, NULL, NULL, 0);
}

const struct command command_dump = { "dump", "print a trace as text", help, run };
