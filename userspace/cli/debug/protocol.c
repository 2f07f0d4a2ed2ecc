// SPDX-License-Identifier: GPL-2.0
/* gdb's remote protocol, in all-stop mode: which request goes where, and those that only read. */
#include <inttypes.h>

#include "cli/debug/documents.h"
#include "cli/debug/host_io.h"
#include "cli/debug/monitor.h"
#include "cli/debug/protocol.h"
#include "cli/debug/register_set.h"
#include "cli/debug/running.h"
#include "cli/debug/threads.h"
#include "cli/debug/tls.h"

#define READ_MAX	(PACKET_MAX / 2)
/* Reading on past an unknown byte would be wasted, and may be slow. */
#define READ_PIECE	4096

static int agree(struct server *server, const char *request, FILE *out)
{
	print(out, "OK");
	return 0;
}

static int refuse_change(struct server *server, const char *request, FILE *out)
{
	return fail(EROFS, "a trace cannot be changed");
}

static int tell_features(struct server *server, const char *request, FILE *out)
{
	struct client *client = &server->client;

	client->names_processes = strstr(request, "multiprocess+");
	client->follows_exec = strstr(request, "exec-events+");
	client->knows_causes = strstr(request, "swbreak+") && strstr(request, "hwbreak+");
	client->reads_errors = strstr(request, "error-message+");
	fprintf(out, "PacketSize=%x;QStartNoAckMode+;ReverseContinue+;ReverseStep+", PACKET_MAX);
	print(out, ";swbreak+;hwbreak+;vContSupported+;QPassSignals+;QCatchSyscalls+");
	print(out, client->names_processes ? ";multiprocess+" : "");
	print(out, client->follows_exec ? ";exec-events+" : "");
	print_documents_offered(out);
	return 0;
}

static int tell_actions(struct server *server, const char *request, FILE *out)
{
	print(out, "vCont;c;C;s;S");
	return 0;
}

static int stop_acks(struct server *server, const char *request, FILE *out)
{
	server->link.without_acks = true;
	return agree(server, request, out);
}

static int tell_attached(struct server *server, const char *request, FILE *out)
{
	print(out, "1");
	return 0;
}

static int leave(struct server *server, const char *request, FILE *out)
{
	uint64_t pid;

	if (take_word(&request, ";") && !take_number(&request, &pid))
		return malformed();
	server->client.has_left = !*request;
	return *request ? malformed() : agree(server, request, out);
}

static int tell_thread(struct server *server, const char *request, FILE *out)
{
	print(out, "QC");
	print_thread(server, out, server->travel.stop.spot.tid);
	return 0;
}

/* For a gdb that was built without XML */
static int tell_threads(struct server *server, const char *request, FILE *out)
{
	const struct itrace_live_thread *thread;
	struct vector threads = {};
	int err = list_threads(server, &threads);

	note_user_stop(server);
	for_each_item(thread, &threads) {
		print(out, thread == threads.items ? "m" : ",");
		print_thread(server, out, thread->tid);
	}
	print(out, threads.count ? "" : "l");
	free(threads.items);
	return err;
}

static int end_threads(struct server *server, const char *request, FILE *out)
{
	print(out, "l");
	return 0;
}

static int select_thread(struct server *server, const char *request, FILE *out)
{
	bool resumes = take_word(&request, "c");
	uint32_t tid;

	if ((!resumes && !take_word(&request, "g")) ||
	    !take_thread(&request, server->debuggee.pid, &tid) || *request)
		return malformed();
	if (resumes)
		server->client.resumed = tid;
	else if (tid)
		server->client.selected = tid;
	server->client.has_wandered |= server->client.selected != server->travel.stop.spot.tid;
	return agree(server, request, out);
}

static int check_thread(struct server *server, const char *request, FILE *out)
{
	uint32_t tid;
	int result;

	if (!take_thread(&request, server->debuggee.pid, &tid) || *request)
		return malformed();
	result = has_thread(server, tid);
	if (result <= 0)
		return result ?: fail(ESRCH, "there is no such thread here");
	return agree(server, request, out);
}

static int read_registers(struct server *server, const char *request, FILE *out)
{
	uint64_t number = USUAL_REGISTERS;
	struct snapshot snapshot;

	if ((*request++ == 'p' && (!take_number(&request, &number) || number == USUAL_REGISTERS)) ||
	    *request)
		return malformed();
	return travel_registers(&server->travel, server->client.selected, &snapshot) ?:
	       print_registers(out, &snapshot, number) ? 0 : malformed();
}

/* Returns how many of the first bytes are known. */
static int read_known(struct server *server, uint64_t address, size_t size, uint8_t *bytes)
{
	bool known[READ_PIECE];
	int result = itrace_memory_at(server->debuggee.history, server->debuggee.pid,
				      server_position(server), address, size, bytes, known);

	if (result)
		return result < 0 ? result : (int)size;
	/* gdb reads a function's prologue to place a breakpoint in it. */
	if (!known[0])
		return libraries_read_absent(&server->libraries, server_position(server), address, size,
					     bytes);
	while (known[result])
		result++;
	return result;
}

