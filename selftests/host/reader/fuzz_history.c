// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz_history.h"
#include "lib/base/util.h"

#define FLAGS		(ITRACE_READ_EVERY_INSN | ITRACE_READ_STACKS | ITRACE_READ_REGISTERS)
#define QUESTIONS	6
#define SEGMENT		4
#define STATES_MAX	4096

struct state {
	uint64_t position;
	uint32_t pid;
	uint64_t address;	/* of the latest access */
	uint64_t stack;		/* a hash */
	uint64_t known;
	uint64_t registers[ITRACE_X86_REGISTERS];
};

static uint64_t mix(uint64_t hash, const void *data, size_t size)
{
	return size ? hash_bytes(hash, (struct bytes){ data, size }) : hash;
}

static bool next_state(struct itrace_reader *reader, struct state *state)
{
	const struct itrace_event *event;
	const struct itrace_regs *regs;

	do {
		if (itrace_next(reader, &event) <= 0)
			return false;
	} while (event->type != ITRACE_EVENT_INSN);
	regs = itrace_regs_before(reader);
	*state = (struct state){
		.position = itrace_position(reader),
		.pid = event->pid,
		.address = event->insn.access_count ? event->insn.accesses->address : state->address,
		.known = regs ? regs->known : 0,
	};
	if (regs)
		memcpy(state->registers, regs->values, sizeof(state->registers));
	for (const struct itrace_frame *frame = itrace_stack(reader); frame; frame = frame->caller)
		state->stack = mix(state->stack, frame->function->name, strlen(frame->function->name));
	return true;
}

/* A seek may know less than reading in sequence, but nothing different. */
static void check_seek(struct itrace_reader *reader, const struct state *wanted)
{
	struct state seen = {};
	bool arrived = !itrace_seek(reader, wanted->position) && next_state(reader, &seen);

	if (!itrace_complete(reader))
		return;
	assert(arrived && seen.position == wanted->position && seen.stack == wanted->stack);
	for (unsigned int i = 0; i < ITRACE_X86_REGISTERS; i++)
		assert(!((seen.known & wanted->known) >> i & 1) ||
		       seen.registers[i] == wanted->registers[i]);
}

/* Gives a hash of the answers. */
static uint64_t ask(struct itrace_history *history, const struct state *at)
{
	struct itrace_range range = { .start = at->address, .length = 8, .pid = at->pid };
	struct itrace_search search = {
		.size = sizeof(search),
		.what = ITRACE_FIND_STORE | ITRACE_FIND_WRITE,
		.backwards = true,
		.from = at->position,
		.ranges = &range,
		.range_count = 1,
	};
	struct itrace_doubts doubts = { .size = sizeof(doubts) };
	struct itrace_hit hit = { .size = sizeof(hit) };
	const struct itrace_live_thread *threads;
	const struct itrace_mapping *mappings;
	struct {
		int64_t results[5];
		uint64_t found;
		size_t thread_count, mapping_count;
		uint8_t bytes[16];
		bool known[16];
	} all = {};

	all.results[0] = itrace_memory_at(history, at->pid, at->position, at->address,
					  sizeof(all.bytes), all.bytes, all.known);
	all.results[1] = itrace_threads_at(history, at->position, &threads, &all.thread_count);
	all.results[2] = itrace_mappings_at(history, at->pid, at->position, &mappings,
					    &all.mapping_count);
	all.results[3] = itrace_search(history, &search, &hit);
	if (all.results[3] > 0) {
		all.found = hit.position;
		all.results[4] = itrace_doubt(history, &hit, &range, at->position, &doubts);
	}
	return mix(0, &all, sizeof(all));
}

/* With the index that @folder has or gets */
static uint64_t ask_all(struct itrace_reader *first, const struct vector *states, const char *folder)
{
	struct itrace_history_options options = {
		.size = sizeof(options), .folder = folder, .segment = SEGMENT,
	};
	struct itrace_history *history;
	struct itrace_reader *reader;
	uint64_t hash = 0;

	assert(!itrace_open_again(&reader, first, FLAGS));
	if (!itrace_history_open(&history, reader, &options)) {
		for (size_t i = QUESTIONS; i; i--) {
			const struct state *at = (const struct state *)states->items +
						 (states->count - 1) * i / QUESTIONS;

			check_seek(reader, at);
			hash = hash * 31 + ask(history, at);
		}
		itrace_history_close(history);
	}
	itrace_close(reader);
	return hash;
}

/* Changes a bit, moves or clears a piece, or cuts the file short. */
static void damage(const char *path, unsigned int *seed)
{
	int fd = open(path, O_RDWR), way = rand_r(seed) % 6;
	uint8_t piece[24] = {};
	struct stat status;
	off_t at;

	assert(fd >= 0 && !fstat(fd, &status));
	at = rand_r(seed) % status.st_size;
	if (way == 0) {
		assert(!ftruncate(fd, at));
	} else if (way <= 2) {
		assert(way == 1 || pread(fd, piece, sizeof(piece), rand_r(seed) % status.st_size) > 0);
		assert(pwrite(fd, piece, sizeof(piece), at) > 0);
	} else {
		assert(pread(fd, piece, 1, at) == 1);
		piece[0] ^= 1 << rand_r(seed) % 8;
		assert(pwrite(fd, piece, 1, at) == 1);
	}
	close(fd);
}

static void check_index(struct itrace_reader *reader, const struct vector *states, unsigned int seed)
{
	char folder[] = P_tmpdir "/itrace-fuzz-XXXXXX", pattern[sizeof(folder) + 2];
	uint64_t right;
	glob_t files;

	assert(mkdtemp(folder));
	right = ask_all(reader, states, folder);
	snprintf(pattern, sizeof(pattern), "%s/*", folder);
	if (!glob(pattern, 0, NULL, &files)) {
		for (size_t i = 0; i < files.gl_pathc; i++)
			damage(files.gl_pathv[i], &seed);
		assert(ask_all(reader, states, folder) == right);
		for (size_t i = 0; i < files.gl_pathc; i++)
			unlink(files.gl_pathv[i]);
		globfree(&files);
	}
	rmdir(folder);
}

void check_history(const char *path, unsigned int seed)
{
	struct itrace_options options = { .size = sizeof(options), .flags = FLAGS };
	struct itrace_reader *reader;
	struct vector states = {};
	struct state state = {};
	uint64_t length;

	if (itrace_open(&reader, &path, 1, &options))
		return;
	while (states.count < STATES_MAX && next_state(reader, &state))
		vector_append(&states, &state, 1, sizeof(state));
	if (states.count && !itrace_length(reader, &length) && length < STATES_MAX)
		check_index(reader, &states, seed);
	free(states.items);
	itrace_close(reader);
}
