// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "cli/calls/line.h"
#include "formats/json.h"
#include "lib/symbols/demangle.h"

/* Deeper calls show their depth as a number. */
#define INDENTED_MAX	40

static const struct {
	const char *word;
	const char *remark;
} kinds[] = {
	[CALL_PLAIN] = { "call", "" },
	[CALL_TAIL] = { "tail", " [tail call]" },
	[CALL_INLINED] = { "inlined", " [inlined]" },
	[CALL_SIGNAL] = { "signal", " [signal handler]" },
	[CALL_SYSTEM] = { "syscall", " [system call]" },
};

static double per_cycle(const struct costs *costs)
{
	return (double)costs->measured / costs->cycles;
}

void line_print_heading(FILE *out, const struct listing *listing)
{
	fprintf(out, "%10s %7s %12s", "position", "thread", "instructions");
	if (listing->has_cycles)
		fprintf(out, " %12s %5s", "cycles", "ipc");
	print(out, "  call\n");
}

static void print_columns(FILE *out, const struct listing *listing, const struct call *call)
{
	const struct costs *costs = &call->costs;

	if (!call->is_over) {
		fprintf(out, "%10" PRIu64 " %7u %*s", call->position, call->tid,
			listing->has_cycles ? 31 : 12, "");
		return;
	}
	fprintf(out, "%10" PRIu64 " %7u %12" PRIu64, call->position, call->tid, costs->instructions);
	if (listing->has_cycles && costs->cycles)
		fprintf(out, " %12" PRIu64 " %5.2f", costs->cycles, per_cycle(costs));
	else if (listing->has_cycles)
		fprintf(out, " %12s %5s", costs->measured ? "0" : "-", "-");
}

/* The arguments take the place of a C++ function's list of types. */
static void print_bare_name(FILE *out, const char *name)
{
	char *bare = strchr(name, '(') ? need(strdup(name)) : NULL;

	if (bare)
		cut_parameters(bare);
	print_name(out, bare ?: name);
	free(bare);
}

static void print_argument_list(FILE *out, const struct call *call)
{
	print(out, "(");
	for (size_t i = 0; i < call->argument_count; i++) {
		print(out, i ? ", " : "");
		print_name(out, call->arguments[i].name);
		print(out, "=");
		print(out, call->arguments[i].text);
	}
	if (call->is_variadic || !call->has_arguments)
		print(out, call->argument_count ? ", ..." : "...");
	print(out, ")");
}

void line_print_text(FILE *out, const struct listing *listing, const struct call *call)
{
	print_columns(out, listing, call);
	fprintf(out, "  %*s", 2 * MIN(call->depth, INDENTED_MAX), "");
	if (call->depth > INDENTED_MAX)
		fprintf(out, "(%u) ", call->depth);
	if (call->is_overdue)
		print(out, "... ");
	if (call->has_arguments && !call->is_overdue && (call->signature || call->kind == CALL_SYSTEM))
		print_bare_name(out, call->name);
	else
		print_name(out, call->name);
	if (!call->is_overdue &&
	    (call->has_arguments || (listing->has_values && !strchr(call->name, '('))))
		print_argument_list(out, call);

	if (!call->is_over) {
		print(out, " ...");
	} else if (call->returned || (!call->has_returned && call->kind != CALL_INLINED)) {
		print(out, " = ");
		print(out, call->returned ?: "?");
	}
	print(out, kinds[call->kind].remark);
	print(out, call->is_resumed ? " [resumed]\n" : "\n");
}

void line_print_json(FILE *out, const struct listing *listing, const struct call *call)
{
	struct json json = { .out = out };

	json_open(&json, NULL, '{');
	json_string(&json, "function", call->name);
	json_string(&json, "kind", kinds[call->kind].word);
	json_unsigned(&json, "tid", call->tid);
	json_unsigned(&json, "pos", call->position);
	json_unsigned(&json, "depth", call->depth);
	json_unsigned(&json, "instructions", call->costs.instructions);
	if (listing->has_cycles) {
		json_unsigned(&json, "cycles", call->costs.cycles);
		json_unsigned(&json, "measured", call->costs.measured);
	}
	if (call->costs.cycles) {
		json_next(&json, "ipc");
		fprintf(out, "%.3f", per_cycle(&call->costs));
	}
	json_open(&json, "args", '{');
	for (size_t i = 0; i < call->argument_count; i++) {
		json_key(&json, call->arguments[i].name);
		json_string(&json, NULL, call->arguments[i].text);
	}
	json_close(&json, "}");
	if (call->returned)
		json_string(&json, "returned", call->returned);
	else
		json_null(&json, "returned");
	if (call->is_resumed)
		json_bool(&json, "resumed", true);
	if (!call->has_returned && call->kind != CALL_INLINED)
		json_bool(&json, "unfinished", true);
	json_close(&json, "}\n");
}
