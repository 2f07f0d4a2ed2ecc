// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "analysis/crash/last_words.h"
#include "analysis/origin/search.h"

#define CALLS_MAX	24
#define PIECES_MAX	16
#define PIECE_MAX	512
/* In instructions. What came longer before a crash is no part of it. */
#define DISTANCE_BEFORE	200000

static void add_piece(struct vector *text, struct stage *stage, struct instant at, uint64_t address,
		      uint64_t size)
{
	uint8_t bytes[PIECE_MAX];
	bool known[PIECE_MAX];

	size = MIN(size, PIECE_MAX);
	if (!size || itrace_memory_at(stage->history, at.pid, at.position, address, size, bytes,
				      known) < 0 || !memchr(known, 1, size))
		return;
	for (size_t i = 0; i < size; i++)
		*append(text, char) = known[i] && bytes[i] ? bytes[i] : '?';
}

static void add_call(struct vector *text, struct stage *stage, const struct itrace_hit *call)
{
	struct instant at = instant_of(call);
	struct itrace_event event;
	const uint64_t *args = event.syscall.args;
	const char *name;

	if (!stage_event(stage, call, ITRACE_EVENT_SYSCALL, &event) || args[0] != STDERR_FILENO)
		return;
	name = itrace_syscall_name(event.machine, event.syscall.compat, event.syscall.nr) ?: "";
	if (!strcmp(name, "write"))
		add_piece(text, stage, at, args[1], args[2]);
	if (strcmp(name, "writev") || event.syscall.compat)
		return;
	for (uint64_t i = 0; i < MIN(args[2], PIECES_MAX); i++) {
		struct slot word = memory_slot(args[1] + 2 * i * sizeof(uint64_t), sizeof(uint64_t));
		struct held address = stage_held(stage, at, word), size;

		word.start += sizeof(uint64_t);
		size = stage_held(stage, at, word);
		if (address.known && size.known)
			add_piece(text, stage, at, address.number, size.number);
	}
}

static char *words(struct stage *stage, struct instant at, bool backwards)
{
	struct itrace_search search = {
		.what = ITRACE_FIND_SYSCALL,
		.backwards = backwards,
		.from = at.position,
		.distance = backwards ? DISTANCE_BEFORE : 0,
		.tid = at.tid,
	};
	struct itrace_hit calls[CALLS_MAX];
	struct vector text = {};
	size_t count = 0;

	while (count < CALLS_MAX && (calls[count] = find_hit(stage->history, search)).what)
		search.after = &calls[count++];
	for (size_t i = 0; i < count; i++)
		add_call(&text, stage, &calls[backwards ? count - 1 - i : i]);
	append(&text, char);
	return text.items;
}

char *words_before(struct stage *stage, struct instant at)
{
	return words(stage, at, true);
}

char *words_after(struct stage *stage, struct instant at)
{
	return words(stage, at, false);
}
