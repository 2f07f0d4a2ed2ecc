// SPDX-License-Identifier: GPL-2.0
#include "analysis/values/frame_rules.h"
#include "analysis/values/routine.h"
#include "analysis/values/signature.h"

void inspector_clear(struct inspector *inspector)
{
	signatures_clear(inspector);
	itrace_table_clear(&inspector->places);
	frame_rules_clear(inspector);
	routines_clear(inspector);
	units_clear(inspector);
	types_clear(&inspector->types);
}

const struct type *inspector_type_at(struct inspector *inspector, const struct itrace_object *object,
				     uint64_t address)
{
	Dwarf_Die *die = global_at(debug_object_of(inspector, object), address);

	return die ? type_of_die(&inspector->types, die) : NULL;
}

char *inspector_name_part(struct inspector *inspector, const struct itrace_object *object,
			  const struct itrace_symbol *variable, uint64_t offset, uint64_t size)
{
	return type_name_part(itrace_demangle(inspector->reader, variable->name),
			      inspector_type_at(inspector, object, variable->address) ?: &type_void,
			      offset, size);
}
