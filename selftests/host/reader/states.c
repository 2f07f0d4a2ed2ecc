// SPDX-License-Identifier: GPL-2.0
/*
 * states TRACE NAME...: prints those registers before and after each event.
 * states TRACE: checks that every way of reading gives the same registers.
 */
#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <itrace/itrace.h>

#define SEEKS	20

static const char *path;
/* A digest of the registers before each position */
static struct itrace_array digests;

static struct itrace_reader *open_trace(uint64_t flags)
{
	struct itrace_options options = { .size = sizeof(options), .flags = ITRACE_READ_REGISTERS | flags };
	struct itrace_reader *reader;

	if (itrace_open(&reader, &path, 1, &options))
		errx(1, "%s", itrace_error());
	return reader;
}

static void print_registers(const struct itrace_regs *regs, char **names)
{
	for (; *names; names++) {
		struct itrace_reg reg;
		uint64_t value;

		if (itrace_find_reg(*names, &reg))
			errx(1, "%s", itrace_error());
		if (!itrace_reg_value(regs, &reg, &value))
			printf(" ?");
		else if (reg.is_vector || reg.number != ITRACE_X86_FLAGS)
			printf(" %" PRIx64, value);
		else
			printf(" %" PRIx64 "/%" PRIx64, value, regs->flags_unknown);
	}
}

static void print_events(char **names)
{
	struct itrace_reader *reader = open_trace(0);
	const struct itrace_event *event;

	while (itrace_next(reader, &event) > 0) {
		/* In this order, since looking ahead must leave what came before alone. */
		const struct itrace_regs *before = itrace_regs_before(reader);
		const struct itrace_regs *after = itrace_regs_after(reader);

		printf("%s", itrace_event_name(event->type));
		print_registers(before, names);
		if (event->type == ITRACE_EVENT_INSN) {
			printf(" >");
			print_registers(after, names);
		}
		printf("\n");
	}
	if (itrace_check_regs(reader))
		errx(1, "%s", itrace_error());
}

static uint64_t digest_of(const struct itrace_regs *regs)
{
	uint64_t digest = regs->flags_unknown;

	if (regs->known != (2 << ITRACE_X86_RIP) - 1)
		errx(1, "only the registers %#" PRIx64 " are known", regs->known);
	for (unsigned int i = 0; i <= ITRACE_X86_RIP; i++)
		digest = (digest ^ digest >> 29 ^ regs->values[i]) * 0x9e3779b97f4a7c15;
	return digest;
}

static void expect(const char *way, uint64_t position, const struct itrace_regs *regs)
{
	if (position >= digests.count || ((uint64_t *)digests.items)[position] != digest_of(regs))
		errx(1, "%s, position %" PRIu64 " has other registers", way, position);
}

static uint64_t read_in_sequence(void)
{
	struct itrace_reader *reader = open_trace(0);
	const struct itrace_event *event;
	uint64_t count = 0;

	while (itrace_next(reader, &event) > 0) {
		if (event->type == ITRACE_EVENT_INSN)
			*(uint64_t *)itrace_array_at(&digests, count++, sizeof(uint64_t)) =
				digest_of(itrace_regs_before(reader));
	}
	itrace_close(reader);
	return count;
}

static void read_blocks(void)
{
	struct itrace_reader *reader = open_trace(ITRACE_READ_BLOCKS | ITRACE_READ_STACKS |
						  ITRACE_READ_NO_INLINED);
	const struct itrace_event *event;

	while (itrace_next(reader, &event) > 0) {
		uint64_t position = itrace_position(reader);
		size_t count = event->type == ITRACE_EVENT_BLOCK ? event->block.code->insn_count : 0;

		if (event->type == ITRACE_EVENT_ENTER)
			expect("on entering", position, itrace_regs_of(reader, event->thread));
		for (size_t i = 0; i < count; i++) {
			size_t index = position % 8 ? i : count - 1 - i;

			expect("in a block", position + index, itrace_regs_within(reader, index));
		}
	}
	itrace_close(reader);
}

static void read_selected(void)
{
	struct itrace_selection library = { .size = sizeof(library), .object = "libc.so.6" };
	struct itrace_reader *reader = open_trace(0);
	const struct itrace_event *event;

	itrace_select(reader, &library);
	while (itrace_next(reader, &event) > 0) {
		if (event->type == ITRACE_EVENT_INSN)
			expect("with a selection", itrace_position(reader), itrace_regs_before(reader));
	}
	if (itrace_check_selection(reader))
		errx(1, "%s", itrace_error());
	itrace_close(reader);
}

static void read_by_seeking(uint64_t length)
{
	struct itrace_reader *reader = open_trace(0);
	const struct itrace_event *event;

	for (uint64_t i = 0; i < SEEKS; i++) {
		uint64_t position = i * 7 % SEEKS * (length - 1) / (SEEKS - 1);

		if (itrace_seek(reader, position))
			errx(1, "%s", itrace_error());
		while (itrace_next(reader, &event) > 0 && event->type != ITRACE_EVENT_INSN)
			continue;
		expect("after a seek", position, itrace_regs_before(reader));
	}
	itrace_close(reader);
}

int main(int argc, char **argv)
{
	uint64_t length;

	path = argv[1];
	if (argc > 2) {
		print_events(argv + 2);
		return 0;
	}
	length = read_in_sequence();
	read_blocks();
	read_selected();
	read_by_seeking(length);
	printf("%" PRIu64 "\n", length);
	return 0;
}
