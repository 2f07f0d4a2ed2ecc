// SPDX-License-Identifier: LGPL-2.1
/* jit-PID.dump, as the kernel's tools/perf/Documentation/jitdump-specification.txt has it. */
#include "lib/symbols/jit_file.h"

#define JITDUMP_MAGIC		0x4a695444
#define FLAG_ARCH_TIMESTAMP	1
#define HEADER_SIZE		40
#define RECORD_HEADER_SIZE	16

enum { CODE_LOAD, CODE_MOVE };

struct loaded {
	uint64_t index;
	struct jit_load load;
};

struct parser {
	struct jit_draft *draft;
	bool big_endian;
	uint32_t pid;		/* the header's */
	struct itrace_table loaded;	/* by the code's index, for moves */
};

static uint64_t get_field(const struct parser *parser, struct cursor *cursor, size_t size)
{
	struct bytes bytes = get_bytes(cursor, size);
	uint64_t value = 0;

	for (size_t i = 0; i < bytes.size; i++)
		value = value << 8 | bytes.data[parser->big_endian ? i : size - 1 - i];
	return value;
}

/* A forked child may go on writing to its parent's file. */
static bool is_wanted(const struct parser *parser, uint32_t pid)
{
	return pid == parser->draft->pid ||
	       (!parser->draft->is_shared && (!pid || pid == parser->pid));
}

static int parse_record(struct parser *parser, uint32_t type, uint64_t time, struct cursor *record)
{
	uint32_t pid = get_field(parser, record, 4);
	struct jit_load load = { .time = time };
	struct loaded *loaded;
	uint64_t index;

	/* The thread and the "vma", and of a move the old address */
	get_bytes(record, 4 + 8 + (type == CODE_MOVE ? 8 : 0));
	load.address = get_field(parser, record, 8);
	load.length = get_field(parser, record, 8);
	index = get_field(parser, record, 8);
	if (load.length > UINT64_MAX - load.address)
		cursor_reject(record);
	loaded = itrace_table_get(&parser->loaded, &index, sizeof(index), sizeof(*loaded));
	if (!loaded)
		return out_of_memory();

	if (type == CODE_LOAD) {
		load.name = get_bytes(record, strnlen((const char *)record->at,
						      record->end - record->at));
		get_bytes(record, 1);
		if (load.length <= (size_t)(record->end - record->at))
			load.code = get_bytes(record, load.length);
		loaded->load = load;
	} else {
		load.name = loaded->load.name;
		if (load.length == loaded->load.length)
			load.code = loaded->load.code;
	}
	return !record->bad && is_wanted(parser, pid) ? jit_draft_add(parser->draft, &load) : 0;
}

static int parse_records(struct parser *parser, struct cursor rest, const uint8_t *file)
{
	int err = 0;

	while (!err && rest.at < rest.end) {
		size_t offset = rest.at - file;
		uint32_t type = get_field(parser, &rest, 4), size = get_field(parser, &rest, 4);
		uint64_t time = get_field(parser, &rest, 8);
		struct cursor record = cursor_over(get_bytes(&rest, size - RECORD_HEADER_SIZE));

		if (!rest.bad && (type == CODE_LOAD || type == CODE_MOVE))
			err = parse_record(parser, type, time, &record);
		if (rest.bad || record.bad)
			err = fail(EBADMSG, "it is damaged or cut short, and not used from byte %zu on",
				   offset);
	}
	return err;
}

int jitdump_parse(struct jit_draft *draft, struct bytes file)
{
	struct parser parser = { .draft = draft, .big_endian = file.data[0] == JITDUMP_MAGIC >> 24 };
	struct cursor rest = cursor_over(file);
	uint32_t magic = get_field(&parser, &rest, 4), size;
	int err;

	/* The version is 1 or 2, which do not differ. */
	get_bytes(&rest, 4);
	size = get_field(&parser, &rest, 4);
	/* The machine, and padding */
	get_bytes(&rest, 4 + 4);
	parser.pid = get_field(&parser, &rest, 4);
	get_bytes(&rest, 8);
	draft->in_cycles = get_field(&parser, &rest, 8) & FLAG_ARCH_TIMESTAMP;
	get_bytes(&rest, size - HEADER_SIZE);
	if (magic != JITDUMP_MAGIC || rest.bad)
		return fail(EBADMSG, "it has no jitdump header, and is not used");
	err = parse_records(&parser, rest, file.data);
	itrace_table_clear(&parser.loaded);
	return err;
}
