// SPDX-License-Identifier: GPL-2.0
#include "formats/print.h"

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

void print_seconds(FILE *out, uint64_t ns)
{
	fprintf(out, "%llu.%09llu s", ns / 1000000000ULL, ns % 1000000000ULL);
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

struct itrace_access store_of(const struct itrace_write *write)
{
	struct itrace_access store = { write->address, write->length, 0, write->bytes, true };

	for (size_t i = 0; i < write->known && i < sizeof(store.value); i++)
		store.value |= (uint64_t)write->bytes[i] << 8 * i;
	return store;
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
