// SPDX-License-Identifier: GPL-2.0
/*
 * inspect TRACE RUNS [PATH...]
 *
 * Standard input has addresses as linked in the traced program. At the first RUNS runs of each,
 * and at a fault, this prints a line of JSON with every frame's variables, and with the value of
 * each PATH. One that begins with & gives the name of the local that is at the address it leads to.
 */
#include <inttypes.h>

#include "analysis/values/stack_view.h"
#include "formats/json.h"
#include "support/message.h"

struct point {
	uint64_t address;
	unsigned long runs;
};

static struct inspector inspector;
static struct json json;
static FILE *scratch;
static char *text;
static size_t text_size;

static void put_scratch(const char *key)
{
	putc('\0', scratch);
	fflush(scratch);
	json_key(&json, key);
	json_string(&json, NULL, text);
	rewind(scratch);
}

static void put_frame(struct stack_view *view, size_t index, const struct itrace_frame *frame)
{
	struct datum datum;

	json_open(&json, NULL, '{');
	json_string(&json, "function", frame->function->name);
	json_bool(&json, "tail", frame->kind == ITRACE_FRAME_TAIL && !frame->function->cold);
	json_bool(&json, "cold", frame->function->cold);
	if (stack_view_print_arguments(view, index, scratch)) {
		put_scratch("arguments");
		json_bool(&json, "unwound", stack_view_position(view, index) == ITRACE_NOWHERE);
	}
	json_open(&json, "variables", '[');
	for (size_t i = 0; stack_view_variable(view, index, i, &datum); i++) {
		json_open(&json, NULL, '{');
		datum_print_whole(scratch, &datum);
		put_scratch(datum.name);
		json_close(&json, "}");
	}
	json_close(&json, "]}");
}

static void put_path(struct stack_view *view, const char *path)
{
	struct datum datum;
	size_t frame = 0;

	if (stack_view_find(view, path + (*path == '&'), &frame, &datum)) {
		print(scratch, itrace_error());
	} else if (*path == '&') {
		char *name = stack_view_name_address(view, datum.fragments[0].address, datum.type->size,
						     SIZE_MAX, &frame);

		print(scratch, name ?: "");
		free(name);
	} else {
		datum_print(scratch, &datum);
	}
	put_scratch(path);
}

static void put_view(struct itrace_history *history, const struct itrace_event *event,
		     uint64_t address, char **paths)
{
	struct stack_view *view = stack_view_open(&inspector, history, event);
	const struct itrace_frame *frame = itrace_stack(inspector.reader);

	json = (struct json){ stdout };
	json_open(&json, NULL, '{');
	json_unsigned(&json, "address", address);
	json_open(&json, "frames", '[');
	for (size_t i = 0; i < stack_view_depth(view); i++, frame = frame->caller)
		put_frame(view, i, frame);
	json_close(&json, "]");
	json_open(&json, "paths", '{');
	while (*paths)
		put_path(view, *paths++);
	json_close(&json, "}}\n");
	stack_view_close(view);
}

int main(int argc, char **argv)
{
	struct itrace_options options = {
		.size = sizeof(options), .flags = ITRACE_READ_STACKS | ITRACE_READ_REGISTERS,
	};
	const struct itrace_object *program = NULL;
	struct itrace_table points = {};
	const struct itrace_event *event;
	struct itrace_history *history;
	uint64_t address;

	if (argc < 3)
		die("usage: inspect TRACE RUNS [PATH...]");
	while (scanf("%" SCNx64, &address) == 1)
		entry_for(&points, &address, struct point)->runs = strtoul(argv[2], NULL, 0);
	scratch = need(open_memstream(&text, &text_size));
	check(itrace_open(&inspector.reader, (const char *const *)argv + 1, 1, &options));
	check(itrace_history_open(&history, inspector.reader, NULL));
	while (check(itrace_next(inspector.reader, &event))) {
		const struct itrace_location *location;
		struct point *point;

		if (event->type == ITRACE_EVENT_FAULT)
			put_view(history, event, 0, argv + 3);
		if (event->type != ITRACE_EVENT_INSN)
			continue;
		location = itrace_locate(inspector.reader, event->insn.code);
		if (!program && location->object && *location->object->path == '/' &&
		    !strstr(location->object->path, ".so"))
			program = location->object;
		point = itrace_table_find(&points, &location->address, sizeof(address));
		if (point && point->runs && location->object == program) {
			point->runs--;
			put_view(history, event, point->address, argv + 3);
		}
	}
	itrace_history_close(history);
	inspector_clear(&inspector);
	itrace_close(inspector.reader);
	itrace_table_clear(&points);
	fclose(scratch);
	free(text);
	return 0;
}
