/* SPDX-License-Identifier: GPL-2.0 */
/* Output without printf's cost. Only one thread may use the stream. */
#ifndef FORMATS_PRINT_H
#define FORMATS_PRINT_H

#include <stdio.h>
#include <string.h>

#include <itrace/itrace.h>

static inline void print(FILE *out, const char *text)
{
	fwrite_unlocked(text, 1, strlen(text), out);
}

void print_decimal(FILE *out, uint64_t number);
void print_integer(FILE *out, uint64_t number, bool is_signed);
/* A marker's, with commas between them, and @unreadable for those that are */
void print_arguments(FILE *out, const struct itrace_event *event, const char *unreadable);
/* With nine decimals, and the unit */
void print_seconds(FILE *out, uint64_t ns);
/* With 0x */
void print_hex(FILE *out, uint64_t number);
/* Two digits a byte, in order */
void print_bytes(FILE *out, const uint8_t *bytes, size_t size);
/* A known value, as one little-endian number with 0x */
void print_value(FILE *out, const struct itrace_access *access);
/* A write whose bytes are all known, in the form that it takes */
struct itrace_access store_of(const struct itrace_write *write);

static inline void print_name(FILE *out, const char *name)
{
	itrace_print_name(out, name, NULL);
}

#endif
