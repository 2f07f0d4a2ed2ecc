/* SPDX-License-Identifier: LGPL-2.1 */
/* Errors, warnings, containers and whole reads and writes. */
#ifndef LIB_BASE_UTIL_H
#define LIB_BASE_UTIL_H

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/types.h>

#include <itrace/plugin.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define MIB			((size_t)1 << 20)
#define __printf(string, first)	__attribute__((format(printf, string, first)))

void set_error(int error, const char *format, ...) __printf(2, 3);

/* Sets itrace_error(), in which %m describes @error, and gives -@error. */
#define fail(error, ...) ({			\
	int error_ = (error);			\
						\
	set_error(error_, __VA_ARGS__);		\
	error_ > 0 ? -error_ : -EIO;		\
})
#define out_of_memory() fail(ENOMEM, "out of memory")

/* Where a reader's warnings go, and whether any of them made the trace incomplete. */
struct log {
	void (*warn)(void *context, const char *message);
	void *context;
	unsigned long damages;
};

void log_message(struct log *log, const char *format, va_list args) __printf(2, 0);
void log_warning(struct log *log, const char *format, ...) __printf(2, 3);
void log_damage(struct log *log, const char *format, ...) __printf(2, 3);

struct bytes {
	const uint8_t *data;
	size_t size;
};

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
	return a.size == b.size && !memcmp(a.data, b.data, a.size);
}

uint64_t hash_bytes(uint64_t seed, struct bytes key);

/* A growing array. All zeroes is an empty one. */
struct vector {
	void *items;
	size_t count;
	size_t capacity;
};

/* Appends @count zeroed items of @size bytes; returns the first, or NULL if out of memory. */
void *vector_extend(struct vector *vector, size_t count, size_t size);
int vector_append(struct vector *vector, const void *items, size_t count, size_t size);
void vector_sort(struct vector *vector, size_t size, int (*compare)(const void *, const void *));

#define compare_numbers(a, b) (((a) > (b)) - ((a) < (b)))

/* For items that begin with a uint64_t */
int compare_addresses(const void *left, const void *right);

/*
 * Entries found by a string of bytes. Each begins with a struct bytes, its key.
 * It shares its workings with struct itrace_table, whose keys have one size.
 */
struct table {
	struct itrace_table_index *index;
};

void *table_find(const struct table *table, const void *key, size_t key_size);
/* Adds a zeroed entry of @size bytes with a copy of the key; NULL if out of memory. */
void *table_add(struct table *table, const void *key, size_t key_size, size_t size);
/* Finds the entry, or else adds it. */
void *table_get(struct table *table, const void *key, size_t key_size, size_t size);
/* Frees @entry. */
void table_remove(struct table *table, void *entry);
/*
 * Gives the entries in no order, and then NULL. *@at is 0 at first. After removing the entry,
 * take 1 from it; some others may then come twice.
 */
void *table_next(const struct table *table, size_t *at);
/* @release must free() the entry. */
void table_clear(struct table *table, void (*release)(void *entry));

/* Takes in a structure that begins with its size, from a caller older or newer than we are. */
int copy_sized(void *ours, size_t our_size, const void *theirs, size_t least_size);

/* Both return 0 or -errno, and leave itrace_error() alone. A short read is -ENODATA. */
int read_at(int fd, void *data, size_t size, uint64_t offset);
int write_all(int fd, const void *data, size_t size);

#endif
