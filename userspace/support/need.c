// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>

#include "support/message.h"
#include "support/need.h"

void *need(void *memory)
{
	if (!memory)
		die("out of memory");
	return memory;
}

char *text_of(const char *format, ...)
{
	va_list args;
	char *text;
	int size;

	va_start(args, format);
	size = vasprintf(&text, format, args);
	va_end(args);
	return need(size < 0 ? NULL : text);
}
