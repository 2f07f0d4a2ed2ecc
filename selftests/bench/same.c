// SPDX-License-Identifier: GPL-2.0
/*
 * same TRAP FAST BEFORE AFTER: fails unless the four recordings decode to the same. The last two
 * are the interpreter's, made before and after the others. Prints the number of instructions, of
 * values, and of values that are new in each run.
 *
 * Those are the likes of the stack guard, the pid and the time. A value is taken for one if the
 * interpreter's two runs disagree on it.
 */
#include <err.h>
#include <inttypes.h>
#include <string.h>

#include "difference.h"
#include "trace.h"

enum { TRAP, FAST, BEFORE, AFTER, TRACES };

static struct itrace_reader *readers[TRACES];
static const struct itrace_event *events[TRACES];
static uint64_t instructions, values, unstable;

/* The vdso reads the clock again if a tick came meanwhile, so its path follows the timing. */
static bool depends_on_timing(const struct itrace_event *event)
{
	const struct itrace_map *map;

	if (event->type != ITRACE_EVENT_INSN)
		return event->type == ITRACE_EVENT_SWITCH || event->type == ITRACE_EVENT_MAP;
	map = event->insn.code->map;
	return map && map->object && !strcmp(map->object->path, "[vdso]");
}

static void advance(void)
{
	for (int i = 0; i < TRACES; i++) {
		do
			events[i] = trace_next(readers[i]);
		while (events[i] && depends_on_timing(events[i]));
	}
}

static void give_up(const char *what)
{
	const struct itrace_event *event = events[TRAP];

	if (event && event->type == ITRACE_EVENT_INSN)
		warnx("at %#" PRIx64 " %s: %s", event->insn.code->ip,
		      trace_symbol(readers[TRAP], event),
		      itrace_disassemble(readers[TRAP], event->insn.code));
	errx(1, "the engines differ after %" PRIu64 " instructions, in: %s", instructions, what);
}

static void compare_values(void)
{
	for (size_t i = 0; i < events[TRAP]->insn.access_count; i++, values++) {
		const struct itrace_access *before = &events[BEFORE]->insn.accesses[i];

		if (!same_value(before, &events[AFTER]->insn.accesses[i]))
			unstable++;
		else if (!same_value(before, &events[TRAP]->insn.accesses[i]))
			give_up("interpreted value");
		else if (!same_value(before, &events[FAST]->insn.accesses[i]))
			give_up("compiled value");
	}
}

int main(int argc, char **argv)
{
	if (argc != 1 + TRACES)
		errx(2, "usage: same TRAP FAST BEFORE AFTER");
	for (int i = 0; i < TRACES; i++)
		readers[i] = trace_open(argv[1 + i]);

	for (advance(); events[TRAP]; advance()) {
		for (int i = FAST; i < TRACES; i++) {
			const char *what = difference(events[TRAP], events[i]);

			if (*what)
				give_up(what);
		}
		if (events[TRAP]->type == ITRACE_EVENT_INSN) {
			compare_values();
			instructions++;
		}
	}
	if (events[FAST] || events[BEFORE] || events[AFTER])
		give_up("length");
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", instructions, values, unstable);
	return 0;
}
