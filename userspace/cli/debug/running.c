// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "cli/debug/remark.h"
#include "cli/debug/running.h"
#include "cli/debug/threads.h"

void tell_libraries(struct server *server)
{
	libraries_choose(&server->libraries, server_position(server));
	for_each_library(library, &server->libraries)
		library->is_told = library->is_listed;
}

/* Without a signal, gdb just says that the thread has stopped. */
static uint8_t signal_of(const struct stop *stop)
{
	switch (stop->cause) {
	case STOP_SIGNAL:
		return signal_for_gdb(stop->hit.number);
	case STOP_INTERRUPTED:
		return GDB_SIGINT;
	case STOP_GAP:
		return 0;
	default:
		return GDB_SIGTRAP;
	}
}

static void print_cause(const struct server *server, const struct stop *stop, FILE *out)
{
	static const char *const names[] = { "swbreak", "hwbreak", "watch", "rwatch", "awatch" };
	const struct library *program = server->client.program;

	switch (stop->cause) {
	case STOP_BREAKPOINT:
		if (server->client.knows_causes)
			fprintf(out, "%s:;", names[stop->point.type]);
		break;
	case STOP_WATCHPOINT:
		fprintf(out, "%s:%" PRIx64 ";", names[stop->point.type],
			MAX(stop->point.address, stop->hit.address));
		break;
	case STOP_SYSCALL:
		fprintf(out, "syscall_%s:%" PRIx64 ";",
			stop->hit.what == ITRACE_FIND_SYSCALL ? "entry" : "return", stop->hit.number);
		break;
	case STOP_BEGINNING:
	case STOP_END:
		fprintf(out, "replaylog:%s;", stop->cause == STOP_END ? "end" : "begin");
		break;
	case STOP_PROGRAM:
		print(out, "exec:");
		print_bytes(out, (const uint8_t *)program->path, strlen(program->path));
		print(out, ";");
		break;
	case STOP_LIBRARY:
		print(out, "library:;");
		break;
	default:
		break;
	}
}

static int print_stop(struct server *server, const struct stop *stop, FILE *out)
{
	fprintf(out, "T%02x", signal_of(stop));
	print_cause(server, stop, out);
	print(out, "thread:");
	print_thread(server, out, stop->spot.tid);
	print(out, ";");
	server->client.selected = stop->spot.tid;
	server->client.has_wandered = false;
	return 0;
}

static int stop_here(struct server *server, const struct motion *motion, enum stop_cause cause,
		     FILE *out)
{
	struct stop stop = { .cause = cause, .spot = server->travel.stop.spot };

	stop.spot.tid = motion->alone ?: motion->stepping ?: stop.spot.tid;
	return print_stop(server, &stop, out);
}

int tell_stop(struct server *server, const char *request, FILE *out)
{
	if (*request)
		return malformed();
	if (server->travel.stop.cause == STOP_SIGNAL)
		return print_stop(server, &server->travel.stop, out);
	return stop_here(server, &(struct motion){}, STOP_STEPPED, out);
}

/* gdb forgets its breakpoints and its step, loads the program, and continues. */
static int change_program(struct server *server, const struct motion *motion, FILE *out)
{
	struct client *client = &server->client;

	client->program = libraries_program(&server->libraries, server_position(server));
	tell_libraries(server);
	if (!client->program || !client->follows_exec) {
		link_print(&server->link, "The process runs another program here, which gdb cannot follow.\n");
		return stop_here(server, &(struct motion){}, STOP_GAP, out);
	}
	server->travel.lookout.points.list.count = 0;
	client->is_owed_stop = motion->stepping && motion->backwards;
	return stop_here(server, &(struct motion){}, STOP_PROGRAM, out);
}

static int travel_on(struct server *server, const struct motion *motion)
{
	struct travel *travel = &server->travel;
	int err;

	server->is_moving = true;
	do {
		err = travel->lookout.interrupted(server) ? -EINTR : travel_move(travel, motion);
		if (!err && travel->stop.cause == STOP_LIBRARY)
			tell_libraries(server);
	} while (!err && travel->stop.cause == STOP_LIBRARY && !server->client.has_libraries);
	server->is_moving = false;
	return err;
}

