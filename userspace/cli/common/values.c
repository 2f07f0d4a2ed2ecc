// SPDX-License-Identifier: GPL-2.0
/* The numbers and lists that options take. */
#include "cli/common/cli.h"

uint64_t count_of(const char *option, const char *text, unsigned int lowest)
{
	uint64_t count;

	if (itrace_parse_count(text, &count) || count < lowest)
		usage_error("%s takes a whole number from %u, such as 5000 or 2M, not '%s'", option,
			    lowest, text);
	return count;
}

char *first_item(const char *option, char *list)
{
	char *item = strtok(list, SEPARATORS);

	if (!item)
		usage_error("%s was given an empty list", option);
	return item;
}

uint32_t id_of(const char *option, const char *text, uint32_t lowest, uint32_t highest)
{
	char *end;
	long long id = strtoll(text, &end, 10);

	if (*end || id < lowest || id > highest)
		usage_error("%s takes %snumbers, not '%s'", option, lowest ? "positive " : "", text);
	return id;
}
