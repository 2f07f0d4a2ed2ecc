// SPDX-License-Identifier: LGPL-2.1
/* Variables, and where the objects that hold them are loaded. */
#include "lib/read/reader.h"
#include "lib/symbols/symtab.h"

static bool place_image(struct itrace_reader *reader, const struct itrace_object *object,
			uint64_t bias, struct itrace_image *image)
{
	const struct symtab *data = objects_data(&reader->decoder.objects, object);
	const struct itrace_segment *segments = data->segments.items;
	uint64_t low = UINT64_MAX, high = 0;

	for (size_t i = 0; i < data->segments.count; i++) {
		low = MIN(low, segments[i].address);
		high = MAX(high, segments[i].address + segments[i].length);
	}
	image->bias = bias;
	image->start = low + image->bias;
	image->length = high - low;
	return low < high;
}

bool itrace_image_of(struct itrace_reader *reader, const struct itrace_insn *insn,
		     struct itrace_image *image)
{
	const struct itrace_location *location = itrace_locate(reader, insn);

	return insn->map && insn->map->object && location->address &&
	       place_image(reader, insn->map->object, insn->ip - location->address, image);
}

static bool has_function(const struct symtab *code, const struct itrace_segment *segment)
{
	const struct itrace_symbol *first = symtab_find(code, segment->address) ?:
					    symtab_after(code, segment->address);

	return first && first->address < segment->address + segment->length;
}

/* Segments that share a page of the file are in each other's mappings, at other distances. */
bool itrace_image_in(struct itrace_reader *reader, const struct itrace_mapping *mapping,
		     struct itrace_image *image)
{
	const struct itrace_segment *segments;
	uint64_t bias = 0, start = mapping->file_offset;
	const struct symtab *code;
	int best = 0, choices = 0;

	if (!mapping->object)
		return false;
	code = objects_symtab(&reader->decoder.objects, mapping->object);
	segments = code->segments.items;
	for (size_t i = 0; i < code->segments.count; i++) {
		uint64_t offset = segments[i].file_offset;
		uint64_t its = mapping->start - start + offset - segments[i].address;
		int score = 1 + has_function(code, &segments[i]);

		if (score < best || (offset - start >= mapping->length &&
				     start - offset >= segments[i].length))
			continue;
		choices = score > best ? 1 : choices + (its != bias);
		best = score;
		bias = its;
	}
	return choices == 1 && place_image(reader, mapping->object, bias, image);
}

static const struct symtab *table_of(struct itrace_reader *reader,
				     const struct itrace_object *object)
{
	return object ? objects_data(&reader->decoder.objects, object) :
			kernel_data(&reader->decoder.kernel);
}

const struct itrace_symbol *itrace_variable_at(struct itrace_reader *reader,
					       const struct itrace_object *object, size_t index)
{
	const struct vector *symbols = &table_of(reader, object)->symbols;

	return index < symbols->count ? (const struct itrace_symbol *)symbols->items + index : NULL;
}

const struct itrace_symbol *itrace_find_variable(struct itrace_reader *reader,
						 const struct itrace_object *object,
						 uint64_t address)
{
	return symtab_find(table_of(reader, object), address);
}
