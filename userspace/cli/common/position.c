// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "cli/common/position.h"

struct typed_position position_of(const char *option, const char *text)
{
	const char *digits = text + strspn(text, " \t");
	struct typed_position position = { .given = true, .from_end = *digits == '-' };

	if (itrace_parse_count(digits + position.from_end, &position.number) ||
	    (position.from_end && !position.number))
		usage_error("%s takes a position such as 5000, 2M or -1, not '%s'", option, text);
	return position;
}

uint64_t position_in(struct itrace_reader *reader, struct typed_position position)
{
	uint64_t length;

	check(itrace_length(reader, &length));
	if (position.number > length)
		die("position %s%" PRIu64 " is outside the trace, which has %" PRIu64 " instructions",
		    position.from_end ? "-" : "", position.number, length);
	return position.given && !position.from_end ? position.number : length - position.number;
}

struct itrace_history *open_history(struct itrace_reader *reader, uint64_t flags)
{
	struct itrace_history_options options = { .size = sizeof(options), .flags = flags };
	struct itrace_history *history;
	int err = itrace_history_open(&history, reader, &options);

	if (err != -ENODATA)
		check(err);
	return history;
}

struct itrace_history *need_history(struct itrace_reader *reader, uint64_t flags)
{
	struct itrace_history *history = open_history(reader, flags);

	if (!history)
		die("%s", itrace_error());
	return history;
}
