// SPDX-License-Identifier: GPL-2.0
/* DynamoRIO's coverage log, version 2: a table of modules in text, and one of blocks in binary. */
#include <endian.h>
#include <inttypes.h>

#include "formats/block_counts.h"
#include "formats/builtin.h"

#define MODULE_ALIGNMENT	4096

struct module {
	const struct itrace_object *object;
	size_t id;
	uint64_t linked;	/* where it begins, as linked and as first loaded */
	uint64_t loaded;
	uint64_t size;
};

struct covered {
	uint32_t offset;
	uint16_t size;
	uint16_t module;
};

struct drcov {
	struct itrace_array blocks;
	struct itrace_table modules;
	struct itrace_table covered;
	size_t left_out;
};

static void measure(struct itrace_reader *reader, struct module *module)
{
	const struct itrace_segment *segment;

	for (size_t i = 0; (segment = itrace_object_segment(reader, module->object, i)); i++) {
		if (!i)
			module->linked = segment->address & -(uint64_t)MODULE_ALIGNMENT;
		module->size = segment->address + segment->length - module->linked;
	}
}

static int add_block(struct itrace_conversion *conversion, const struct itrace_block *block)
{
	const struct itrace_insn *first = block->insns[0];
	const struct itrace_insn *last = block->insns[block->insn_count - 1];
	const struct itrace_location *location = itrace_locate(conversion->reader, first);
	struct drcov *drcov = conversion->state;
	struct covered covered;
	struct module *module;

	if (!location->object || !location->address || (first->flags & ITRACE_BLOCK_KERNEL)) {
		drcov->left_out++;
		return 0;
	}
	module = itrace_table_get(&drcov->modules, &location->object, sizeof(location->object),
				  sizeof(*module));
	if (!module)
		return -ENOMEM;
	if (!module->size) {
		measure(conversion->reader, module);
		module->id = drcov->modules.count - 1;
		module->loaded = first->ip - (location->address - module->linked);
	}
	if (module->id > UINT16_MAX || location->address - module->linked > UINT32_MAX)
		return itrace_fail(EOVERFLOW, "drcov holds at most 65,536 objects of 4 GiB each");

	covered = (struct covered){
		.offset = htole32(location->address - module->linked),
		.size = htole16(last->ip + last->length - first->ip),
		.module = htole16(module->id),
	};
	return itrace_table_get(&drcov->covered, &covered, sizeof(covered), sizeof(covered)) ?
	       0 : -ENOMEM;
}

static void print_tables(FILE *out, const struct drcov *drcov)
{
	fprintf(out, "DRCOV VERSION: 2\nDRCOV FLAVOR: drcov\nModule Table: version 2, count %zu\n",
		drcov->modules.count);
	fputs("Columns: id, base, end, entry, path\n", out);
	for (size_t i = 0; i < drcov->modules.count; i++) {
		const struct module *module = drcov->modules.entries[i];

		fprintf(out, "%zu, 0x%016" PRIx64 ", 0x%016" PRIx64 ", 0x%016x, ", i,
			module->loaded, module->loaded + module->size, 0);
		itrace_print_name(out, module->object->path, ",");
		putc('\n', out);
	}
	fprintf(out, "BB Table: %zu bbs\n", drcov->covered.count);
	for (size_t i = 0; i < drcov->covered.count; i++)
		fwrite(drcov->covered.entries[i], sizeof(struct covered), 1, out);
}

static int drcov_end(struct itrace_conversion *conversion)
{
	const struct drcov *drcov = conversion->state;
	const struct block_count *counts = drcov->blocks.items;
	int error = 0;

	for (size_t i = 0; !error && i < drcov->blocks.count; i++)
		if (counts[i].runs)
			error = add_block(conversion, itrace_block_at(conversion->reader, i));
	if (error)
		return error;
	if (drcov->left_out)
		itrace_warn(conversion->reader,
			    "drcov leaves out %zu blocks of the kernel or of no known file",
			    drcov->left_out);
	print_tables(conversion->out, drcov);
	return 0;
}

static void drcov_release(struct itrace_conversion *conversion)
{
	struct drcov *drcov = conversion->state;

	free(drcov->blocks.items);
	itrace_table_clear(&drcov->modules);
	itrace_table_clear(&drcov->covered);
}

const struct itrace_format format_drcov = {
	.version = ITRACE_PLUGIN_VERSION,
	.name = "drcov",
	.summary = "the blocks that ran, for Lighthouse and other coverage viewers",
	.read_flags = ITRACE_READ_BLOCKS | ITRACE_READ_REPEATS,
	.state_size = sizeof(struct drcov),
	.event = count_block,
	.end = drcov_end,
	.release = drcov_release,
};
