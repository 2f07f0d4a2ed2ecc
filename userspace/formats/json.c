// SPDX-License-Identifier: GPL-2.0
#include "formats/json.h"

void json_key(struct json *json, const char *key)
{
	json_string(json, NULL, key);
	print(json->out, ":");
	json->needs_comma = false;
}

void json_break(struct json *json, const char *space)
{
	json_next(json, NULL);
	print(json->out, space);
	json->needs_comma = false;
}

void json_null(struct json *json, const char *key)
{
	json_next(json, key);
	print(json->out, "null");
}

void json_integer(struct json *json, const char *key, uint64_t number, bool is_signed)
{
	json_next(json, key);
	print_integer(json->out, number, is_signed);
}

void json_bytes(struct json *json, const char *key, const uint8_t *bytes, size_t size)
{
	json_next(json, key);
	print(json->out, "\"");
	print_bytes(json->out, bytes, size);
	print(json->out, "\"");
}

void json_access_value(struct json *json, const char *key, const struct itrace_access *access)
{
	json_next(json, key);
	print(json->out, "\"");
	print_value(json->out, access);
	print(json->out, "\"");
}

void json_arguments(struct json *json, const char *key, const struct itrace_event *event)
{
	json_open(json, key, '[');
	print_arguments(json->out, event, "null");
	json_close(json, "]");
}
