// SPDX-License-Identifier: LGPL-2.1
/* Variables, and where the objects that hold them are loaded. */
#include "lib/read/reader.h"
#include "lib/symbols/symtab.h"

bool itrace_image_of(struct itrace_reader *reader, const struct itrace_insn *insn,
		     struct itrace_image *image)
{
	const struct itrace_location *location = itrace_locate(reader, insn);
	uint64_t low = UINT64_MAX, high = 0;
	const struct itrace_segment *segments;
	const struct symtab *data;

	if (!insn->map || !insn->map->object || !location->address)
		return false;
	data = objects_data(&reader->decoder.objects, insn->map->object);
	segments = data->segments.items;
	for (size_t i = 0; i < data->segments.count; i++) {
		low = MIN(low, segments[i].address);
		high = MAX(high, segments[i].address + segments[i].length);
	}
	image->bias = insn->ip - location->address;
	image->start = low + image->bias;
	image->length = high - low;
	return low < high;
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
