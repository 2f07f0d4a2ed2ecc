// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <inttypes.h>

#include "analysis/origin/stage.h"
#include "cli/common/backtrace.h"
#include "cli/debug/monitor.h"
#include "cli/debug/remark.h"

#define COMMAND_MAX	256
#define SPACES		" \t\r\n"

static const char help[] =
	"monitor position    print the position in the trace\n"
	"monitor goto POS    go to a position such as 5000, 2M or -1, or to start, end or crash\n"
	"monitor stack       print the calls that the thread is in, as the trace shows them\n";

static int show_position(struct server *server, const char *argument)
{
	remark(server, "%" PRIu64, server_position(server));
	return 0;
}

static int find_spot(struct debuggee *debuggee, const char *text, struct spot *spot)
{
	bool from_end = *text == '-';
	uint64_t number;
	int result;

	if (!strcasecmp(text, "start"))
		return debuggee_first(debuggee) ?: debuggee_spot_at(debuggee, debuggee->first.position, spot);
	if (!strcasecmp(text, "end"))
		return debuggee_spot_at(debuggee, debuggee->last.position + 1, spot);
	if (!strcasecmp(text, "crash")) {
		result = debuggee_crash(debuggee, ITRACE_NOWHERE, spot);
		return result ? MIN(result, 0) : fail(ENOENT, "process %u did not crash", debuggee->pid);
	}
	if (itrace_parse_count(text + from_end, &number) || (from_end && !number))
		return fail(EINVAL, "goto takes a position such as 5000, 2M or -1, or start, end or crash");
	if (number > debuggee->length)
		return fail(ERANGE, "position %s is outside the trace, which has %" PRIu64 " instructions",
			    text, debuggee->length);
	return debuggee_spot_at(debuggee, from_end ? debuggee->length - number : number, spot);
}

static int go_to(struct server *server, const char *argument)
{
	struct spot spot;
	int err = find_spot(&server->debuggee, argument, &spot);

	if (err)
		return err;
	travel_jump(&server->travel, &spot);
	server->client.has_jumped = true;
	if (!server->client.has_script)
		remark(server, "Now in thread %u. Run 'maintenance flush register-cache' and 'maintenance flush dcache', so that gdb sees it.",
		       spot.tid);
	return 0;
}

int tell_jump(struct server *server, const char *request, FILE *out)
{
	struct client *client = &server->client;

	if (!client->has_jumped)
		print(out, "none");
	else if (libraries_program(&server->libraries, server_position(server)) != client->program)
		print(out, "program");
	else
		fprintf(out, "%u", server->travel.stop.spot.tid);
	client->has_jumped = false;
	client->has_script = true;
	return 0;
}

/* gdb unwinds by memory and registers, which may be smashed, unknown or the kernel's. */
static int show_stack(struct server *server, const char *argument)
{
	const struct stop *stop = &server->travel.stop;
	const struct debuggee *debuggee = &server->debuggee;
	struct instant instant = { stop->spot.position, debuggee->pid, server->client.selected, false };
	const struct itrace_event *event;
	struct backtrace backtrace;
	struct snapshot snapshot;
	struct stage stage;
	char *text;
	size_t size;
	FILE *out;
	int err = travel_registers(&server->travel, instant.tid, &snapshot);

	if (err)
		return err;
	if (snapshot.has_faulted) {
		instant.at_fault = true;
		instant.position = stop->spot.event.position;
	}
	stage_open(&stage, debuggee->reader, debuggee->history);
	event = stage_go(&stage, instant);
	if (event)
		backtrace_take(&backtrace, debuggee->reader, insn_of(event));
	stage_close(&stage);
	if (!event)
		return fail(ENODATA, "thread %u runs nothing in the trace", instant.tid);
	out = need(open_memstream(&text, &size));
	backtrace_print(&backtrace, debuggee->reader, out);
	fclose(out);
	link_print(&server->link, need(text));
	free(text);
	return 0;
}

static int show_help(struct server *server, const char *argument)
{
	link_print(&server->link, help);
	return 0;
}

static int run_line(struct server *server, char *line)
{
	static const struct {
		const char *name;
		int (*run)(struct server *server, const char *argument);
	} commands[] = {
		{ "position", show_position },
		{ "goto", go_to },
		{ "stack", show_stack },
		{ "help", show_help },
	};
	char *argument = "";
	const char *name = strtok_r(line, SPACES, &argument) ?: "help";

	argument += strspn(argument, SPACES);
	for (size_t end = strlen(argument); end && isspace((uint8_t)argument[end - 1]);)
		argument[--end] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcasecmp(name, commands[i].name))
			return commands[i].run(server, argument);
	}
	return fail(EINVAL, "there is no command '%s'; try 'monitor help'", name);
}

int run_monitor_command(struct server *server, const char *request, FILE *out)
{
	char line[COMMAND_MAX];

	if (!take_string(&request, line, sizeof(line)) || *request)
		return malformed();
	if (run_line(server, line)) {
		remark_on_failure(server);
		print(out, "E01");
	} else {
		print(out, "OK");
	}
	return 0;
}
