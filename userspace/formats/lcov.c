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
	bool name_is_taken;	/* by a function that begins at an earlier line of the file */
	uint32_t last_line;	/* of the function that it begins; 0 if none is to be listed */
};

struct line_total {
	size_t copies;
	uint64_t runs;
	bool begins_function;
	bool called;
};

struct lcov {
	struct itrace_array blocks;
	struct itrace_table places;
	struct itrace_table copies;
	unsigned int local_entry;
	uint64_t version;	/* of lcov, or 0 for both */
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

/* Of the first copy's line */
static struct line_total total_of(struct copy *const *copies, size_t count)
{
	struct line_total total = {};

	while (total.copies < count && copies[total.copies]->line == copies[0]->line) {
		const struct copy *copy = copies[total.copies++];

		total.runs += copy->runs;
		total.begins_function |= copy->begins_function;
		total.called |= copy->calls > 0;
	}
	return total;
}

/*
 * Of the functions that begin at the first copy's line. genhtml demands that no line of an uncalled
 * function ran. A later line may belong to one that exists only inlined. If the first ran, this
 * one was inlined and its calls are unknown: the result is 0.
 */
static uint32_t last_line(struct copy *const *copies, size_t count)
{
	bool called = total_of(copies, count).called;
	struct line_total total;
	uint32_t last = 0;

	for (size_t i = 0; i < count; i += total.copies) {
		total = total_of(copies + i, count - i);
		if ((i && total.begins_function) || (total.runs && !called))
			break;
		last = copies[i]->line->number;
	}
	return last;
}

/* Those that begin at the first copy's line. @names has those of the file's earlier lines. */
static int bound_functions(struct itrace_table *names, struct copy *const *copies, size_t count)
{
	size_t on_line = total_of(copies, count).copies;
	uint32_t last = last_line(copies, count);

	for (size_t i = 0; i < on_line; i++) {
		const char *name = copies[i]->begins_function ? copies[i]->symbol->name : NULL;

		copies[i]->last_line = name ? last : 0;
		copies[i]->name_is_taken = name && itrace_table_find(names, name, strlen(name) + 1);
	}
	for (size_t i = 0; i < on_line; i++) {
		const char *name = copies[i]->last_line ? copies[i]->symbol->name : NULL;

		if (name && !itrace_table_get(names, name, strlen(name) + 1, strlen(name) + 1))
			return -ENOMEM;
	}
	return 0;
}

static int bound_functions_of_file(struct copy *const *copies, size_t count)
{
	struct itrace_table names = {};
	struct line_total total;
	int error = 0;

	for (size_t i = 0; i < count && !error; i += total.copies) {
		total = total_of(copies + i, count - i);
		if (total.begins_function)
			error = bound_functions(&names, copies + i, count - i);
	}
	itrace_table_clear(&names);
	return error;
}

static void end_with_name(FILE *out, const struct copy *copy)
{
	itrace_print_name(out, copy->symbol->name, ",");
	if (copy->name_is_taken)
		fprintf(out, ".%" PRIu32, copy->line->number);
	putc('\n', out);
}

static void begin_record(FILE *out, const char *test, const char *file)
{
	fprintf(out, "TN:%s\nSF:", test);
	itrace_print_name(out, file, NULL);
	putc('\n', out);
}

/*
 * lcov 2 warns of a function without a last line, and lcov 1 misreads one in FN. It passes over
 * these lines, from which lcov 2.2 and later take the ends if they come first, as another test's.
 */
static void print_ends(FILE *out, struct copy *const *copies, size_t count)
{
	size_t found = 0;

	for (size_t i = 0; i < count; i++) {
		if (!copies[i]->last_line)
			continue;
		if (!found)
			begin_record(out, "function_ends", copies[i]->line->file);
		fprintf(out, "FNL:%zu,%" PRIu32 ",%" PRIu32 "\nFNA:%zu,0,", found,
			copies[i]->line->number, copies[i]->last_line, found);
		end_with_name(out, copies[i]);
		found++;
	}
	if (found)
		fputs("end_of_record\n", out);
}

static void print_functions(FILE *out, struct copy *const *copies, size_t count, bool with_ends)
{
	size_t found = 0, hit = 0;

	for (size_t i = 0; i < count; i++) {
		const struct copy *copy = copies[i];

		if (!copy->last_line)
			continue;
		fprintf(out, "FN:%" PRIu32 ",", copy->line->number);
		if (with_ends)
			fprintf(out, "%" PRIu32 ",", copy->last_line);
		end_with_name(out, copy);
		fprintf(out, "FNDA:%" PRIu64 ",", copy->calls);
		end_with_name(out, copy);
		found++;
		hit += copy->calls > 0;
	}
	fprintf(out, "FNF:%zu\nFNH:%zu\n", found, hit);
}

static void print_lines(FILE *out, struct copy *const *copies, size_t count)
{
	size_t found = 0, hit = 0;
	struct line_total total;

	for (size_t i = 0; i < count; i += total.copies) {
		total = total_of(copies + i, count - i);
		fprintf(out, "DA:%" PRIu32 ",%" PRIu64 "\n", copies[i]->line->number, total.runs);
		found++;
		hit += total.runs > 0;
	}
	fprintf(out, "LF:%zu\nLH:%zu\n", found, hit);
}

static int print_files(FILE *out, const struct lcov *lcov)
{
	struct copy **copies = (struct copy **)lcov->copies.entries;
	size_t count = lcov->copies.count;

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && copies[end]->line->file == copies[first]->line->file)
			end++;
		if (bound_functions_of_file(copies + first, end - first))
			return -ENOMEM;
		if (!lcov->version)
			print_ends(out, copies + first, end - first);
		begin_record(out, "", copies[first]->line->file);
		print_functions(out, copies + first, end - first, lcov->version == 2);
		print_lines(out, copies + first, end - first);
		fputs("end_of_record\n", out);
	}
	return 0;
}

static int lcov_begin(struct itrace_conversion *conversion)
{
	struct lcov *lcov = conversion->state;

	return itrace_option_count(conversion, "version", 1, 2, &lcov->version);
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
	return print_files(conversion->out, lcov);
}

static void lcov_release(struct itrace_conversion *conversion)
{
	struct lcov *lcov = conversion->state;

	free(lcov->blocks.items);
	itrace_table_clear(&lcov->places);
	itrace_table_clear(&lcov->copies);
}

static const struct itrace_format_option options[] = {
	{ "version", "N", NULL, "write for lcov 1 or 2 alone; lcov 2.0 and 2.1 need this" },
	{}
};

const struct itrace_format format_lcov = {
	.version = ITRACE_PLUGIN_VERSION,
	.needs = ITRACE_NEEDS_OBJECT,
	.name = "lcov",
	.summary = "line and function coverage of one object, for genhtml",
	.options = options,
	.read_flags = ITRACE_READ_BLOCKS | ITRACE_READ_REPEATS,
	.state_size = sizeof(struct lcov),
	.begin = lcov_begin,
	.event = count_block,
	.end = lcov_end,
	.release = lcov_release,
};
