// SPDX-License-Identifier: LGPL-2.1
/* Names from a trace, printed so that they stay text. */
#include "lib/base/util.h"

/* Returns the length of the UTF-8 character at @text, or 0 if there is none. */
static size_t decode_utf8(const uint8_t *text, uint32_t *code)
{
	static const uint32_t lowest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = __builtin_clz(~((uint32_t)text[0] << 24));

	*code = text[0] & (0x7f >> length);
	if (!length)
		return 1;
	if (length == 1 || length > 4)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	if (*code < lowest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

/* Those that a terminal obeys, and those that break or reorder a line */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/* Prints the ASCII at the start of @text that needs no care; returns the rest. */
static const uint8_t *print_plain(FILE *out, const uint8_t *text, const char *reserved)
{
	const uint8_t *end = text;

	while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\' &&
	       !(reserved && strchr(reserved, *end)))
		end++;
	fwrite_unlocked(text, 1, end - text, out);
	return end;
}

static void print_escaped(FILE *out, const char *name, const char *reserved, bool json)
{
	const uint8_t *text = print_plain(out, (const uint8_t *)name, reserved);

	while (*text) {
		uint32_t code;
		size_t length = decode_utf8(text, &code);

		if (!length || (is_control(code) && !json) ||
		    (reserved && strchr(reserved, *text))) {
			length = 1;
			fprintf(out, json ? "\\\\x%02x" : "\\x%02x", *text);
		} else if (is_control(code)) {
			fprintf(out, "\\u%04x", code);
		} else {
			if (json && (code == '"' || code == '\\'))
				putc_unlocked('\\', out);
			fwrite_unlocked(text, 1, length, out);
		}
		text = print_plain(out, text + length, reserved);
	}
}

void itrace_print_name(FILE *out, const char *name, const char *reserved)
{
	print_escaped(out, name, reserved, false);
}

void itrace_print_json(FILE *out, const char *name)
{
	putc_unlocked('"', out);
	print_escaped(out, name, NULL, true);
	putc_unlocked('"', out);
}