/* The reply ends at the first unknown byte. */
static int read_memory(struct server *server, const char *request, FILE *out)
{
	uint64_t address, length, done = 0;

	if (!take_pair(&request, &address, &length) || *request || !length)
		return malformed();
	length = MIN(MIN(length, READ_MAX), ~address);
	while (done < length) {
		uint8_t bytes[READ_PIECE];
		int size = MIN(length - done, READ_PIECE - (address + done) % READ_PIECE);
		int result = read_known(server, address + done, size, bytes);

		if (result < 0)
			return result;
		print_bytes(out, bytes, result);
		done += result;
		if (result < size)
			break;
	}
	return done ? 0 : fail(ENODATA, "the trace does not show what is there");
}

static int tell_tls_address(struct server *server, const char *request, FILE *out)
{
	uint64_t offset, handle, pointer, block;
	const struct library *library;
	struct snapshot snapshot;
	uint32_t tid;
	int err;

	if (!take_thread(&request, server->debuggee.pid, &tid) || !take_word(&request, ",") ||
	    !take_pair(&request, &offset, &handle) || *request)
		return malformed();
	library = library_by_handle(server, handle);
	if (!library)
		return malformed();
	err = travel_registers(&server->travel, tid ?: server->client.selected, &snapshot) ?:
	      tls_find_block(&server->debuggee, server_position(server), library,
			     snapshot_value(&snapshot, ITRACE_X86_FS_BASE, &pointer) ? pointer : 0,
			     &block);
	if (!err)
		fprintf(out, "%" PRIx64, block + offset);
	return err;
}

enum form {
	ALONE,		/* nothing follows the name */
	WITH_FIELDS,	/* the handler gets what follows it */
	WHOLE,		/* the handler gets the name too */
};

static const struct kind {
	const char *name;
	enum form form;
	handler_t *handler;
} kinds[] = {
	{ "m", WITH_FIELDS, read_memory },
	{ "g", WHOLE, read_registers },
	{ "p", WHOLE, read_registers },
	{ "Z", WHOLE, change_point },
	{ "z", WHOLE, change_point },
	{ "H", WITH_FIELDS, select_thread },
	{ "T", WITH_FIELDS, check_thread },
	{ "?", WITH_FIELDS, tell_stop },
	{ "b", WHOLE, resume },
	{ "c", WHOLE, resume },
	{ "C", WHOLE, resume },
	{ "s", WHOLE, resume },
	{ "S", WHOLE, resume },
	{ "vCont?", ALONE, tell_actions },
	{ "vCont", WITH_FIELDS, resume_threads },
	{ "G", WITH_FIELDS, refuse_change },
	{ "P", WITH_FIELDS, refuse_change },
	{ "M", WITH_FIELDS, refuse_change },
	{ "X", WITH_FIELDS, refuse_change },
	{ "D", WITH_FIELDS, leave },
	{ "k", ALONE, leave },
	{ "vKill", WITH_FIELDS, leave },
	{ "vFile:", WITH_FIELDS, serve_file },
	{ "qXfer:", WITH_FIELDS, read_document },
	{ "qRcmd,", WITH_FIELDS, run_monitor_command },
	{ "qGetTLSAddr:", WITH_FIELDS, tell_tls_address },
	{ "qSupported", WITH_FIELDS, tell_features },
	{ "qAttached", WITH_FIELDS, tell_attached },
	{ "qC", ALONE, tell_thread },
	{ "qfThreadInfo", ALONE, tell_threads },
	{ "qsThreadInfo", ALONE, end_threads },
	{ "qitrace.Jump", ALONE, tell_jump },
	{ "QStartNoAckMode", ALONE, stop_acks },
	{ "QPassSignals:", WITH_FIELDS, pass_signals },
	{ "QCatchSyscalls:", WITH_FIELDS, catch_syscalls },
};

/* The reply to a request that it does not know is empty. */
static int handle(struct server *server, const char *request, FILE *out)
{
	for (const struct kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		const char *rest = request;

		if (take_word(&rest, kind->name) && (kind->form != ALONE || !*rest))
			return kind->handler(server, kind->form == WHOLE ? request : rest, out);
	}
	return 0;
}

static void answer(struct server *server, bool is_garbled)
{
	const char *request = server->link.packet;
	char *reply;
	size_t size;
	FILE *out = need(open_memstream(&reply, &size));
	int err = is_garbled ? malformed() : handle(server, request, out);

	if (err) {
		rewind(out);
		/* Before gdb 16, only some replies could be an error in words. */
		if (err == -EROFS && (server->client.reads_errors || *request == 'P'))
			fprintf(out, "E.%s", itrace_error());
		else
			fprintf(out, "E%02x", (uint8_t)-err);
	}
	fclose(out);
	link_send(&server->link, need(reply), size);
	free(reply);
}

bool serve_requests(struct server *server)
{
	struct client *client = &server->client;
	int result;

	*client = (struct client){
		.selected = server->travel.stop.spot.tid,
		.program = libraries_program(&server->libraries, server_position(server)),
	};
	tell_libraries(server);
	while (!client->has_left && (result = link_receive(&server->link)))
		answer(server, result < 0);
	travel_forget_client(&server->travel);
	close_files(client);
	free(client->suspects.items);
	free(client->document);
	return client->has_left;
}
