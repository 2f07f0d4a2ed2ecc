// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <inttypes.h>

#include "cli/debug/documents.h"
#include "cli/debug/library_file.h"
#include "cli/debug/register_set.h"
#include "cli/debug/running.h"
#include "cli/debug/threads.h"

/* Of x86-64's siginfo_t */
#define SIGINFO_WORDS	16
#define SIGINFO_HEAD	12

static int print_features(struct server *server, FILE *out)
{
	print_description(out);
	return 0;
}

static int print_threads(struct server *server, FILE *out)
{
	const struct itrace_live_thread *thread;
	struct vector threads = {};
	int err = list_threads(server, &threads);

	note_user_stop(server);
	print(out, "<threads>\n");
	for_each_item(thread, &threads) {
		print(out, "<thread id='");
		print_thread(server, out, thread->tid);
		if (*thread->name) {
			print(out, "' name='");
			print_xml_name(out, thread->name);
		}
		fprintf(out, "'>%s</thread>\n", thread->recorded ? "" : "not recorded here");
	}
	print(out, "</threads>\n");
	free(threads.items);
	return err;
}

/* gdb only hands it back, to ask for thread-local storage. */
static uint64_t handle_of(const struct library *library)
{
	return library->image.start | 1;
}

const struct library *library_by_handle(struct server *server, uint64_t handle)
{
	for_each_library(library, &server->libraries) {
		if (library->is_told && handle_of(library) == handle)
			return library;
	}
	return NULL;
}

static int print_libraries(struct server *server, FILE *out)
{
	const struct library *program = server->client.program;

	server->client.has_libraries = true;
	tell_libraries(server);
	print(out, "<library-list-svr4 version='1.0'");
	if (program)
		fprintf(out, " main-lm='0x%" PRIx64 "'", handle_of(program));
	print(out, ">\n");
	for_each_library(library, &server->libraries) {
		if (library->is_told && library != program)
			fprintf(out, "<library name='%s' lm='0x%" PRIx64 "' l_addr='0x%" PRIx64 "' l_ld='0x%" PRIx64 "' lmid='0x0'/>\n",
				library->path, handle_of(library), library->image.bias, library->dynamic);
	}
	print(out, "</library-list-svr4>\n");
	return 0;
}

const struct library *told_interpreter(struct server *server)
{
	for_each_library(library, &server->libraries) {
		if (library->is_told && library->is_interpreter)
			return library;
	}
	return NULL;
}

static void print_pair(FILE *out, uint64_t type, uint64_t value)
{
	uint64_t pair[] = { htole64(type), htole64(value) };

	fwrite(pair, sizeof(pair), 1, out);
}

/* Only what gdb needs to place the program and the dynamic linker */
static int print_auxv(struct server *server, FILE *out)
{
	const struct library *interpreter = told_interpreter(server);

	if (server->client.program)
		print_pair(out, AT_ENTRY, server->client.program->entry);
	if (interpreter)
		print_pair(out, AT_BASE, interpreter->image.bias);
	print_pair(out, AT_NULL, 0);
	return 0;
}

static int print_program(struct server *server, FILE *out)
{
	if (!server->client.program)
		return fail(ENOENT, "the trace does not show the program");
	print(out, server->client.program->path);
	return 0;
}

/* A fault's has nothing else. Of another signal's, the sender and so on are unknown. */
static int print_siginfo(struct server *server, FILE *out)
{
	const struct stop *stop = &server->travel.stop;
	uint64_t words[SIGINFO_WORDS] = {};
	struct snapshot snapshot;
	int err;

	if (stop->cause != STOP_SIGNAL || stop->spot.tid != server->client.selected)
		return fail(ENODATA, "the thread is not at a signal");
	err = travel_registers(&server->travel, stop->spot.tid, &snapshot);
	words[0] = htole64(stop->hit.number);
	words[1] = htole64((uint32_t)snapshot.signal_code);
	words[2] = htole64(snapshot.fault_address);
	fwrite(words, snapshot.has_faulted ? sizeof(words) : SIGINFO_HEAD, 1, out);
	return err;
}

static const struct document {
	const char *name;
	int (*print)(struct server *server, FILE *out);
	const char *annex;	/* NULL for any */
} documents[] = {
	{ "features", print_features, "target.xml" },
	{ "threads", print_threads, "" },
	{ "libraries-svr4", print_libraries, "" },
	{ "auxv", print_auxv, "" },
	{ "exec-file", print_program, NULL },
	{ "siginfo", print_siginfo, "" },
};

void print_documents_offered(FILE *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(documents); i++)
		fprintf(out, ";qXfer:%s:read+", documents[i].name);
}

static int read_part(struct server *server, const struct document *document, uint64_t offset,
		     uint64_t length, FILE *out)
{
	struct client *client = &server->client;
	int err = 0;

	if (!offset || client->document_name != document->name) {
		FILE *whole;

		free(client->document);
		whole = need(open_memstream(&client->document, &client->document_size));
		err = document->print(server, whole);
		fclose(whole);
	}
	/* gdb reads a field of the siginfo from its offset. */
	client->document_name = err || document->print == print_siginfo ? NULL : document->name;
	offset = MIN(offset, client->document_size);
	length = MIN(MIN(length, PACKET_MAX / 2), client->document_size - offset);
	print(out, offset + length < client->document_size ? "m" : "l");
	fwrite(client->document + offset, 1, length, out);
	return err;
}

int read_document(struct server *server, const char *request, FILE *out)
{
	for (const struct document *each = documents; each < documents + ARRAY_SIZE(documents); each++) {
		const char *rest = request;
		uint64_t offset, length;

		if (!take_word(&rest, each->name) || !take_word(&rest, ":"))
			continue;
		if (take_word(&rest, "write:"))
			return fail(EROFS, "a trace cannot be changed");
		if (!take_word(&rest, "read:") || (each->annex && !take_word(&rest, each->annex)))
			return malformed();
		rest += each->annex ? 0 : strcspn(rest, ":");
		if (!take_word(&rest, ":") || !take_pair(&rest, &offset, &length) || *rest)
			return malformed();
		return read_part(server, each, offset, length, out);
	}
	return 0;
}
