// SPDX-License-Identifier: GPL-2.0
/*
 * pack BUFFERS FILE...: writes a recorded file of raw per-CPU files to standard
 * output. The writer gets them in turns, in pieces of random sizes.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <itrace/itrace.h>

static void check(int result)
{
	if (result < 0)
		errx(1, "%s", itrace_error());
}

int main(int argc, char **argv)
{
	static char piece[100000];
	struct itrace_writer *writer;
	int count = argc - 2, left = count;
	FILE *files[argc];

	check(itrace_writer_open(&writer, STDOUT_FILENO, atoi(argv[1])));
	for (int i = 0; i < count; i++) {
		files[i] = fopen(argv[2 + i], "r");
		if (!files[i])
			err(1, "%s", argv[2 + i]);
	}
	for (int i = 0; left; i = (i + 1) % count) {
		size_t size = 1 + random() % (random() % 4 ? 300 : sizeof(piece));

		if (!files[i])
			continue;
		check(itrace_writer_write(writer, i, piece, fread(piece, 1, size, files[i])));
		if (feof(files[i])) {
			fclose(files[i]);
			files[i] = NULL;
			left--;
		}
	}
	check(itrace_writer_close(writer, true));
	return 0;
}
