// SPDX-License-Identifier: GPL-2.0
/*
 * The first byte chooses how the rest reaches the library, and what is done with it.
 * Checksums would stop nearly every mutation of a recorded file, so one way builds
 * the sections here.
 */
#include <assert.h>
#include <endian.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "analysis/profile/loops.h"
#include "analysis/profile/tally.h"
#include "formats/builtin.h"
#include "formats/text.h"
#include "fuzz_history.h"
#include "fuzz_positions.h"
#include "lib/file/section.h"
#include "lib/read/registers.h"

enum way { AS_IS, AS_SECTIONS, THROUGH_WRITER, WAYS };

#define SUMMARY_PART	0

static size_t put_summary(uint8_t *out, struct bytes fields)
{
	uint32_t crc = htole32(crc32(0, fields.data, fields.size));

	if (!fields.size || fields.size + sizeof(crc) > SUMMARY_MAX)
		return 0;
	memcpy(mempcpy(out, fields.data, fields.size), &crc, sizeof(crc));
	return fields.size + sizeof(crc);
}

/* Each part is a type, a two-byte size, and the unpacked contents or the next part's summary. */
static void write_sections(int fd, struct cursor parts)
{
	static uint8_t out[SECTION_HEADER_SIZE + SUMMARY_MAX + ZSTD_COMPRESSBOUND(UINT16_MAX)];
	struct section section = {};
	struct bytes summary = {};

	while (parts.end - parts.at >= 3) {
		const uint8_t *head = get_bytes(&parts, 3).data;
		struct bytes part = get_bytes(&parts, MIN(head[1] | head[2] << 8,
							  parts.end - parts.at));
		uint8_t *frame = out + SECTION_HEADER_SIZE;
		struct cursor count = cursor_over(part);

		section.type = head[0] & 7;
		if (section.type == SUMMARY_PART) {
			summary = part;
			continue;
		}
		section.time = section.type == SECTION_END ? get_number(&count) : head[0] >> 3;
		section.size = part.size;
		section.summary_size = section.type == SECTION_CHUNKS ? put_summary(frame, summary) : 0;
		summary.size = 0;
		section.stored_size = section.summary_size +
				      ZSTD_compress(frame + section.summary_size,
						    ZSTD_COMPRESSBOUND(UINT16_MAX), part.data,
						    part.size, 1);
		section_encode(&section, out);
		write_all(fd, out, SECTION_HEADER_SIZE + section.stored_size);
		section.index++;
	}
}

static void write_recording(int fd, struct bytes stream)
{
	struct itrace_writer *writer;

	if (itrace_writer_open(&writer, fd, 1))
		abort();
	itrace_writer_close(writer, !itrace_writer_write(writer, 0, stream.data, stream.size));
}

/* No name in a trace may bring a control character into any output. */
static ssize_t check_output(void *cookie, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		assert(text[i] == '\n' || ((uint8_t)text[i] >= ' ' && text[i] != 0x7f));
	return size;
}

static void read_trace(struct itrace_reader *reader, bool every_insn)
{
	FILE *out = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = check_output });
	const struct itrace_counts *totals;
	const struct itrace_event *event;
	uint64_t insns = 0, gaps = 0;

	while (itrace_next(reader, &event) > 0) {
		insns += event->type == ITRACE_EVENT_INSN;
		gaps += event->type == ITRACE_EVENT_LOST;
		text_begin_line(out, reader, event, true);
	}
	totals = itrace_totals(reader);
	assert(gaps == totals->lost);
	assert(!every_insn ||
	       insns == totals->instructions - totals->skipped + totals->kernel_instructions);
	fclose(out);
}

/* ENTER and LEAVE events must nest, and agree with the stack at every instruction. */
static void check_stacks(struct itrace_reader *reader)
{
	struct itrace_array tops = {};
	const struct itrace_event *event;

	itrace_set_flags(reader, ITRACE_READ_BLOCKS | ITRACE_READ_STACKS);
	while (itrace_next(reader, &event) > 0) {
		const struct itrace_frame **top;

		if (!event->thread)
			continue;
		top = itrace_array_at(&tops, event->thread->index, sizeof(void *));
		if (event->type == ITRACE_EVENT_ENTER) {
			assert(event->frame->caller == *top);
			*top = event->frame;
		} else if (event->type == ITRACE_EVENT_LEAVE) {
			assert(event->frame == *top);
			*top = event->frame->caller;
		} else if (event->type == ITRACE_EVENT_BLOCK) {
			assert(*top && *top == itrace_stack(reader));
		}
	}
	for (size_t i = 0; i < tops.count && itrace_complete(reader); i++)
		assert(!((void **)tops.items)[i]);
	free(tops.items);
}

/* One access can stand for any number of lines, so the disk is small. */
static void convert(struct itrace_reader *reader, const struct itrace_format *format)
{
	static char disk[MIB];
	FILE *out = fmemopen(disk, sizeof(disk), "w");

	itrace_convert(reader, format, NULL, 0, out);
	fclose(out);
}

