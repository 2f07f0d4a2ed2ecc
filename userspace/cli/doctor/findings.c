// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "cli/doctor/findings.h"
#include "formats/print.h"

#define GRADE_WIDTH	8
#define TOPIC_WIDTH	12

static unsigned int problems;

static bool wants_colour(void)
{
	return isatty(STDOUT_FILENO) && !*(getenv("NO_COLOR") ?: "") &&
	       strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
}

static __printf(1, 0) void end_line(const char *format, va_list args)
{
	char text[2048];

	vsnprintf(text, sizeof(text), format, args);
	print_name(stdout, text);
	putchar('\n');
}

void finding(enum grade grade, const char *topic, const char *format, ...)
{
	static const struct {
		const char *word, *colour;
	} grades[] = {
		[GRADE_OK] = { "ok", "\033[32m" },
		[GRADE_NOTE] = { "note", "\033[33m" },
		[GRADE_PROBLEM] = { "problem", "\033[31m" },
	};
	bool coloured = wants_colour();
	va_list args;

	problems += grade == GRADE_PROBLEM;
	printf("%s%-*s%s %-*s ", coloured ? grades[grade].colour : "", GRADE_WIDTH,
	       grades[grade].word, coloured ? "\033[m" : "", TOPIC_WIDTH, topic);
	va_start(args, format);
	end_line(format, args);
	va_end(args);
}

void advise(const char *format, ...)
{
	va_list args;

	printf("%*s fix: ", GRADE_WIDTH + 1 + TOPIC_WIDTH, "");
	va_start(args, format);
	end_line(format, args);
	va_end(args);
}

unsigned int problems_found(void)
{
	return problems;
}
