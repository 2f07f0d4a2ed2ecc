// SPDX-License-Identifier: GPL-2.0
/* An lcov tracefile of one object, with the lines and functions that never ran. */
#include <inttypes.h>
#include <string.h>

#include "formats/block_counts.h"
#include "formats/builtin.h"
#include "formats/sorting.h"

struct place {
	uint64_t address;	/* as linked */
	uint64_t runs;
	uint64_t jumps_back;	/* to a function's start from within it, which are no calls */
};

/* A line's code in one function. Templates and inlining give a line several. */
struct copy {
	const struct itrace_line *line;
	const struct itrace_symbol *symbol;
	uint64_t runs;		/* of the instruction that ran most */
	uint64_t calls;
	bool begins_function;
};

struct lcov {
	struct itrace_array blocks;
	struct itrace_table places;
	struct itrace_table copies;
	unsigned int local_entry;
};

static struct place *place_at(struct lcov *lcov, uint64_t address)
{
	return itrace_table_get(&lcov->places, &address, sizeof(address), sizeof(struct place));
}

static struct copy *copy_of(struct lcov *lcov, const struct itrace_line *line,
			    const struct itrace_symbol *symbol)
{
	struct copy key = { .line = line, .symbol = symbol };

	return itrace_table_get(&lcov->copies, &key, offsetof(struct copy, runs), sizeof(key));
}

static int add_line(void *lcov, const struct itrace_line *line, uint64_t address, uint64_t length)
{
	return copy_of(lcov, line, NULL) ? 0 : -ENOMEM;
}

/* Counts a jump against each entry of its function that it goes to or runs into. */
static int add_jump(struct lcov *lcov, const struct itrace_insn *insn,
		    const struct itrace_location *location, uint64_t taken)
{
	struct itrace_description what = { .size = sizeof(what) };
	uint64_t offset;

	if ((insn->kind != ITRACE_INSN_JUMP && insn->kind != ITRACE_INSN_JUMP_CONDITIONAL) ||
	    !location->symbol || itrace_describe(insn, &what))
		return 0;
	offset = what.target - (insn->ip - location->offset);
	for (uint64_t entry = 0; entry <= lcov->local_entry; entry += lcov->local_entry ?: 1) {
		struct place *place;

		if (offset > entry)
			continue;
		place = place_at(lcov, location->symbol->address + entry);
		if (!place)
			return -ENOMEM;
		place->jumps_back += taken;
	}
	return 0;
}

/* A trace can end between a jump and its target. */
static uint64_t calls_at(const struct place *place)
{
	return place->runs > place->jumps_back ? place->runs - place->jumps_back : !!place->runs;
}

static int add_insn(struct itrace_conversion *conversion, const struct itrace_insn *insn,
		    const struct block_count *count)
{
	const struct itrace_location *location = itrace_locate(conversion->reader, insn);
	const struct itrace_line *line = itrace_line_of(conversion->reader, insn);
	struct lcov *lcov = conversion->state;
	struct place *place;
	struct copy *copy;

	if (!line)
		return 0;
	place = place_at(lcov, location->address);
	copy = copy_of(lcov, line, location->symbol);
	if (!place || !copy)
		return -ENOMEM;
	place->runs += count->runs;
	if (place->runs > copy->runs)
		copy->runs = place->runs;
	lcov->local_entry = itrace_local_entry(insn->machine);
	return add_jump(lcov, insn, location, count->taken);
}

static int add_blocks(struct itrace_conversion *conversion)
{
	const struct lcov *lcov = conversion->state;
	const struct block_count *counts = lcov->blocks.items;

	for (size_t i = 0; i < lcov->blocks.count; i++) {
		const struct itrace_block *block = itrace_block_at(conversion->reader, i);

		for (size_t k = 0; counts[i].runs && k < block->insn_count; k++)
			if (add_insn(conversion, block->insns[k], &counts[i]))
				return -ENOMEM;
	}
	return 0;
}