static int move(struct server *server, const struct motion *motion, FILE *out)
{
	struct client *client = &server->client;
	const struct stop *stop = &server->travel.stop;
	int err;

	if (libraries_program(&server->libraries, server_position(server)) != client->program)
		return change_program(server, motion, out);
	if (client->is_owed_stop) {
		client->is_owed_stop = false;
		return stop_here(server, motion, STOP_GAP, out);
	}
	err = travel_on(server, motion);
	if (err == -EINTR) {
		server->link.is_interrupted = false;
		return stop_here(server, motion, STOP_INTERRUPTED, out);
	}
	if (err) {
		remark_on_failure(server);
		return stop_here(server, motion, STOP_GAP, out);
	}
	if (stop->cause == STOP_PROGRAM)
		return change_program(server, motion, out);
	remark_on_stop(server, motion);
	return print_stop(server, stop, out);
}

/* The signal is dropped: the process gets those that it got. */
static bool take_action(const char **request, bool *steps)
{
	uint64_t signal;

	*steps = **request == 's' || **request == 'S';
	if (take_word(request, "c") || take_word(request, "s"))
		return true;
	return (take_word(request, "C") || take_word(request, "S")) && take_number(request, &signal);
}

int resume(struct server *server, const char *request, FILE *out)
{
	struct motion motion = {
		.backwards = take_word(&request, "b"),
		.alone = server->client.resumed,
	};
	bool steps;

	if (!take_action(&request, &steps))
		return malformed();
	if (*request)
		return fail(EROFS, "a trace cannot go on from another address");
	if (steps)
		motion.stepping = motion.alone ?: server->client.selected;
	if (motion.backwards && !motion.alone && find_stepper(server, steps, &motion.stepping) > 0)
		return stop_here(server, &motion, STOP_LIBRARY, out);
	return move(server, &motion, out);
}

int resume_threads(struct server *server, const char *request, FILE *out)
{
	struct motion motion = {};
	unsigned int actions = 0;

	for (; take_word(&request, ";"); actions++) {
		uint32_t tid = 0;
		bool steps;

		if (!take_action(&request, &steps) ||
		    (take_word(&request, ":") && !take_thread(&request, server->debuggee.pid, &tid)))
			return malformed();
		if (steps && !motion.stepping)
			motion.stepping = tid ?: server->client.selected;
		motion.alone = actions ? 0 : tid;
	}
	return *request || !actions ? malformed() : move(server, &motion, out);
}

int change_point(struct server *server, const char *request, FILE *out)
{
	struct points *points = &server->travel.lookout.points;
	bool adds = *request++ == 'Z';
	struct point point;
	uint64_t type;
	int err = 0;

	if (!take_number(&request, &type) || !take_word(&request, ",") ||
	    !take_pair(&request, &point.address, &point.length) || *request)
		return malformed();
	if (type > WATCH_ACCESSES)
		return 0;
	point.type = type;
	if (type <= HARDWARE_BREAKPOINT)
		point.length = 1;
	if (!point.length || point.length > ~point.address)
		return malformed();
	if (adds)
		err = points_add(points, point);
	else
		points_remove(points, point);
	print(out, "OK");
	return err;
}

int pass_signals(struct server *server, const char *request, FILE *out)
{
	bool passes[GDB_SIGNALS] = {};
	uint64_t number;

	while (*request) {
		if (!take_number(&request, &number) || number >= GDB_SIGNALS ||
		    (*request && !take_word(&request, ";")))
			return malformed();
		passes[number] = true;
	}
	memcpy(server->travel.lookout.points.passes, passes, sizeof(passes));
	print(out, "OK");
	return 0;
}

int catch_syscalls(struct server *server, const char *request, FILE *out)
{
	struct points *points = &server->travel.lookout.points;
	bool catches = take_word(&request, "1");
	uint64_t number;

	points->catches_calls = false;
	points->calls.count = 0;
	if (!catches && !take_word(&request, "0"))
		return malformed();
	while (*request) {
		if (!take_word(&request, ";") || !take_number(&request, &number))
			return malformed();
		*append(&points->calls, uint64_t) = number;
	}
	points->catches_calls = catches;
	print(out, "OK");
	return 0;
}
