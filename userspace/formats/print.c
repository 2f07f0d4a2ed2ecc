// SPDX-License-Identifier: GPL-2.0
#include "print.h"

static const char digits[] = "0123456789abcdef";

static inline void print_digits(FILE *out, uint64_t number, unsigned int base)
{
	char text[20];
	size_t start = sizeof(text);

	do {
		text[--start] = digits[number % base];
		number /= base;
	} while (number);
	while (start < sizeof(text))
		putc_unlocked(text[start++], out);
}

void print_decimal(FILE *out, uint64_t number)
{
	print_digits(out, number, 10);
}

void print_integer(FILE *out, uint64_t number, bool is_signed)
{
	bool negative = is_signed && (int64_t)number < 0;

	if (negative)
		print(out, "-");
	print_decimal(out, negative ? -number : number);
}

void print_arguments(FILE *out, const struct itrace_event *event, const char *unreadable)
{
	for (size_t i = 0; i < event->marker.arg_count; i++) {
		if (i)
			print(out, ",");
		if (event->marker.unreadable >> i & 1)
			print(out, unreadable);
		else
			print_integer(out, event->marker.args[i], event->marker.is_signed >> i & 1);
	}
}

void print_hex(FILE *out, uint64_t number)
{
	print(out, "0x");
	print_digits(out, number, 16);
}

void print_bytes(FILE *out, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		putc_unlocked(digits[bytes[i] >> 4], out);
		putc_unlocked(digits[bytes[i] & 15], out);
	}
}

void print_value(FILE *out, const struct itrace_access *access)
{
	size_t left = access->size;

	if (left <= sizeof(access->value)) {
		print_hex(out, access->value);
		return;
	}
	while (left > 1 && !access->bytes[left - 1])
		left--;
	print_hex(out, access->bytes[--left]);
	while (left)
		print_bytes(out, &access->bytes[--left], 1);
}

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

/* Prints the ASCII at the start of @text that needs no care anywhere; returns the rest. */
static const uint8_t *print_plain(FILE *out, const uint8_t *text)
{
	const uint8_t *end = text;

	while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
		end++;
	fwrite_unlocked(text, 1, end - text, out);
	return end;
}

static void print_escaped(FILE *out, const char *name, bool json)
{
	const uint8_t *text = print_plain(out, (const uint8_t *)name);

	while (*text) {
		uint32_t code;
		size_t length = decode_utf8(text, &code);

		if (!length || (is_control(code) && !json)) {
			length = 1;
			fprintf(out, json ? "\\\\x%02x" : "\\x%02x", *text);
		} else if (is_control(code)) {
			fprintf(out, "\\u%04x", code);
		} else {
			if (json && (code == '"' || code == '\\'))
				putc_unlocked('\\', out);
			fwrite_unlocked(text, 1, length, out);
		}
		text = print_plain(out, text + length);
	}
}

void print_name(FILE *out, const char *name)
{
	print_escaped(out, name, false);
}

void print_json(FILE *out, const char *name)
{
	putc_unlocked('"', out);
	print_escaped(out, name, true);
	putc_unlocked('"', out);
}