static int add_functions(struct itrace_conversion *conversion)
{
	struct itrace_reader *reader = conversion->reader;
	struct lcov *lcov = conversion->state;
	const struct itrace_symbol *symbol;

	for (size_t i = 0; (symbol = itrace_object_symbol(reader, conversion->object, i)); i++) {
		const struct itrace_line *line = itrace_line_at(reader, conversion->object,
								symbol->address);
		const struct place *place, *local;
		struct copy *copy;

		/* The compiler moves a function's unlikely code to NAME.cold. */
		if (!line || strstr(symbol->name, ".cold"))
			continue;
		place = place_at(lcov, symbol->address);
		local = place_at(lcov, symbol->address +
				 (symbol->length > lcov->local_entry ? lcov->local_entry : 0));
		copy = copy_of(lcov, line, symbol);
		if (!place || !local || !copy)
			return -ENOMEM;
		copy->begins_function = true;
		copy->calls = calls_at(calls_at(local) > calls_at(place) ? local : place);
	}
	return 0;
}

static int compare_copies(const void *left, const void *right)
{
	const struct copy *a = entry_at(left), *b = entry_at(right);

	return strcmp(a->line->file, b->line->file) ?: order(a->line->number, b->line->number) ?:
	       order(a->symbol ? a->symbol->address : 0, b->symbol ? b->symbol->address : 0);
}

static void print_functions(FILE *out, const struct copy *const *copies, size_t count)
{
	size_t found = 0, hit = 0;

	for (size_t i = 0; i < count; i++) {
		const struct copy *copy = copies[i];

		if (!copy->begins_function)
			continue;
		fprintf(out, "FN:%" PRIu32 ",", copy->line->number);
		itrace_print_name(out, copy->symbol->name, ",");
		fprintf(out, "\nFNDA:%" PRIu64 ",", copy->calls);
		itrace_print_name(out, copy->symbol->name, ",");
		putc('\n', out);
		found++;
		hit += copy->calls > 0;
	}
	fprintf(out, "FNF:%zu\nFNH:%zu\n", found, hit);
}

static void print_lines(FILE *out, const struct copy *const *copies, size_t count)
{
	size_t found = 0, hit = 0;

	for (size_t i = 0; i < count; found++) {
		const struct itrace_line *line = copies[i]->line;
		uint64_t runs = 0;

		while (i < count && copies[i]->line == line)
			runs += copies[i++]->runs;
		fprintf(out, "DA:%" PRIu32 ",%" PRIu64 "\n", line->number, runs);
		hit += runs > 0;
	}
	fprintf(out, "LF:%zu\nLH:%zu\n", found, hit);
}

static void print_files(FILE *out, const struct copy *const *copies, size_t count)
{
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && copies[end]->line->file == copies[first]->line->file)
			end++;
		fputs("TN:\nSF:", out);
		itrace_print_name(out, copies[first]->line->file, NULL);
		putc('\n', out);
		print_functions(out, copies + first, end - first);
		print_lines(out, copies + first, end - first);
		fputs("end_of_record\n", out);
	}
}

static int lcov_end(struct itrace_conversion *conversion)
{
	struct lcov *lcov = conversion->state;
	int error;

	if (!conversion->object)
		return 0;
	error = itrace_object_lines(conversion->reader, conversion->object, add_line, lcov) ?:
		add_blocks(conversion) ?: add_functions(conversion);
	if (error)
		return error;
	sort_table(&lcov->copies, compare_copies);
	print_files(conversion->out, (const struct copy **)lcov->copies.entries,
		    lcov->copies.count);
	return 0;
}

static void lcov_release(struct itrace_conversion *conversion)
{
	struct lcov *lcov = conversion->state;

	free(lcov->blocks.items);
	itrace_table_clear(&lcov->places);
	itrace_table_clear(&lcov->copies);
}

const struct itrace_format format_lcov = {
	.version = ITRACE_PLUGIN_VERSION,
	.needs = ITRACE_NEEDS_OBJECT,
	.name = "lcov",
	.summary = "line and function coverage of one object, for genhtml",
	.read_flags = ITRACE_READ_BLOCKS,
	.state_size = sizeof(struct lcov),
	.event = count_block,
	.end = lcov_end,
	.release = lcov_release,
};
