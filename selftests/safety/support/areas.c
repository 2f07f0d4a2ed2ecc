// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "areas.h"
#include "util.h"

size_t area_bytes(pid_t pid)
{
	char *maps = read_file(format("/proc/%d/maps", pid), NULL);
	size_t bytes = 0;

	for (char *line = strtok(maps, "\n"); line; line = strtok(NULL, "\n")) {
		unsigned long start = strtoul(line, &line, 16), end = strtoul(line + 1, &line, 16);

		if (strstr(line, " /itrace (deleted)"))
			bytes += end - start;
	}
	free(maps);
	return bytes;
}
