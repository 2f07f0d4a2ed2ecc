// SPDX-License-Identifier: GPL-2.0
/* The pieces that the page's sections are written with. */
#include "cli/report/report.h"

void print_html_text(const char *text)
{
	char *printable;
	size_t size;
	FILE *memory = need(open_memstream(&printable, &size));

	print_name(memory, text);
	if (fclose(memory))
		need(NULL);
	for (size_t i = 0; i < size; i++) {
		if (strchr("<>&\"'", printable[i]))
			printf("&#%d;", printable[i]);
		else
			putchar(printable[i]);
	}
	free(printable);
}

void print_element(const char *open, char *text, const char *close)
{
	print(stdout, open);
	print_html_text(text);
	print(stdout, close);
	free(text);
}

void print_grouped(uint64_t number)
{
	if (number >= 1000) {
		print_grouped(number / 1000);
		printf(",%03" PRIu64, number % 1000);
	} else {
		printf("%" PRIu64, number);
	}
}

void print_share_cell(uint64_t part, uint64_t whole)
{
	double share = percent(part, whole);

	if (part)
		printf("<td class=\"share\" style=\"--part:%.0f%%\">%.2f%%", share, share);
	else
		printf("<td>");
}
