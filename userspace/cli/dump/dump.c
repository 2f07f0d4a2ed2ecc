// SPDX-License-Identifier: GPL-2.0
#include <signal.h>

#include "cli/dump/dump.h"

static const char help[] =
	"Usage: itrace dump [OPTION...] [FILE...]\n"
	"Print a trace: symbol, disassembly and accesses of each instruction, and each event.\n"
	"\n"
	"      --who-wrote WHAT  the last store to an address or variable, with its stack\n"
	"      --origin WHAT     where the value of a %REGISTER, address or variable came from\n"
	"      --address RANGE   only instructions that access ADDR, ADDR+LENGTH or START-END\n"
	"      --var NAME        only those that access this global or static variable\n"
	"      --loads, --stores only those that do so by a load, or by a store\n"
	"      --last[=N]        only the last one, or the last N\n"
	"      --at POS          only the one at this position; -1 is the last that ran.\n"
	"                        With --who-wrote, --origin or --last, ask as of there\n"
	"      --context N       with --at: also N of its thread's before and after it\n"
	"      --number          each with its position\n"
	"      --regs            each with the registers that it changed\n"
	"      --stack           each with its source line and call stack\n"
	"      --json            as convert -f jsonl, with pos; --regs gives all, before each\n"
	"      --no-demangle     show C++ names as they are linked\n"
	SCOPING_HELP
	SELECTING_HELP
	READING_HELP
	"\n"
	"Examples:\n"
	"  itrace dump raw.itrace | less\n"
	"  itrace dump --who-wrote 0x404040\n"
	"  itrace dump --origin %rdi --at 5000\n"
	"  itrace dump --var state --stores --stack\n"
	"  itrace dump --at 2M --context 5 --regs\n"
	"  itrace dump --tid 187 --stack --last\n";

enum {
	OPTION_WHO_WROTE = OPTION_AFTER_SCOPING,
	OPTION_ORIGIN,
	OPTION_ADDRESS,
	OPTION_VAR,
	OPTION_LOADS,
	OPTION_STORES,
	OPTION_LAST,
	OPTION_STACK,
	OPTION_MANGLED,
	OPTION_AT,
	OPTION_CONTEXT,
	OPTION_NUMBER,
	OPTION_REGS,
	OPTION_JSON,
};

static const struct option options[] = {
	{ "who-wrote", required_argument, NULL, OPTION_WHO_WROTE },
	{ "origin", required_argument, NULL, OPTION_ORIGIN },
	{ "address", required_argument, NULL, OPTION_ADDRESS },
	{ "var", required_argument, NULL, OPTION_VAR },
	{ "loads", no_argument, NULL, OPTION_LOADS },
	{ "stores", no_argument, NULL, OPTION_STORES },
	{ "last", optional_argument, NULL, OPTION_LAST },
	{ "stack", no_argument, NULL, OPTION_STACK },
	{ "no-demangle", no_argument, NULL, OPTION_MANGLED },
	{ "at", required_argument, NULL, OPTION_AT },
	{ "context", required_argument, NULL, OPTION_CONTEXT },
	{ "number", no_argument, NULL, OPTION_NUMBER },
	{ "regs", no_argument, NULL, OPTION_REGS },
	{ "json", no_argument, NULL, OPTION_JSON },
	SCOPING_OPTIONS,
	SELECTING_OPTIONS,
	READING_OPTIONS,
	{}
};

/* Addresses are hexadecimal, with 0x or without. Returns what follows, or NULL. */
static const char *parse_address(const char *text, uint64_t *address)
{
	char *end;

	errno = 0;
	*address = strtoull(text, &end, 16);
	return errno || end == text || memchr(text, '-', end - text) ? NULL : end;
}

static void add_range(struct sought *sought, const char *text)
{
	uint64_t start, length = 1;
	const char *rest = parse_address(text, &start);

	if (rest && *rest == '+') {
		rest = itrace_parse_count(rest + 1, &length) ? NULL : "";
	} else if (rest && *rest == '-') {
		rest = parse_address(rest + 1, &length);
		length = length > start ? length - start : 0;
	}
	if (!rest || *rest || !length)
		usage_error("an address is as 0x404040, 0x404040+8 or 0x404040-0x404048, not '%s'",
			    text);
	sought_add_range(sought, start, length);
}

static void add_sought(struct sought *sought, int option, const char *list)
{
	if (!list[strspn(list, SEPARATORS)])
		usage_error("name an address or a variable");
	while (*list) {
		char *item = need(name_list_next(&list));

		if (option == OPTION_ADDRESS ||
		    (option == OPTION_WHO_WROTE && strspn(item, "0123456789"))) {
			for (char *at = strtok(item, SEPARATORS); at; at = strtok(NULL, SEPARATORS))
				add_range(sought, at);
		} else if (*item) {
			sought_add_name(sought, item);
		}
		free(item);
	}
}

static uint64_t amount_of(const char *option, uint64_t lowest)
{
	uint64_t count;

	if (itrace_parse_count(optarg, &count) || count < lowest || count > LAST_MAX)
		usage_error("%s takes a number from %d to %d, not '%s'", option, (int)lowest, LAST_MAX,
			    optarg);
	return count;
}

static void take_option(struct dump *dump, int option)
{
	bool who_wrote = option == OPTION_WHO_WROTE;

	dump->sought.loads |= option == OPTION_LOADS;
	dump->sought.stores |= option == OPTION_STORES || who_wrote;
	dump->style.stack |= option == OPTION_STACK || who_wrote;
	dump->style.mangled |= option == OPTION_MANGLED;
	dump->style.number |= option == OPTION_NUMBER;
	dump->style.regs |= option == OPTION_REGS;
	dump->style.json |= option == OPTION_JSON;
	if (who_wrote || option == OPTION_LAST)
		dump->last = dump->last ?: 1;
	if (option == OPTION_LAST && optarg)
		dump->last = amount_of("--last", 1);
	if (option == OPTION_AT)
		dump->at = position_of("--at", optarg);
	if (option == OPTION_ORIGIN)
		dump->origin = optarg;
	if (option == OPTION_CONTEXT)
		dump->context = amount_of("--context", 0);
	if (who_wrote || option == OPTION_ADDRESS || option == OPTION_VAR)
		add_sought(&dump->sought, option, optarg);
	take_scoping_option(&dump->scope, option);
}

static int run(int argc, char **argv)
{
	struct dump dump = {};
	int option, status;

	while ((option = next_option(argc, argv, ":h", options)) != -1)
		take_option(&dump, option);
	if (dump.context && (!dump.at.given || dump.last))
		usage_error("--context goes with --at, and not with --last or --who-wrote");
	if (dump.at.given && (trace_selection()->skip || trace_selection()->count))
		usage_error("--at does not go with --skip or --count");
	signal(SIGPIPE, SIG_IGN);
	if (dump.origin)
		status = dump_origin(&dump, argc, argv);
	else if (dump.last || dump.at.given)
		status = dump_answer(&dump, argc, argv);
	else
		status = dump_list(&dump, argc, argv);
	sought_clear(&dump.sought);
	scope_clear(&dump.scope);
	return status;
}

const struct command command_dump = { "dump", "print a trace as text", help, run };
