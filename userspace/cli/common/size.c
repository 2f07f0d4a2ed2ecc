// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "cli/common/cli.h"
#include "cli/common/size.h"

uint64_t parse_size(const char *option, const char *text)
{
	static const char units[] = "KMG";
	char *end;
	double bytes = strtod(text, &end);
	const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;

	if (unit) {
		bytes *= 1024 << (10 * (unit - units));
		end += 1 + (end[1] == 'i');
	}
	if (!(bytes >= 1 && bytes < 1e18) || (*end && strcasecmp(end, "B") != 0))
		usage_error("%s takes a size such as 512K or 64M, not '%s'", option, text);
	return bytes;
}
