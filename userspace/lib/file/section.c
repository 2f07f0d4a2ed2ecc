// SPDX-License-Identifier: LGPL-2.1
#include <endian.h>
#include <zlib.h>
#include <zstd.h>

#include "lib/file/section.h"

/* A header is a zstd skippable frame, so zstd -d turns a recorded file into a raw stream. */
#define SECTION_MAGIC	(ZSTD_MAGIC_SKIPPABLE_START + 9)

static const char signature[6] = { 'i', 't', 'r', 'a', 'c', 'e' };

struct section_header {
	uint32_t magic;
	uint32_t skip;
	char signature[6];
	uint16_t version;
	uint32_t type;
	uint32_t index;
	uint32_t stored_size;
	uint32_t size;
	uint64_t time;
	uint32_t cpu;
	uint32_t crc;
};

#define SKIP_MIN	(SECTION_HEADER_SIZE - offsetof(struct section_header, signature))

_Static_assert(sizeof(struct section_header) == SECTION_HEADER_SIZE, "no padding");

static uint32_t header_crc(const struct section_header *raw)
{
	return crc32(0, (const Bytef *)raw, offsetof(struct section_header, crc));
}

void section_encode(const struct section *section, uint8_t header[SECTION_HEADER_SIZE])
{
	uint32_t hidden = section->type == SECTION_CHUNKS ? section->summary_size :
							    section->stored_size;
	struct section_header raw = {
		.magic = htole32(SECTION_MAGIC),
		.skip = htole32(SKIP_MIN + hidden),
		.version = htole16(SECTION_VERSION),
		.type = htole32(section->type),
		.index = htole32(section->index),
		.stored_size = htole32(section->stored_size),
		.size = htole32(section->size),
		.time = htole64(section->time),
		.cpu = htole32(section->cpu),
	};

	memcpy(raw.signature, signature, sizeof(signature));
	raw.crc = htole32(header_crc(&raw));
	memcpy(header, &raw, sizeof(raw));
}

enum header_state section_parse(struct bytes bytes, struct section *section)
{
	struct section_header raw;

	if (!begins_with_magic(bytes, SECTION_MAGIC))
		return HEADER_INVALID;
	if (bytes.size < sizeof(raw))
		return HEADER_SHORT;
	memcpy(&raw, bytes.data, sizeof(raw));
	if (memcmp(raw.signature, signature, sizeof(signature)) != 0)
		return HEADER_INVALID;
	*section = (struct section){
		.version = le16toh(raw.version),
		.type = le32toh(raw.type),
		.index = le32toh(raw.index),
		.stored_size = le32toh(raw.stored_size),
		.size = le32toh(raw.size),
		.time = le64toh(raw.time),
		.cpu = le32toh(raw.cpu),
	};
	if (section->version > SECTION_VERSION)
		return HEADER_NEWER;
	if (le32toh(raw.crc) != header_crc(&raw))
		return HEADER_INVALID;
	if (section->size > (section->type == SECTION_CHUNKS ? SECTION_CHUNKS_MAX :
							       SECTION_SYMBOLS_MAX))
		return HEADER_INVALID;
	if (section->type == SECTION_CHUNKS && section->version >= SUMMARY_VERSION)
		section->summary_size = le32toh(raw.skip) - SKIP_MIN;
	if (section->summary_size > MIN(section->stored_size, SUMMARY_MAX))
		return HEADER_INVALID;
	return HEADER_VALID;
}
