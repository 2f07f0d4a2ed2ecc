/* SPDX-License-Identifier: GPL-2.0 */
/* Writes JSON as it goes, without spaces. Only one thread may use the stream. */
#ifndef FORMATS_JSON_H
#define FORMATS_JSON_H

#include "formats/print.h"

/* A constant key then costs a few stores, and no call into stdio. */
#define INLINED static inline __attribute__((always_inline))

struct json {
	FILE *out;
	bool needs_comma;
};

/*
 * Begins a value. Here and below, @key is a word that needs no escapes. It is
 * NULL at the top, in an array, and after json_key().
 */
INLINED void json_next(struct json *json, const char *key)
{
	if (json->needs_comma)
		putc_unlocked(',', json->out);
	json->needs_comma = true;
	if (!key)
		return;
	putc_unlocked('"', json->out);
	print(json->out, key);
	print(json->out, "\":");
}

/* @bracket is '{' or '['. */
INLINED void json_open(struct json *json, const char *key, char bracket)
{
	json_next(json, key);
	putc_unlocked(bracket, json->out);
	json->needs_comma = false;
}

/* @brackets may close several levels, and hold line ends. */
INLINED void json_close(struct json *json, const char *brackets)
{
	print(json->out, brackets);
	json->needs_comma = true;
}

INLINED void json_unsigned(struct json *json, const char *key, uint64_t number)
{
	json_next(json, key);
	print_decimal(json->out, number);
}

INLINED void json_bool(struct json *json, const char *key, bool value)
{
	json_next(json, key);
	print(json->out, value ? "true" : "false");
}

INLINED void json_string(struct json *json, const char *key, const char *text)
{
	json_next(json, key);
	itrace_print_json(json->out, text);
}

/* In a string, as many parsers hold numbers to 53 bits */
INLINED void json_hex(struct json *json, const char *key, uint64_t number)
{
	json_next(json, key);
	putc_unlocked('"', json->out);
	print_hex(json->out, number);
	putc_unlocked('"', json->out);
}

/* A key of any text */
void json_key(struct json *json, const char *key);
/* Puts the white space @space before the next value. */
void json_break(struct json *json, const char *space);
void json_null(struct json *json, const char *key);
void json_integer(struct json *json, const char *key, uint64_t number, bool is_signed);
/* These two give strings, as print_bytes() and print_value() write them. */
void json_bytes(struct json *json, const char *key, const uint8_t *bytes, size_t size);
void json_access_value(struct json *json, const char *key, const struct itrace_access *access);
/* A marker's, as an array with null for those that are unreadable */
void json_arguments(struct json *json, const char *key, const struct itrace_event *event);

INLINED void json_signed(struct json *json, const char *key, int64_t number)
{
	json_integer(json, key, number, true);
}

#endif
