// SPDX-License-Identifier: LGPL-2.1
#include "lib/read/reader.h"
#include "lib/read/setting.h"

uint64_t reader_flags(const struct itrace_reader *reader)
{
	return reader->flags;
}

bool reader_is_selective(const struct itrace_reader *reader)
{
	return reader->selector.active;
}

uint64_t reader_window(const struct itrace_reader *reader)
{
	return reader->decoder.strand ? reader->decoder.strand->window : 0;
}
