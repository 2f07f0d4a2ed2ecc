/* SPDX-License-Identifier: LGPL-2.1 */
/* The sections of a recorded file. sysfs-docs/reference/format.md is the specification. */
#ifndef LIB_FILE_SECTION_H
#define LIB_FILE_SECTION_H

#include "lib/file/slice.h"

#define SECTION_VERSION		2
#define SUMMARY_VERSION		2	/* the first that has them */
#define SECTION_HEADER_SIZE	48
#define SECTION_CHUNKS_MAX	MIB		/* unpacked */
#define SECTION_SYMBOLS_MAX	(256 * MIB)

enum section_type {
	SECTION_BEGIN = 1,
	SECTION_CHUNKS,
	SECTION_SYMBOLS,
	SECTION_END,
	SECTION_KERNEL,
	SECTION_JIT,		/* no longer written */
	SECTION_JIT_LOG,
};

struct section {
	uint16_t version;
	uint32_t type;
	uint32_t index;		/* counts the file's sections from 0 */
	uint32_t stored_size;	/* of what follows the header: a summary, and a zstd frame */
	uint32_t summary_size;	/* 0 unless it is CHUNKS */
	uint32_t size;		/* of what the frame holds */
	uint32_t cpu;		/* of a CHUNKS section */
	/* Its first chunk's stamp; when a KERNEL was read; a JIT's pid; END's count of instructions */
	uint64_t time;
};

void section_encode(const struct section *section, uint8_t header[SECTION_HEADER_SIZE]);
enum header_state section_parse(struct bytes bytes, struct section *section);

#endif
