// SPDX-License-Identifier: GPL-2.0
/* A global or static variable's value, from the memory that the trace tells of. */
#include "analysis/profile/probe.h"
#include "analysis/query/typed_name.h"

/* What one object has of that name */
struct definition {
	bool is_searched;
	const struct itrace_symbol *symbol;	/* or NULL */
	const struct type *type;		/* NULL without DWARF */
	const char *path;
};

/* Where a process has the variable: in the first object to be mapped that defines it */
struct instance {
	uint32_t pid;
	const struct itrace_object *object;	/* or NULL */
	uint64_t code;		/* an address that is mapped as long as the object is */
	uint64_t bias;
};

struct global_probe {
	struct probe probe;
	/* A symbol may look like a path, as completed.0 does, so the whole is tried first. */
	struct typed_name whole;
	struct typed_name variable;
	const char *path;
	struct itrace_array definitions;	/* by object */
	struct itrace_table instances;
};

static void global_init(struct probe *probe)
{
	struct global_probe *global = (struct global_probe *)probe;
	const char *colon = strrchr(probe->name, ':'), *last = colon ? colon + 1 : probe->name;
	char *variable;

	global->path = strchr(last, '@') ? "" : last + path_name_length(last);
	variable = need(strndup(probe->name, strlen(probe->name) - strlen(global->path)));
	typed_init(&global->whole, probe->name);
	typed_init(&global->variable, variable);
	free(variable);
	probe->footprint.is_global = true;
}

static void global_clear(struct probe *probe)
{
	struct global_probe *global = (struct global_probe *)probe;

	typed_destroy(&global->whole);
	typed_destroy(&global->variable);
	free(global->definitions.items);
	itrace_table_clear(&global->instances);
}

static const struct itrace_symbol *find_symbol(struct probe *probe, struct typed_name *typed,
					       const struct itrace_object *object)
{
	struct itrace_reader *reader = probe->state->reader;
	const struct itrace_symbol *symbol, *found = NULL;

	for (size_t i = 0; (symbol = itrace_variable_at(reader, object, i)); i++) {
		if (!typed_fits_symbol(typed, reader, object, symbol))
			continue;
		if (found && found->address != symbol->address) {
			probe_note_problem(probe, text_of("%s has several variables called %s; name one as FILE:NAME",
							  object->path, typed->wanted.text));
			return NULL;
		}
		found = symbol;
	}
	return found;
}

static const struct definition *definition_in(struct global_probe *global,
					      const struct itrace_object *object)
{
	struct definition *found = item_at(&global->definitions, object->index, struct definition);
	struct probe *probe = &global->probe;

	if (found->is_searched)
		return found;
	*found = (struct definition){ true, find_symbol(probe, &global->whole, object), NULL, "" };
	if (!found->symbol && *global->path) {
		found->symbol = find_symbol(probe, &global->variable, object);
		found->path = global->path;
	}
	if (!found->symbol)
		return found;
	found->type = inspector_type_at(&probe->state->inspector, object, found->symbol->address);
	if (!found->type && (*found->path || found->symbol->length > sizeof(uint64_t))) {
		probe_note_problem(probe, text_of("the type of %s is not known; build %s with -g, or install its debug file",
						  global->variable.wanted.text, object->path));
		found->symbol = NULL;
	}
	return found;
}

static struct instance *instance_of(struct global_probe *global, uint32_t pid)
{
	return entry_for(&global->instances, &pid, struct instance);
}

static bool is_mapped(const struct state *state, const struct instance *instance)
{
	const struct itrace_mapping *mapping;

	if (!instance->object)
		return false;
	mapping = itrace_followed_mapping(state->follower, instance->pid, instance->code);
	return mapping && mapping->object == instance->object;
}

static void take_mapping(struct global_probe *global, const struct itrace_mapping *mapping)
{
	struct state *state = global->probe.state;
	struct instance *instance = instance_of(global, state->event->pid);
	struct itrace_image image;

	if (is_mapped(state, instance) || !itrace_image_in(state->reader, mapping, &image) ||
	    !definition_in(global, mapping->object)->symbol)
		return;
	*instance = (struct instance){ instance->pid, mapping->object, mapping->start, image.bias };
}

static void inherit(struct global_probe *global, uint32_t child_pid, uint32_t parent_pid)
{
	struct instance *child = instance_of(global, child_pid);

	if (child->object)
		return;
	*child = *instance_of(global, parent_pid);
	child->pid = child_pid;
}

static void global_follow(struct probe *probe)
{
	struct global_probe *global = (struct global_probe *)probe;
	const struct itrace_event *event = probe->state->event;

	switch (event->type) {
	case ITRACE_EVENT_REGION:
		if (event->region.mapping.flags & ITRACE_REGION_EXECUTE)
			take_mapping(global, &event->region.mapping);
		break;
	case ITRACE_EVENT_MAP:
		take_mapping(global, &(struct itrace_mapping){
			.start = event->map->start,
			.length = event->map->length,
			.file_offset = event->map->file_offset,
			.object = event->map->object,
		});
		break;
	case ITRACE_EVENT_START:
		inherit(global, event->pid, event->start.parent_pid);
		break;
	case ITRACE_EVENT_EXEC:
		instance_of(global, event->pid)->object = NULL;
		break;
	default:
		break;
	}
}

static struct key_value read_global(struct global_probe *global)
{
	struct state *state = global->probe.state;
	const struct instance *instance = instance_of(global, state->event->pid);
	struct type plain = { .kind = TYPE_INTEGER };
	const struct definition *definition;
	struct datum datum;

	if (!is_mapped(state, instance))
		return unknown_value();
	definition = definition_in(global, instance->object);
	plain.size = definition->symbol->length;
	datum_in_memory(&datum, definition->type ?: &plain, state_memory(state),
			instance->bias + definition->symbol->address);
	return probe_read(&global->probe, &datum, definition->path);
}

static size_t global_advance(struct probe *probe, size_t index)
{
	if (probe->footprint.is_stale) {
		state_look(probe->state, index, &probe->footprint);
		probe->value = read_global((struct global_probe *)probe);
	}
	return state_next_touch(probe->state, &probe->footprint, index, probe_block_size(probe));
}

const struct probe_type global_probe = {
	.size = sizeof(struct global_probe),
	.read_flags = ITRACE_READ_MEMORY | ITRACE_READ_REGISTERS,
	.init = global_init,
	.follow = global_follow,
	.clear = global_clear,
	.advance = global_advance,
};
