// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "resolve/globals.h"
#include "resolve/watch.h"

#define WATCH_SIZE_MAX	8
/* A watch cannot be taken from one process, but nothing is ever mapped here. */
#define NOWHERE		1

enum match watch_match(const struct rule *rule, const struct loaded *loaded)
{
	const struct global *first;
	struct vector found = {};
	enum match match;

	globals_find(&found, loaded->image, &rule->wanted,
		       loaded->is_program || (rule->object && !is_glob(rule->object)));
	first = found.items;
	match = !first ? MATCH_NONE : first->exported ? MATCH_EXPORTED : MATCH_LOCAL;
	free(found.items);
	return match;
}

static int refuse_ambiguous(const struct rule *rule, const struct vector *found)
{
	const struct global *first = found->items, *second = first + 1;

	if (first->source && second->source && strcmp(first->source, second->source) != 0)
		return fail(EINVAL, "%s has %zu variables of that name; choose one, as %s:%s or %s:%s",
			    first->image->path, found->count, first->source, rule->name,
			    second->source, rule->name);
	return fail(EINVAL, "%s has %zu variables of that name; choose one, as FILE:%s or FUNCTION::%s",
		    first->image->path, found->count, rule->name, rule->name);
}

static int check_variable(const struct rule *rule, struct global *variable)
{
	const struct global *earlier = rule->variables.items;

	if (rule->wanted.offset && rule->wanted.has_offset)
		return fail(EINVAL, "only a whole variable can be watched");
	if (variable->thread_local)
		return fail(EINVAL, "%s is thread-local, and only a variable with one address can be watched",
			    rule->name);
	global_describe(variable, &rule->wanted);
	if (!variable->size)
		return fail(EINVAL, "%s does not give the size of %s", variable->image->path,
			    rule->name);
	if (variable->size > WATCH_SIZE_MAX)
		return fail(EINVAL, "%s has %" PRIu64 " bytes, and at most %d bytes can be watched",
			    rule->name, variable->size, WATCH_SIZE_MAX);
	if (earlier && earlier->size != variable->size)
		return fail(EINVAL, "%s has different sizes in %s and %s; name one with @OBJECT",
			    rule->name, earlier->image->path, variable->image->path);
	return 0;
}

int watch_bind(struct rule *rule, struct image *image)
{
	struct vector found = {};
	int err;

	globals_find(&found, image, &rule->wanted, true);
	err = found.count > 1 ? refuse_ambiguous(rule, &found) : check_variable(rule, found.items);
	if (!err)
		*append(&rule->variables, struct global) = *(struct global *)found.items;
	free(found.items);
	return err;
}

/* A program's copy of a library's variable is the one that all code uses. */
static uint64_t address_in(const struct process *process, const struct loaded *loaded,
			   const struct global *variable)
{
	const struct loaded *program = process->objects.items;
	const struct symbol *symbol;

	if (!variable->exported || !program->is_program || program == loaded)
		return variable->address + loaded->bias;
	for_each_item(symbol, image_symbols(program->image)) {
		if (symbol->exported && symbol->kind == SYMBOL_VARIABLE &&
		    !strcmp(symbol->name, variable->exported))
			return symbol->address + program->bias;
	}
	return variable->address + loaded->bias;
}

static uint64_t find_address(const struct rule *rule, const struct process *process)
{
	const struct global *variable;
	const struct loaded *loaded;

	for_each_item(loaded, &process->objects) {
		for_each_item(variable, &rule->variables) {
			if (variable->image == loaded->image)
				return address_in(process, loaded, variable);
		}
	}
	return NOWHERE;
}

void watch_place(struct vector *lines, const struct rule *rule, const struct process *process)
{
	const struct global *first = rule->variables.items;
	char *name;

	if (!first)
		return;
	name = simplify_name(text_of("%s", rule->name));
	*append(lines, struct line) = (struct line){
		.file = "watches",
		.head = text_of("%s%s %" PRIu64 " %#" PRIx64, name, first->is_signed ? ":s" : "",
				first->size, find_address(rule, process)),
		.tail = process->pid ? text_of(" %d", process->pid) : NULL,
		.rule = rule,
	};
	free(name);
}
