// SPDX-License-Identifier: LGPL-2.1
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/util.h"

#define MESSAGE_MAX	(PATH_MAX + 256)
#define DAMAGES_SHOWN	20

static __thread char last_error[MESSAGE_MAX];

const char *itrace_error(void)
{
	return last_error;
}

/* The arguments may quote the last error. */
static __printf(2, 0) void format_error(int error, const char *format, va_list args)
{
	char message[MESSAGE_MAX];

	errno = error;
	vsnprintf(message, sizeof(message), format, args);
	strcpy(last_error, message);
}

void set_error(int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	format_error(error, format, args);
	va_end(args);
}

int itrace_fail(int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	format_error(error, format, args);
	va_end(args);
	return error > 0 ? -error : -EIO;
}

void log_message(struct log *log, const char *format, va_list args)
{
	char message[MESSAGE_MAX];

	if (!log->warn)
		return;
	vsnprintf(message, sizeof(message), format, args);
	log->warn(log->context, message);
}

void log_warning(struct log *log, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_message(log, format, args);
	va_end(args);
}

void log_damage(struct log *log, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (log->damages < DAMAGES_SHOWN)
		log_message(log, format, args);
	else if (log->damages == DAMAGES_SHOWN)
		log_warning(log, "further damage is not listed");
	log->damages++;
	va_end(args);
}

void *vector_extend(struct vector *vector, size_t count, size_t size)
{
	char *first;

	if (!vector->items || count > vector->capacity - vector->count) {
		size_t capacity = vector->count + count + vector->count / 2 + 4;
		void *items = reallocarray(vector->items, capacity, size);

		if (!items)
			return NULL;
		vector->items = items;
		vector->capacity = capacity;
	}
	first = (char *)vector->items + vector->count * size;
	vector->count += count;
	return memset(first, 0, count * size);
}

int vector_append(struct vector *vector, const void *items, size_t count, size_t size)
{
	void *first = vector_extend(vector, count, size);

	if (!first)
		return out_of_memory();
	if (count)
		memcpy(first, items, count * size);
	return 0;
}

void vector_sort(struct vector *vector, size_t size, int (*compare)(const void *, const void *))
{
	if (vector->count)
		qsort(vector->items, vector->count, size, compare);
}

int compare_addresses(const void *left, const void *right)
{
	return compare_numbers(*(const uint64_t *)left, *(const uint64_t *)right);
}

int copy_sized(void *ours, size_t our_size, const void *theirs, size_t least_size)
{
	size_t their_size = *(const size_t *)theirs;

	if (their_size < least_size)
		return fail(EINVAL, "the options' size is not set");
	memcpy(ours, theirs, MIN(our_size, their_size));
	for (size_t i = our_size; i < their_size; i++) {
		if (((const uint8_t *)theirs)[i])
			return fail(EOPNOTSUPP, "an option needs a newer libitrace");
	}
	return 0;
}

int read_at(int fd, void *data, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t count = TEMP_FAILURE_RETRY(pread(fd, (char *)data + done, size - done,
							 offset + done));

		if (count <= 0)
			return count ? -errno : -ENODATA;
		done += count;
	}
	return 0;
}

int write_all(int fd, const void *data, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done,
							 size - done));

		if (count < 0)
			return -errno;
		done += count;
	}
	return 0;
}
