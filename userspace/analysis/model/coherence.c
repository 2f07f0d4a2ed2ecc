// SPDX-License-Identifier: GPL-2.0
#include <elf.h>

#include "analysis/model/coherence.h"

#define GROUP_LINES	32
/* Stretches that are still open belong to a line's latest users. */
#define RIVALS_MAX	4
#define SEVERAL_THREADS	UINT32_MAX

/* A thread's use of a line */
struct user {
	uint32_t thread;	/* its index, from 1 */
	uint32_t stretch;
	/* Of that stretch: accesses that were no transfer, and stores that have caused none */
	uint16_t spare_accesses;
	uint16_t spare_stores;
	/* Up to CONTENDED_ACCESSES */
	uint8_t accesses;
	uint8_t stores;
	bool is_stale;
};

/* Most lines have one user, and take no more room than that. */
union line_state {
	struct user only;
	struct {
		uint32_t mark;	/* SEVERAL_THREADS */
		struct shared_line *shared;
	};
};

struct line_group {
	struct line_address key;	/* its address counts in groups */
	union line_state lines[GROUP_LINES];
};

struct modelled_thread {
	uint32_t stretch;	/* counts them */
	uint64_t stamp;
	bool has_exited;
};

/* One access to one line */
struct visit {
	const struct dweller *dweller;
	uint32_t thread;
	uint32_t stretch;
	bool stores;
	bool is_atomic;		/* so it has a stamp of its own, and its order is known */
};

struct dweller *threaded_update(struct threaded *threaded, struct itrace_reader *reader,
				const struct itrace_event *event)
{
	struct dweller *dweller = spaces_follow(&threaded->spaces, event);
	bool *is_threaded;

	threaded->thread = NULL;
	if (!dweller->space)
		return NULL;
	if (event->type == ITRACE_EVENT_BLOCK) {
		dweller_learn(dweller, reader, event);
		threaded->thread = dweller->stack ? event->thread : NULL;
		threaded->map = event->block.code->insns[0]->map;
	}
	is_threaded = item_at(&threaded->by_space, dweller->space->id, bool);
	if (dweller->space->threads > 1 ||
	    (event->type == ITRACE_EVENT_FORK && event->fork.child_pid == event->pid)) {
		*is_threaded = true;
		threaded->any = true;
	}
	threaded->dweller = *is_threaded ? dweller : NULL;
	return threaded->dweller;
}

void threaded_clear(struct threaded *threaded)
{
	spaces_clear(&threaded->spaces);
	free(threaded->by_space.items);
}

static const struct modelled_thread *thread_of(const struct coherence *coherence,
					       const struct user *user)
{
	return (struct modelled_thread *)coherence->threads.items + user->thread - 1;
}

static inline union line_state *line_at(struct coherence *coherence, uint64_t space, uint64_t line)
{
	struct line_address key = { space, line / GROUP_LINES };
	struct line_group **recent = &coherence->recent[(key.address ^ key.address / RECENT_GROUPS) %
							RECENT_GROUPS];

	if (!*recent || (*recent)->key.address != key.address || (*recent)->key.space != space)
		*recent = entry_for(&coherence->groups, &key, struct line_group);
	return &(*recent)->lines[line % GROUP_LINES];
}

static inline void note_visit(struct user *user, const struct visit *visit, bool is_spare_access,
			      bool is_spare_store)
{
	if (user->stretch != visit->stretch) {
		user->stretch = visit->stretch;
		user->spare_accesses = 0;
		user->spare_stores = 0;
	}
	user->accesses += user->accesses < CONTENDED_ACCESSES;
	user->stores += visit->stores && user->stores < CONTENDED_ACCESSES;
	if (visit->is_atomic)
		return;
	user->spare_accesses += is_spare_access && user->spare_accesses < UINT16_MAX;
	user->spare_stores += is_spare_store && user->spare_stores < UINT16_MAX;
}

static void share(struct coherence *coherence, union line_state *state,
		  const struct dweller *dweller, uint64_t address)
{
	struct shared_line *line = new_items(struct shared_line, 1);

	line->at = (struct line_address){ dweller->space->id, address };
	line->is_static = dweller_find(dweller, address).area == AREA_OBJECT;
	line->was_stored = state->only.stores;
	line->accesses = state->only.accesses;
	line->busy_users = state->only.accesses == CONTENDED_ACCESSES;
	line->has_busy_writer = state->only.stores == CONTENDED_ACCESSES;
	*append(&line->users, struct user) = state->only;
	*append(&coherence->shared, struct shared_line *) = line;
	state->mark = SEVERAL_THREADS;
	state->shared = line;
}

/* Threads that have exited are dropped when a new one comes. */
static void put_first(const struct coherence *coherence, struct shared_line *line, uint32_t thread)
{
	struct user *users = line->users.items, user;
	size_t at = 0;

	while (at < line->users.count && users[at].thread != thread)
		at++;
	if (at == line->users.count) {
		at = 0;
		for (size_t i = 0; i < line->users.count; i++) {
			if (!thread_of(coherence, &users[i])->has_exited)
				users[at++] = users[i];
		}
		line->users.count = at;
		*append(&line->users, struct user) =
			(struct user){ .thread = thread, .is_stale = line->was_stored };
		users = line->users.items;
	}
	user = users[at];
	memmove(users + 1, users, at * sizeof(user));
	users[0] = user;
	line->is_exclusive = false;
}

