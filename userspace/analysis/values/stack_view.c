// SPDX-License-Identifier: GPL-2.0
#include "analysis/values/activation.h"
#include "analysis/values/place.h"
#include "analysis/values/stack_view.h"
#include "formats/print.h"
#include "support/list.h"

struct viewed_frame {
	size_t activation;
	const struct itrace_inlined *inlined;
};

struct stack_view {
	struct inspector *inspector;
	struct activations activations;
	struct vector frames;
};

struct stack_view *stack_view_open(struct inspector *inspector, struct itrace_history *history,
				   const struct itrace_event *event)
{
	struct stack_view *view = new_items(struct stack_view, 1);
	size_t activation = 0;

	view->inspector = inspector;
	activations_init(&view->activations, inspector, history, event);
	for (const struct itrace_frame *at = itrace_stack(inspector->reader); at; at = at->caller) {
		*append(&view->frames, struct viewed_frame) = (struct viewed_frame){
			activation_in_charge(&view->activations, activation), at->inlined,
		};
		activation += !at->inlined;
	}
	return view;
}

void stack_view_close(struct stack_view *view)
{
	if (!view)
		return;
	activations_destroy(&view->activations);
	free(view->frames.items);
	free(view);
}

size_t stack_view_depth(const struct stack_view *view)
{
	return view->frames.count;
}

static const struct viewed_frame *frame_at(const struct stack_view *view, size_t frame)
{
	return (const struct viewed_frame *)view->frames.items + frame;
}

static const struct activation *activation_of(const struct stack_view *view, size_t frame)
{
	return activation_at(&view->activations, frame_at(view, frame)->activation);
}

uint64_t stack_view_position(struct stack_view *view, size_t frame)
{
	if (frame >= view->frames.count)
		return ITRACE_NOWHERE;
	return activation_state(&view->activations, frame_at(view, frame)->activation)->position;
}

static bool nest_of(struct stack_view *view, size_t frame, struct nest *nest)
{
	return frame < view->frames.count &&
	       nest_at(view->inspector, &activation_of(view, frame)->site,
		       frame_at(view, frame)->inlined, nest);
}

static const struct whereabouts *place_at(struct stack_view *view, const struct nest *nest,
					  const struct local *local, uint64_t address)
{
	struct nest there = {
		.routine = nest->routine, .extent = { address, address + 1 }, .entry = nest->entry,
	};

	return place_of_local(view->inspector, &there, local, address);
}

static void evaluate(struct stack_view *view, size_t frame, const struct nest *nest,
		     const struct local *local, struct datum *datum)
{
	struct activations *activations = &view->activations;
	size_t index = frame_at(view, frame)->activation;
	const struct activation *own = activation_at(activations, index);
	const struct snapshot *state = activation_state(activations, index);
	struct moment moment = activation_moment(activations, index);
	const struct whereabouts *where = place_at(view, nest, local,
						   activation_address(activations, index));

	/* What the open call destroys, such as its arguments, the trace still has from before it. */
	if ((where->is_gone || where->needs_entry) && own->return_ip && state->position != ITRACE_NOWHERE) {
		const struct whereabouts *before = place_at(view, nest, local, own->site.address);

		if (!before->is_gone) {
			where = before;
			moment.memory = snapshot_memory(state);
		}
	}
	if (where->needs_entry)
		moment.entry = &activation_entry(activations, index, nest->routine->entry)->regs;
	whereabouts_evaluate(where, &moment, datum);
}

static bool evaluate_at_entry(struct stack_view *view, size_t frame, const struct nest *nest,
			      const struct local *local, struct datum *datum)
{
	const struct snapshot *entry;

	if (frame_at(view, frame)->inlined)
		return false;
	entry = activation_entry(&view->activations, frame_at(view, frame)->activation,
				 nest->routine->entry);
	whereabouts_evaluate(place_at(view, nest, local, nest->routine->entry), &(struct moment){
		&entry->regs, &entry->regs, snapshot_memory(entry), activation_of(view, frame)->bias,
	}, datum);
	return entry->position != ITRACE_NOWHERE && datum_is_partly_known(datum);
}

bool stack_view_print_arguments(struct stack_view *view, size_t frame, FILE *out)
{
	const struct local *local;
	const char *separator = "";
	struct datum now, first;
	struct nest nest;

	if (!nest_of(view, frame, &nest))
		return false;
	for_each_item(local, &nest.blocks[0]->locals) {
		bool shows_first;

		if (local->kind != LOCAL_PARAMETER)
			continue;
		evaluate(view, frame, &nest, local, &now);
		shows_first = !datum_is_partly_known(&now) &&
			      evaluate_at_entry(view, frame, &nest, local, &first);
		print(out, separator);
		print_name(out, local->name);
		print(out, shows_first ? "@entry=" : "=");
		datum_print(out, shows_first ? &first : &now);
		separator = ", ";
	}
	return true;
}

