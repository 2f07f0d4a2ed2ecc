// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "cli/common/heap_error.h"

static const struct {
	const char *key;
	const char *text;
} kinds[] = {
	[HEAP_USE_AFTER_FREE] = { "use-after-free", "use after free" },
	[HEAP_OVERFLOW] = { "overflow", "overflow" },
	[HEAP_DOUBLE_FREE] = { "double-free", "double free" },
	[HEAP_INVALID_FREE] = { "invalid-free", "invalid free" },
};

static void add_call(struct backtrace *backtrace, const struct itrace_function *function,
		     const struct itrace_line *line, const struct itrace_insn *site)
{
	if (backtrace->depth < BACKTRACE_MAX)
		backtrace->calls[backtrace->depth++] = (struct call){ function, line, site, false };
}

void backtrace_of_heap(struct backtrace *backtrace, struct itrace_reader *reader,
		       const struct heap_stack *stack)
{
	const struct heap_call *calls = heap_stack_calls(stack);

	backtrace->depth = 0;
	for (size_t i = 0; i < heap_stack_depth(stack); i++) {
		const struct itrace_insn *insn = calls[i].insn;
		const struct itrace_line *line = insn ? itrace_line_of(reader, insn) : NULL;
		const struct itrace_inlined *inlined = insn ? itrace_inlined_of(reader, insn) : NULL;
		/* A cold part has the inlined calls that led to it. */
		bool shown = i && calls[i - 1].function->cold;

		for (; inlined; line = inlined->line, inlined = inlined->caller) {
			if (!shown)
				add_call(backtrace, inlined->function, line, NULL);
		}
		add_call(backtrace, calls[i].function, line, insn);
	}
}

static void print_stack(const struct heap_stack *stack, struct itrace_reader *reader, FILE *out)
{
	struct backtrace backtrace;

	backtrace_of_heap(&backtrace, reader, stack);
	backtrace_print(&backtrace, reader, out);
}

static void print_moment(const char *verb, const struct heap_moment *moment,
			 struct itrace_reader *reader, FILE *out)
{
	fprintf(out, "  %s at position %" PRIu64 " by thread %u/%u\n", verb, moment->position,
		moment->thread->pid, moment->thread->tid);
	print_stack(moment->stack, reader, out);
}

static const char *bytes_word(uint64_t count)
{
	return count == 1 ? "byte" : "bytes";
}

static void print_block(const struct heap_block *block, struct itrace_reader *reader, FILE *out)
{
	fprintf(out, " a block of %" PRIu64 " %s at 0x%" PRIx64 "\n", block->size,
		bytes_word(block->size), block->start);
	if (is_freed(block))
		print_moment("freed", &block->freed, reader, out);
	print_moment("allocated", &block->allocated, reader, out);
}

void heap_block_print(const struct heap_block *block, uint64_t address,
		      struct itrace_reader *reader, FILE *out)
{
	uint64_t end = block->start + block->size;
	uint64_t distance = address < block->start ? block->start - address :
			    address < end ? address - block->start : address - end;

	fprintf(out, "  0x%" PRIx64 " is %" PRIu64 " %s %s", address, distance, bytes_word(distance),
		address < block->start ? "before" : address < end ? "inside" : "after");
	print_block(block, reader, out);
}

void heap_error_print(const struct heap_error *error, struct itrace_reader *reader, FILE *out)
{
	const struct heap_block *block = error->block;
	uint64_t end = block ? block->start + block->size : 0;

	fprintf(out, "%s%s at position %" PRIu64 " in thread %u/%u: ",
		error->unordered ? "possible " : "", kinds[error->kind].text, error->at.position,
		error->at.thread->pid, error->at.thread->tid);
	if (error->syscall)
		fprintf(out, "%s() wrote", error->syscall);
	else if (error->size)
		print(out, error->store ? "a store of" : "a load of");
	else
		print(out, error->faulted ? "a fault at" : "a free of");
	if (error->size)
		fprintf(out, " %" PRIu64 " %s at", error->size, bytes_word(error->size));
	fprintf(out, " 0x%" PRIx64, error->address);
	if (error->count > 1)
		fprintf(out, ", and %" PRIu64 " more here", error->count - 1);
	print(out, "\n");
	print_stack(error->at.stack, reader, out);
	if (error->unordered)
		print(out, "  nothing orders it with another thread's allocation or free of this memory\n");
	if (!block) {
		print(out, "  that is in the heap, but near no block\n");
	} else if (error->kind == HEAP_OVERFLOW && error->address - block->start < block->size) {
		fprintf(out, "  it ends %" PRIu64 " %s after", error->address + error->size - end,
			bytes_word(error->address + error->size - end));
		print_block(block, reader, out);
	} else {
		heap_block_print(block, error->address, reader, out);
	}
}

/* What has not happened has an empty stack, and no position. */
static void json_moment(struct json *json, const char *key, const char *position_key,
			const struct heap_moment *moment, struct itrace_reader *reader)
{
	struct backtrace backtrace = {};

	if (moment->stack) {
		backtrace_of_heap(&backtrace, reader, moment->stack);
		json_unsigned(json, position_key, moment->position);
	} else {
		json_null(json, position_key);
	}
	backtrace_json(&backtrace, json, key);
}

void heap_error_print_json(const struct heap_error *error, struct itrace_reader *reader, FILE *out)
{
	const struct heap_block *block = error->block ?: &(const struct heap_block){};
	struct json json = { .out = out };

	json_open(&json, NULL, '{');
	json_string(&json, "kind", kinds[error->kind].key);
	json_unsigned(&json, "pid", error->at.thread->pid);
	json_unsigned(&json, "tid", error->at.thread->tid);
	json_string(&json, "access", error->faulted ? "fault" : error->store ? "store" :
				     error->size ? "load" : "free");
	if (error->syscall)
		json_string(&json, "syscall", error->syscall);
	json_hex(&json, "address", error->address);
	json_unsigned(&json, "size", error->size);
	json_unsigned(&json, "count", error->count);
	json_bool(&json, "unordered", error->unordered);
	if (error->block) {
		json_hex(&json, "block", block->start);
		json_unsigned(&json, "block_size", block->size);
	}
	json_moment(&json, "stack", "pos", &error->at, reader);
	json_moment(&json, "allocated", "allocated_pos", &block->allocated, reader);
	json_moment(&json, "freed", "freed_pos", &block->freed, reader);
	json_close(&json, "}");
}
