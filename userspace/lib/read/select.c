// SPDX-License-Identifier: LGPL-2.1
#include <ctype.h>
#include <inttypes.h>

#include "lib/read/reader.h"
#include "lib/symbols/name.h"

#define NUMBER_MAX	64	/* characters */

static void *copy_of(const void *data, size_t size)
{
	void *copy = size ? malloc(size) : NULL;

	return copy ? memcpy(copy, data, size) : NULL;
}

void selector_destroy(struct selector *selector)
{
	free((void *)selector->wanted.pids);
	free((void *)selector->wanted.tids);
	free((void *)selector->wanted.object);
	free(selector->real_path);
	*selector = (struct selector){};
}

int itrace_select(struct itrace_reader *reader, const struct itrace_selection *selection)
{
	struct selector *selector = &reader->selector;
	struct itrace_selection wanted = {};
	int err = copy_sized(&wanted, sizeof(wanted), selection,
			     offsetof(struct itrace_selection, count) + sizeof(wanted.count));

	if (err)
		return err;
	if (reader->started)
		return fail(EBUSY, "the selection cannot change once reading has begun");
	selector_destroy(selector);
	selector->active = wanted.pid_count || wanted.tid_count || wanted.object ||
			   wanted.first_window || wanted.last_window || wanted.skip || wanted.count;
	wanted.last_window = wanted.last_window ?: wanted.first_window;
	wanted.pids = copy_of(wanted.pids, wanted.pid_count * sizeof(*wanted.pids));
	wanted.tids = copy_of(wanted.tids, wanted.tid_count * sizeof(*wanted.tids));
	if (wanted.object) {
		selector->real_path = realpath(wanted.object, NULL);
		wanted.object = strdup(wanted.object);
		err = !wanted.object;
	}
	selector->wanted = wanted;
	if (err || (wanted.pid_count && !wanted.pids) || (wanted.tid_count && !wanted.tids)) {
		selector_destroy(selector);
		return out_of_memory();
	}
	return 0;
}

void selector_begin(struct selector *selector)
{
	const struct itrace_selection *wanted = &selector->wanted;

	selector->by_position = wanted->may_seek && !wanted->pid_count && !wanted->tid_count &&
				!wanted->object && !wanted->last_window &&
				!selector->wants_program;
}

static bool is_listed(uint32_t id, const uint32_t *ids, size_t count)
{
	while (count && ids[count - 1] != id)
		count--;
	return count;
}

static bool is_wanted(const struct itrace_selection *wanted, const struct itrace_thread *thread)
{
	bool has_pid = is_listed(thread->pid, wanted->pids, wanted->pid_count);
	bool has_tid = is_listed(thread->tid, wanted->tids, wanted->tid_count);

	if (wanted->pid_count && wanted->tid_count && !wanted->in_both_lists)
		return has_pid || has_tid;
	return (has_pid || !wanted->pid_count) && (has_tid || !wanted->tid_count);
}

static bool thread_passes(struct selector *selector, const struct itrace_thread *thread)
{
	if (thread != selector->last_thread)
		selector->thread_passed = is_wanted(&selector->wanted, thread);
	selector->last_thread = thread;
	return selector->thread_passed;
}

static bool window_passes(const struct selector *selector, uint64_t number)
{
	const struct itrace_selection *wanted = &selector->wanted;

	return !wanted->last_window ||
	       (number && number >= wanted->first_window && number <= wanted->last_window);
}

/* A trace does not say which of its objects are programs, and their files may be gone. */
static bool looks_like_program(const char *path)
{
	const char *suffix = strstr(basename(path), ".so");

	return path[0] == '/' && !(suffix && strchr(". ", suffix[strlen(".so")]));
}

static bool object_matches(const struct selector *selector, const struct itrace_object *object)
{
	const char *name = selector->wanted.object;

	if (!name)
		return selector->object ? object == selector->object :
					  looks_like_program(object->path);
	if (!strcmp(object->path, name) || !strcmp(basename(object->path), name) ||
	    (selector->real_path && !strcmp(object->path, selector->real_path)))
		return true;
	/* Without a wildcard, a program's name is not to be the stem of its plug-in's too. */
	if (!strpbrk(name, "*?[") && strncmp(name, "lib", 3) != 0 && !strstr(name, ".so"))
		return false;
	/* A format that is of one object takes the first that a stem or a glob fits. */
	return object_name_is(object->path, name) &&
	       (!selector->wants_program || !selector->object || object == selector->object);
}