static const struct local *nth_local(const struct nest *nest, size_t index)
{
	const struct local *local;

	for (int parameters = 0; parameters < 2; parameters++) {
		for (size_t i = nest->count; i--;) {
			for_each_item(local, &nest->blocks[i]->locals) {
				if (local->name && (local->kind == LOCAL_PARAMETER) == parameters &&
				    !index--)
					return local;
			}
		}
	}
	return NULL;
}

bool stack_view_variable(struct stack_view *view, size_t frame, size_t index, struct datum *datum)
{
	struct nest nest;
	const struct local *local = nest_of(view, frame, &nest) ? nth_local(&nest, index) : NULL;

	if (local)
		evaluate(view, frame, &nest, local, datum);
	return local;
}

static bool find_local(struct stack_view *view, const char *name, size_t *frame, struct datum *datum)
{
	struct nest nest;

	for (size_t i = *frame; i < view->frames.count; i++) {
		const struct local *local = nest_of(view, i, &nest) ?
					    nest_find(&nest, name, strlen(name)) : NULL;

		if (local) {
			evaluate(view, i, &nest, local, datum);
			*frame = i;
			return true;
		}
	}
	return false;
}

static bool find_global(struct stack_view *view, const char *name, size_t *frame, struct datum *datum)
{
	struct inspector *inspector = view->inspector;
	const struct debug_object *last = NULL;

	for (size_t i = *frame; i < view->frames.count; i++) {
		const struct activation *activation = activation_of(view, i);
		struct debug_object *object = debug_object_of(inspector, activation->site.object);
		struct moment moment = activation_moment(&view->activations, 0);
		Dwarf_Die *die;

		if (object == last)
			continue;
		last = object;
		die = global_named(inspector, object, name,
				   function_at(inspector, object, activation->site.address));
		if (die) {
			moment.bias = activation->bias;
			whereabouts_evaluate(place_of_global(inspector, object, die), &moment, datum);
			*frame = SIZE_MAX;
			return true;
		}
	}
	return false;
}

static int find_variable(struct stack_view *view, const char *name, size_t *frame, struct datum *datum)
{
	struct nest nest;

	if (find_local(view, name, frame, datum) || find_global(view, name, frame, datum))
		return 0;
	for (size_t i = *frame; i < view->frames.count; i++) {
		if (activation_of(view, i)->site.object == activation_of(view, *frame)->site.object &&
		    nest_of(view, i, &nest))
			return fail(ENOENT, "no variable named %s is in scope there", name);
	}
	return fail(ENOENT, "no variable named %s is known there, in code without debug information; build it with -g, or install its debug file",
		    name);
}

int stack_view_find(struct stack_view *view, const char *path, size_t *frame, struct datum *datum)
{
	const char *start = path + strspn(path, "* \t");
	size_t length = path_name_length(start);
	char *name;
	int err;

	if (!length)
		return fail(EINVAL, "'%s' does not begin with a variable's name", path);
	name = need(strndup(start, length));
	err = find_variable(view, name, frame, datum) ?: datum_follow(datum, start + length);
	free(name);
	for (const char *at = path; at < start && !err; at++) {
		if (*at != '*')
			continue;
		if (datum->type->kind != TYPE_POINTER && datum->type->kind != TYPE_ARRAY)
			return fail(EINVAL, "%s is not a pointer", at + 1);
		datum_element(datum, 0, datum);
	}
	return err;
}

static char *name_in(const struct datum *datum, uint64_t address, uint64_t size)
{
	uint64_t offset = 0;

	for (size_t i = 0; i < datum->fragment_count; i++) {
		const struct fragment *fragment = &datum->fragments[i];

		if (fragment->kind == FRAGMENT_MEMORY && address - fragment->address < fragment->size)
			return type_name_part(datum->name, datum->type,
					      offset + address - fragment->address, size);
		offset += fragment->size;
	}
	return NULL;
}

char *stack_view_name_address(struct stack_view *view, uint64_t address, uint64_t size,
			      size_t frames, size_t *frame)
{
	struct datum datum;

	for (size_t i = 0; i < MIN(frames, view->frames.count); i++) {
		/* The memory of a frame that made a tail call is its callee's by now. */
		size_t index = frame_at(view, i)->activation;

		if (index && activation_at(&view->activations, index - 1)->kind == ITRACE_FRAME_TAIL)
			continue;
		for (size_t k = 0; stack_view_variable(view, i, k, &datum); k++) {
			char *name = name_in(&datum, address, size);

			if (name) {
				*frame = i;
				return name;
			}
		}
	}
	return NULL;
}