static void visit_shared(const struct coherence *coherence, struct shared_line *line,
			 const struct visit *visit)
{
	bool follows_store = false, precedes_access = false, was_busy;
	struct user *users = line->users.items;
	unsigned int unordered;

	if (users->thread != visit->thread) {
		put_first(coherence, line, visit->thread);
		users = line->users.items;
	}
	line->was_stored |= visit->stores;
	for (size_t i = 1; line->was_stored && i < MIN(line->users.count, 1 + RIVALS_MAX); i++) {
		struct user *rival = &users[i];

		if (rival->stretch != thread_of(coherence, rival)->stretch)
			continue;
		if (!follows_store && rival->spare_stores) {
			rival->spare_stores--;
			follows_store = true;
		}
		if (visit->stores && !precedes_access && rival->spare_accesses) {
			rival->spare_accesses--;
			precedes_access = true;
		}
	}
	unordered = (follows_store && !users->is_stale) + precedes_access;
	line->unordered += unordered;
	line->transfers += unordered + users->is_stale;
	line->accesses++;

	was_busy = users->accesses == CONTENDED_ACCESSES;
	note_visit(users, visit, !follows_store && !users->is_stale, visit->stores && !precedes_access);
	line->busy_users += !was_busy && users->accesses == CONTENDED_ACCESSES;
	line->has_busy_writer |= users->stores == CONTENDED_ACCESSES;
	users->is_stale = false;
	for (size_t i = 1; visit->stores && !line->is_exclusive && i < line->users.count; i++)
		users[i].is_stale = true;
	line->is_exclusive |= visit->stores;
}

static inline void visit_line(struct coherence *coherence, uint64_t line, const struct visit *visit)
{
	union line_state *state = line_at(coherence, visit->dweller->space->id, line);

	if (!state->only.thread || state->only.thread == visit->thread) {
		state->only.thread = visit->thread;
		note_visit(&state->only, visit, true, visit->stores);
		return;
	}
	if (state->mark != SEVERAL_THREADS)
		share(coherence, state, visit->dweller, line << coherence->line_bits);
	visit_shared(coherence, state->shared, visit);
}

/* One that has a stamp before it begins a block. */
static bool begins_with_atomic(struct coherence *coherence, const struct itrace_block *block)
{
	enum { UNDECODED, PLAIN, ATOMIC };
	uint8_t *known = item_at(&coherence->atomics, block->index, uint8_t);

	if (*known == UNDECODED) {
		struct itrace_description what = { .size = sizeof(what) };

		*known = !itrace_describe(block->insns[0], &what) &&
			 what.category == ITRACE_CATEGORY_ATOMIC ? ATOMIC : PLAIN;
	}
	return *known == ATOMIC;
}

static void add_block(struct coherence *coherence, const struct dweller *dweller,
		      const struct itrace_event *event, uint32_t stretch)
{
	size_t atomic_end = begins_with_atomic(coherence, event->block.code) ?
			    event->block.access_ends[0] : 0;
	struct visit visit = { .dweller = dweller, .thread = event->thread->index + 1, .stretch = stretch };

	if (!coherence->line_bits)
		coherence->line_bits = __builtin_ctz(event->machine == EM_PPC64 ? LINE_SIZE_MAX : 64);
	for (size_t i = 0; i < event->block.access_count; i++) {
		const struct itrace_access *access = &event->block.accesses[i];

		visit.stores = access->store;
		visit.is_atomic = i < atomic_end;
		for_each_line_of(line, access, coherence->line_bits)
			visit_line(coherence, line, &visit);
	}
}

void coherence_add(struct coherence *coherence, struct itrace_reader *reader,
		   const struct itrace_event *event, bool counted)
{
	struct modelled_thread *thread;
	struct dweller *dweller;
	uint64_t stamp;

	if (!event->thread || event->type == ITRACE_EVENT_ENTER || event->type == ITRACE_EVENT_LEAVE)
		return;
	dweller = threaded_follow(&coherence->threaded, reader, event);
	if (!dweller && event->type == ITRACE_EVENT_BLOCK)
		return;
	thread = item_at(&coherence->threads, event->thread->index, struct modelled_thread);
	stamp = itrace_previous_stretch_end(reader);
	thread->stretch += stamp != thread->stamp || event->type == ITRACE_EVENT_WINDOW ||
			   event->type == ITRACE_EVENT_LOST;
	thread->stamp = stamp;
	thread->has_exited = event->type == ITRACE_EVENT_EXIT;
	if (event->type != ITRACE_EVENT_BLOCK || !counted || !event->block.access_count)
		return;
	if (stamp == UINT64_MAX)
		coherence->lacks_stamps = true;
	else
		add_block(coherence, dweller, event, thread->stretch);
}

static int compare_lines(const void *left, const void *right)
{
	const struct shared_line *a = *(struct shared_line *const *)left;
	const struct shared_line *b = *(struct shared_line *const *)right;

	return compare_numbers(b->transfers, a->transfers) ?:
	       compare_numbers(b->accesses, a->accesses) ?:
	       compare_numbers(a->at.space, b->at.space) ?:
	       compare_numbers(a->at.address, b->at.address);
}

struct vector coherence_contended(const struct coherence *coherence)
{
	struct shared_line *const *lines = coherence->shared.items;
	struct vector contended = {};

	for (size_t i = 0; i < coherence->shared.count; i++) {
		if (lines[i]->transfers >= CONTENDED_TRANSFERS ||
		    (lines[i]->transfers && lines[i]->has_busy_writer && lines[i]->busy_users > 1))
			*append(&contended, struct shared_line *) = lines[i];
	}
	vector_sort(&contended, sizeof(*lines), compare_lines);
	return contended;
}

void coherence_clear(struct coherence *coherence)
{
	struct shared_line **lines = coherence->shared.items;

	for (size_t i = 0; i < coherence->shared.count; i++) {
		free(lines[i]->users.items);
		free(lines[i]);
	}
	free(lines);
	itrace_table_clear(&coherence->groups);
	threaded_clear(&coherence->threaded);
	free(coherence->threads.items);
	free(coherence->atomics.items);
}