/* @job counts the plain reading, the check of stacks, and then the formats. */
static void use_trace(struct itrace_reader *reader, unsigned int job, bool variant)
{
	struct itrace_selection stretch = { .size = sizeof(stretch), .skip = 3, .count = 50 };
	size_t formats = 0;

	while (builtin_formats[formats])
		formats++;
	job %= 2 + formats;
	if (job && variant)
		itrace_select(reader, &stretch);
	if (!job)
		read_trace(reader, variant);
	else if (job == 1)
		check_stacks(reader);
	else
		convert(reader, builtin_formats[job - 2]);
}

static void analyse_trace(struct itrace_reader *reader, bool by_data)
{
	static const char *const names[] = {
		"sym", "function", "line", "class", "tid", "tag", "syscall", "var:v", "data"
	};
	struct tally_plan plan = {
		.inclusive = !by_data,
		.timed = true,
		.modelled = true,
		.geometries = { { 256, 2, 32 }, { 768, 2, 128 }, { 4096, 4, 64 } },
	};
	const struct itrace_event *event;
	struct flow flow = {};
	struct tally *tally;
	struct vector loops;

	for (; plan.key_count < ARRAY_SIZE(names) - !by_data; plan.key_count++)
		key_parse(&plan.keys[plan.key_count], names[plan.key_count]);
	itrace_set_flags(reader, tally_plan_flags(&plan));
	tally = tally_create(reader, &plan);
	while (itrace_next(reader, &event) > 0)
		flow_add(&flow, event, tally_add(tally, event));
	tally_finish(tally);
	rows_sort(&tally->rows, COST_INSTRUCTIONS, plan.inclusive);
	for (size_t i = 0; plan.inclusive && i < tally->rows.all.count; i++) {
		const struct row *row = row_at(&tally->rows, i);

		assert(row->self.of[COST_INSTRUCTIONS] <= row->inclusive.of[COST_INSTRUCTIONS]);
		assert(row->inclusive.of[COST_INSTRUCTIONS] <= tally->total.of[COST_INSTRUCTIONS]);
	}
	loops = loops_find(&tally->sites, &flow, COST_INSTRUCTIONS);
	loops_clear(&loops);
	flow_clear(&flow);
	tally_destroy(tally);
}

static void ignore_disagreement(struct checker *checker, const struct disagreement *disagreement)
{
}

static bool never_races(struct checker *checker, const struct itrace_access *access)
{
	return false;
}

/* What looking ahead finds known after a block is so at the next, unless all is forgotten. */
static void replay_trace(struct itrace_reader *reader, bool verifies)
{
	struct checker checker = { ignore_disagreement, never_races };
	const struct itrace_thread *thread = NULL;
	const struct itrace_event *event;
	struct itrace_regs after = {};

	itrace_set_flags(reader, ITRACE_READ_REGISTERS | (verifies ? 0 : ITRACE_READ_BLOCKS));
	if (verifies)
		reader_set_checker(reader, &checker);
	while (itrace_next(reader, &event) > 0) {
		const struct itrace_regs *regs = itrace_regs_before(reader);
		bool goes_on = event->type == ITRACE_EVENT_BLOCK && event->thread == thread;

		assert(!goes_on || !regs || !(after.known & ALL_REGISTERS & ~regs->known) ||
		       !(regs->known & ALL_REGISTERS));
		for (size_t i = 0; itrace_regs_within(reader, i); i++)
			continue;
		regs = itrace_regs_after(reader);
		thread = regs && event->type == ITRACE_EVENT_BLOCK ? event->thread : NULL;
		if (thread)
			after = *regs;
	}
}

static void ignore_warning(void *context, const char *message)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct itrace_options options = { .size = sizeof(options), .warn = ignore_warning };
	struct itrace_reader *reader;
	struct bytes rest;
	char path[] = P_tmpdir "/itrace-fuzz-XXXXXX";
	int fd;

	if (!size)
		return 0;
	rest = (struct bytes){ data + 1, size - 1 };
	fd = mkstemp(path);
	assert(fd >= 0);
	if (data[0] % WAYS == AS_IS)
		write_all(fd, rest.data, rest.size);
	else if (data[0] % WAYS == AS_SECTIONS)
		write_sections(fd, cursor_over(rest));
	else
		write_recording(fd, rest);

	options.flags = data[0] / WAYS % 2 ? ITRACE_READ_EVERY_INSN : 0;
	if (!itrace_open(&reader, (const char *[]){ path }, 1, &options)) {
		use_trace(reader, data[0] / WAYS / 2, options.flags);
		itrace_close(reader);
	}
	if (!itrace_open(&reader, (const char *[]){ path }, 1, &options)) {
		analyse_trace(reader, options.flags);
		itrace_close(reader);
	}
	if (!itrace_open(&reader, (const char *[]){ path }, 1, &options)) {
		replay_trace(reader, options.flags);
		itrace_close(reader);
	}
	if (!itrace_open(&reader, (const char *[]){ path }, 1, &options)) {
		check_positions(reader);
		itrace_close(reader);
	}
	check_history(path, crc32(0, data, size));
	unlink(path);
	close(fd);
	return 0;
}