static bool object_passes(struct itrace_reader *reader, const struct itrace_insn *insn)
{
	struct selector *selector = &reader->selector;
	const struct itrace_object *object;

	if (!selector->wanted.object && !selector->wants_program)
		return true;
	/* The map alone says it, without a warning about each other object's symbols. */
	object = insn->map ? insn->map->object : NULL;
	if (!object || (map_jit(insn->map) && !object_matches(selector, object)))
		object = itrace_locate(reader, insn)->object;
	if (object != selector->last_object) {
		selector->last_object = object;
		selector->object_passed = object && object_matches(selector, object);
		if (selector->object_passed && !selector->object)
			selector->object = object;
	}
	return selector->object_passed || selector->keeps_other_objects;
}

static enum test first_failed(struct itrace_reader *reader, const struct insn *insn,
			      unsigned int *count)
{
	struct selector *selector = &reader->selector;
	const struct itrace_selection *wanted = &selector->wanted;

	if (!thread_passes(selector, reader->decoder.event.thread))
		return TEST_THREAD;
	if (!window_passes(selector, reader->decoder.strand->window))
		return TEST_WINDOW;
	if (!object_passes(reader, &insn->public))
		return TEST_OBJECT;
	if (selector->by_position)
		selector->position = decoder_place(&reader->decoder);
	if (selector->position < wanted->skip) {
		*count = MIN(*count, wanted->skip - selector->position);
		return TEST_STRETCH;
	}
	/* A hole can reach beyond the stretch. */
	if (selector_is_done(selector))
		return TEST_STRETCH;
	if (wanted->count)
		*count = MIN(*count, wanted->count - (selector->position - wanted->skip));
	return TESTS;
}

bool selector_takes_insns(struct itrace_reader *reader, const struct insn *insn,
			  unsigned int *count)
{
	struct selector *selector = &reader->selector;
	enum test failed = first_failed(reader, insn, count);

	selector->reached = MAX(selector->reached, failed);
	selector->in_stretch_test = failed >= TEST_STRETCH;
	return failed == TESTS;
}

bool selector_takes_event(struct itrace_reader *reader)
{
	const struct itrace_event *event = &reader->decoder.event;
	struct selector *selector = &reader->selector;
	bool in_stretch = selector->position >= selector->wanted.skip;

	if (!event->thread)
		return true;
	if (!thread_passes(selector, event->thread))
		return false;

	switch (event->type) {
	case ITRACE_EVENT_MAP:
	case ITRACE_EVENT_COMM:
	case ITRACE_EVENT_START:
	case ITRACE_EVENT_STOP:
	case ITRACE_EVENT_FORK:
	case ITRACE_EVENT_EXEC:
	case ITRACE_EVENT_EXIT:
	case ITRACE_EVENT_LOST:
	case ITRACE_EVENT_REGION:
		return true;
	case ITRACE_EVENT_VALUE:
		return window_passes(selector, reader->decoder.strand->window);
	case ITRACE_EVENT_WINDOW:
		return in_stretch && window_passes(selector, event->window.number);
	default:
		return in_stretch && window_passes(selector, reader->decoder.strand->window);
	}
}

int itrace_check_selection(const struct itrace_reader *reader)
{
	const struct selector *selector = &reader->selector;
	const struct itrace_selection *wanted = &selector->wanted;

	if (selector->reached == TEST_THREAD && wanted->pid_count + wanted->tid_count)
		return fail(ENOENT, "the trace has no instruction of such a thread; 'itrace info' lists its threads");
	if (selector->reached <= TEST_WINDOW && wanted->last_window)
		return fail(ENOENT, "no instruction ran in such a window; 'itrace info' counts the windows");
	if (!selector->object && wanted->object)
		return fail(ENOENT, "the trace has no code from %s; 'itrace info' lists its objects",
			    wanted->object);
	if (!selector->object && selector->wants_program)
		return fail(ENOENT, "the trace has no code from a program; name an object with --object");
	if (selector->reached <= TEST_STRETCH && wanted->skip)
		return fail(ENOENT, "nothing is left after skipping %" PRIu64 " of %" PRIu64 " instructions",
			    wanted->skip, selector->position);
	return 0;
}

int itrace_parse_count(const char *text, uint64_t *count)
{
	static const char units[] = "KMG";
	char digits[NUMBER_MAX + 1], *end = digits;
	const char *letter, *unit;
	long double number;

	for (letter = text; *letter && end < digits + NUMBER_MAX; letter++) {
		if (!strchr("_, \t\r\n", *letter))
			*end++ = *letter;
	}
	*end = '\0';
	number = strtold(digits, &end);
	unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
	for (const char *step = units; unit && step <= unit; step++)
		number *= 1000;
	/* A fraction with a unit need not come out exact. */
	if (unit)
		number += 0.5;
	if (*letter || end == digits || end[!!unit] || !(number >= 0 && number < 0x1p64L) ||
	    (!unit && number != (uint64_t)number))
		return fail(EINVAL, "'%s' is not a whole number such as 5000 or 2M", text);
	*count = number;
	return 0;
}
