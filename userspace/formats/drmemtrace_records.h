/* SPDX-License-Identifier: GPL-2.0 */
/* The records of DynamoRIO's drmemtrace files, as its 64-bit tools read them. */
#ifndef FORMATS_DRMEMTRACE_RECORDS_H
#define FORMATS_DRMEMTRACE_RECORDS_H

#include <endian.h>

#include <itrace/plugin.h>

#include "formats/file_set.h"

/* The last that DynamoRIO 10 reads. It has branch targets, and tells taken from untaken. */
#define DR_VERSION	5

enum dr_type {
	DR_READ = 0,
	DR_WRITE = 1,
	DR_INSN = 10,
	DR_JUMP = 11,
	DR_JUMP_INDIRECT = 12,
	DR_CALL = 14,
	DR_CALL_INDIRECT = 15,
	DR_RETURN = 16,
	DR_THREAD = 22,
	DR_THREAD_EXIT = 23,
	DR_PID = 24,
	DR_HEADER = 25,
	DR_FOOTER = 26,
	DR_MARKER = 28,
	DR_INSN_NO_FETCH = 29,
	DR_SYSENTER = 31,
	DR_ENCODING = 47,
	DR_JUMP_TAKEN = 48,
	DR_JUMP_UNTAKEN = 49,
};

enum dr_marker {
	DR_KERNEL_EVENT = 0,
	DR_KERNEL_XFER = 1,
	DR_TIMESTAMP = 2,
	DR_CPU = 3,
	DR_FILE_TYPE = 9,
	DR_LINE_SIZE = 10,
	DR_VERSION_MARKER = 12,
	DR_WINDOW = 14,
	DR_PAGE_SIZE = 18,
	DR_SYSCALL = 25,
	DR_MAYBE_BLOCKING = 26,
	DR_KERNEL_START = 27,
	DR_KERNEL_END = 28,
	DR_BRANCH_TARGET = 29,
	DR_SIGNAL_NUMBER = 40,
};

/* In the file's type */
#define DR_IS_ARM64		0x0008
#define DR_IS_X86_32		0x0020
#define DR_IS_X86_64		0x0040
#define DR_LACKS_SOME_DATA	0x0100
#define DR_HAS_ENCODINGS	0x0200
#define DR_HAS_SYSCALLS		0x0400
#define DR_HAS_BLOCKING		0x0800
#define DR_HAS_KERNEL		0x1000

struct dr_record {
	uint16_t type;
	uint16_t size;		/* or which marker */
	uint64_t value;
} __attribute__((packed));

/* One thread's */
struct dr_file {
	struct file_set *set;
	struct set_file file;
	uint32_t number;	/* from 1 */
	uint32_t type;		/* as far as its instructions have shown */
};

#define DR_ENCODINGS	(1 << 18)

/* The code that the files were last given at some of its addresses */
struct dr_encodings {
	struct dr_encoding {
		uint64_t ip;
		uint32_t file;
		uint8_t length;
		uint8_t trait;
		uint8_t element_size;
		uint8_t bytes[16];
	} slots[DR_ENCODINGS];
};

static inline struct dr_record dr_record(enum dr_type type, uint16_t size, uint64_t value)
{
	return (struct dr_record){ htole16(type), htole16(size), htole64(value) };
}

static inline void dr_put(struct dr_file *file, enum dr_type type, uint16_t size, uint64_t value)
{
	struct dr_record record = dr_record(type, size, value);

	file_append(file->set, &file->file, &record, sizeof(record));
}

static inline void dr_mark(struct dr_file *file, enum dr_marker marker, uint64_t value)
{
	dr_put(file, DR_MARKER, marker, value);
}

static inline void dr_mark_again(struct dr_file *file, uint64_t offset, enum dr_marker marker,
				 uint64_t value)
{
	struct dr_record record = dr_record(DR_MARKER, marker, value);

	file_replace(file->set, &file->file, offset, &record, sizeof(record));
}

/*
 * Writes an INSN event, and returns the instruction's type. @descending follows
 * x86's direction flag.
 */
enum dr_type dr_put_insn(struct dr_file *file, struct dr_encodings *encodings,
			 const struct itrace_event *event, bool *descending);

#endif
