// SPDX-License-Identifier: GPL-2.0
/* SimPoint's basic block vectors: for each interval, the instructions that ran in each block. */
#include <inttypes.h>
#include <sys/param.h>

#include "formats/builtin.h"
#include "formats/one_thread.h"

/* From where a branch led to the next branch, however the trace cuts that into blocks */
struct basic_block {
	const struct itrace_object *object;
	uint64_t address;
	size_t id;
	const struct itrace_symbol *symbol;
	uint64_t instructions;		/* in this interval */
	struct basic_block *next;	/* of those that ran in it */
};

struct bbv {
	struct one_thread one;
	uint64_t interval;
	uint64_t instructions;		/* in this interval */
	struct itrace_table basic_blocks;
	struct itrace_array begun;	/* for each block, the basic block that begins with it */
	struct basic_block *ran;
	struct basic_block **ran_end;
	struct basic_block *current;
	uint64_t continues_at;		/* 0 after a branch */
};

static int bbv_begin(struct itrace_conversion *conversion)
{
	struct bbv *bbv = conversion->state;

	bbv->ran_end = &bbv->ran;
	return itrace_option_count(conversion, "interval", 1, UINT64_MAX, &bbv->interval);
}

static struct basic_block *begun_by(struct itrace_conversion *conversion,
				    const struct itrace_block *block)
{
	struct bbv *bbv = conversion->state;
	struct basic_block **slot = itrace_array_at(&bbv->begun, block->index, sizeof(*slot));
	const struct itrace_location *location;
	struct basic_block key;

	if (!slot || *slot)
		return slot ? *slot : NULL;
	location = itrace_locate(conversion->reader, block->insns[0]);
	key.object = location->object;
	key.address = location->address ?: block->insns[0]->ip;
	*slot = itrace_table_get(&bbv->basic_blocks, &key, offsetof(struct basic_block, id),
				 sizeof(key));
	if (*slot && !(*slot)->id) {
		(*slot)->id = bbv->basic_blocks.count;
		(*slot)->symbol = location->symbol;
	}
	return *slot;
}

static void end_interval(struct bbv *bbv, FILE *out)
{
	*bbv->ran_end = NULL;
	putc('T', out);
	for (struct basic_block *each = bbv->ran; each; each = each->next) {
		fprintf(out, ":%zu:%" PRIu64 " ", each->id, each->instructions);
		each->instructions = 0;
	}
	putc('\n', out);
	bbv->ran_end = &bbv->ran;
	bbv->instructions = 0;
}

static int bbv_event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	struct bbv *bbv = conversion->state;
	const struct itrace_block *block;
	const struct itrace_insn *last;

	if (!is_own_block(conversion->reader, &bbv->one, event))
		return 0;
	block = event->block.code;
	last = block->insns[block->insn_count - 1];
	if (!bbv->continues_at || block->insns[0]->ip != bbv->continues_at)
		bbv->current = begun_by(conversion, block);
	if (!bbv->current)
		return -ENOMEM;
	bbv->continues_at = last->kind == ITRACE_INSN_OTHER ? last->ip + last->length : 0;

	for (uint64_t left = block->insn_count, part; left; left -= part) {
		if (!bbv->current->instructions) {
			*bbv->ran_end = bbv->current;
			bbv->ran_end = &bbv->current->next;
		}
		part = MIN(left, bbv->interval - bbv->instructions);
		bbv->current->instructions += part;
		bbv->instructions += part;
		if (bbv->instructions == bbv->interval)
			end_interval(bbv, conversion->out);
	}
	return 0;
}

static int bbv_end(struct itrace_conversion *conversion)
{
	struct bbv *bbv = conversion->state;
	FILE *out = conversion->out;

	if (bbv->instructions)
		end_interval(bbv, out);
	for (size_t i = 0; i < bbv->basic_blocks.count; i++) {
		const struct basic_block *each = bbv->basic_blocks.entries[i];

		fprintf(out, "# %zu %#" PRIx64 " ", each->id, each->address);
		itrace_print_name(out, each->symbol ? each->symbol->name : "?", " ");
		putc(' ', out);
		itrace_print_name(out, each->object ? each->object->path : "?", NULL);
		putc('\n', out);
	}
	return 0;
}

static void bbv_release(struct itrace_conversion *conversion)
{
	struct bbv *bbv = conversion->state;

	itrace_table_clear(&bbv->basic_blocks);
	free(bbv->begun.items);
}

const struct itrace_format format_bbv = {
	.version = ITRACE_PLUGIN_VERSION,
	.name = "bbv",
	.summary = "one thread's basic block vectors, for SimPoint",
	.options = (const struct itrace_format_option[]){
		{ "interval", "N", "10M", "instructions in each vector" },
		{}
	},
	.read_flags = ITRACE_READ_BLOCKS,
	.state_size = sizeof(struct bbv),
	.begin = bbv_begin,
	.event = bbv_event,
	.end = bbv_end,
	.release = bbv_release,
};
