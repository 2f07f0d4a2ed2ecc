// SPDX-License-Identifier: LGPL-2.1
/* A line of /tmp/perf-PID.map is "START SIZE name", with both numbers in hexadecimal. */
#include <ctype.h>
#include <iconv.h>

#include "lib/symbols/jit_file.h"

#define UTF8_MARK	"\xef\xbb\xbf"

static bool skip_text(struct cursor *line, const char *text)
{
	bool found = (size_t)(line->end - line->at) >= strlen(text) &&
		     !memcmp(line->at, text, strlen(text));

	line->at += found ? strlen(text) : 0;
	return found;
}

static void skip_blanks(struct cursor *line)
{
	while (line->at < line->end && isblank(*line->at))
		line->at++;
}

/* With the blanks that must follow it */
static uint64_t take_number(struct cursor *line)
{
	const uint8_t *first;
	uint64_t number = 0;

	if (!skip_text(line, "0x"))
		skip_text(line, "0X");
	for (first = line->at; line->at < line->end && isxdigit(*line->at); line->at++) {
		if (number > UINT64_MAX / 16)
			return cursor_reject(line);
		number = number * 16 + (isdigit(*line->at) ? *line->at - '0' :
							     tolower(*line->at) - 'a' + 10);
	}
	if (line->at == first || line->at == line->end || !isblank(*line->at))
		return cursor_reject(line);
	skip_blanks(line);
	return number;
}

/* A blank line gives an empty load. */
static bool parse_line(struct cursor line, struct jit_load *load)
{
	/* Each writer that appends to the file may begin with one. */
	skip_text(&line, UTF8_MARK);
	skip_blanks(&line);
	while (line.end > line.at && line.end[-1] == '\r')
		line.end--;
	if (line.at == line.end)
		return true;
	load->address = take_number(&line);
	load->length = take_number(&line);
	load->name = (struct bytes){ line.at, line.end - line.at };
	return !line.bad && load->length <= UINT64_MAX - load->address &&
	       !memchr(load->name.data, '\0', load->name.size);
}

static int parse_text(struct jit_draft *draft, struct bytes text)
{
	struct cursor rest = cursor_over(text);
	size_t damaged = 0, first = 0;
	int err = 0;

	for (size_t number = 1; rest.at < rest.end && !err; number++) {
		const uint8_t *end = memchr(rest.at, '\n', rest.end - rest.at) ?: rest.end;
		struct jit_load load = {};

		if (parse_line((struct cursor){ rest.at, end, false }, &load))
			err = jit_draft_add(draft, &load);
		else if (!damaged++)
			first = number;
		rest.at = end + (end < rest.end);
	}
	if (!err && damaged)
		err = fail(EBADMSG, "lines that are not START SIZE NAME are left out: %zu, from line %zu on",
			   damaged, first);
	return err;
}

static int parse_utf16(struct jit_draft *draft, struct bytes file)
{
	size_t room = file.size / 2 * 3, left = file.size;
	char *text = malloc(room), *from = (char *)file.data, *to = text;
	iconv_t converter;
	int err;

	if (!text)
		return out_of_memory();
	converter = iconv_open("UTF-8", "UTF-16");
	if (converter != (iconv_t)-1) {
		iconv(converter, &from, &left, &to, &room);
		iconv_close(converter);
	}
	err = parse_text(draft, (struct bytes){ (uint8_t *)text, to - text });
	free(text);
	return left ? fail(EILSEQ, "its UTF-16 cannot be read from byte %zu on", file.size - left) :
		      err;
}

int perf_map_parse(struct jit_draft *draft, struct bytes file)
{
	struct cursor start = cursor_over(file);

	if (skip_text(&start, "\xff\xfe") || skip_text(&start, "\xfe\xff"))
		return parse_utf16(draft, file);
	return parse_text(draft, file);
}
