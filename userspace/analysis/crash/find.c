// SPDX-License-Identifier: GPL-2.0
/*
 * A crash is a signal such as SIGSEGV that the process did not get over: it had no handler, or
 * the process ended within the handler, or Go's runtime reported it.
 */
#include <signal.h>
#include <sys/wait.h>

#include "analysis/crash/find.h"
#include "analysis/crash/last_words.h"
#include "analysis/origin/scene.h"
#include "analysis/origin/search.h"
#include "analysis/query/spaces.h"
#include "support/list.h"

/* How far back a thread's other signals and system calls are looked through */
#define SIGNALS_MAX	64
#define SENDING_CALLS	4
/* Handlers that crash in turn */
#define NESTING_MAX	4
#define HANDLER_STACK	(64 * 1024)

struct delivery {
	struct itrace_hit signal;
	struct itrace_event event;
	struct instant at;	/* its fault, the thread's call that sent it, or what it interrupted */
	uint64_t address;	/* of its fault */
	bool is_own;		/* the thread sent it */
};

struct suspect {
	uint32_t tid;
	struct itrace_hit signal;	/* its last of a crash's kind */
};

/* Their numbers are the same on every architecture that is traced. */
bool is_crash_signal(int64_t number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
	       number == SIGABRT || number == SIGTRAP || number == SIGSYS;
}

static struct instant last_instruction(struct stage *stage, uint32_t tid, uint64_t position)
{
	struct itrace_hit hit = find_latest(stage->history, ITRACE_FIND_INSN, tid, position);

	if (is_kernel_address(hit.address))
		hit = find_latest(stage->history, ITRACE_FIND_INSN, tid,
				  find_latest(stage->history, ITRACE_FIND_SYSCALL, tid, position).position);
	return instant_of(&hit);
}

/* The signal may have been blocked at first, so the call need not be the very last. */
static void find_sending(struct stage *stage, struct delivery *delivery)
{
	struct itrace_hit call = delivery->signal;
	struct itrace_event event;

	for (int i = 0; i < SENDING_CALLS && !delivery->is_own; i++) {
		const char *name;

		call = find_previous(stage->history, ITRACE_FIND_SYSCALL, &call);
		if (!call.what || !stage_event(stage, &call, ITRACE_EVENT_SYSCALL, &event))
			return;
		name = itrace_syscall_name(event.machine, event.syscall.compat, event.syscall.nr);
		delivery->is_own = name && (strstr(name, "kill") || strstr(name, "sigqueueinfo")) &&
				   ((uint32_t)event.syscall.args[1] == delivery->signal.number ||
				    (uint32_t)event.syscall.args[2] == delivery->signal.number);
	}
	if (delivery->is_own)
		delivery->at = last_instruction(stage, call.tid, call.position);
}

static bool take_delivery(struct stage *stage, const struct itrace_hit *signal,
			  struct delivery *delivery)
{
	struct itrace_hit fault = find_previous(stage->history, ITRACE_FIND_FAULT, signal);
	struct instant last = last_instruction(stage, signal->tid, signal->position);

	*delivery = (struct delivery){ .signal = *signal, .at = last.tid ? last : instant_of(signal) };
	if (!stage_event(stage, signal, ITRACE_EVENT_SIGNAL, &delivery->event))
		return false;
	if (delivery->event.signal.code <= 0) {
		find_sending(stage, delivery);
	} else if (fault.what && (!last.tid || last.position < fault.position)) {
		delivery->at = instant_of(&fault);
		delivery->address = fault.address;
	}
	return true;
}

/* Whether its handler has neither returned nor jumped out by @at */
static bool is_in_handler(struct stage *stage, const struct delivery *delivery, struct instant at)
{
	struct scene entry, later;
	bool is_in = false;
	size_t frame;

	if (at.position < delivery->signal.position)
		return false;
	scene_take_whole(&entry, stage, instant_of(&delivery->signal));
	scene_take_whole(&later, stage, at);
	for (frame = 0; frame < entry.count && !entry.frames[frame].by_signal;)
		frame++;
	if (entry.count >= ITRACE_STACK_MAX) {
		/* So deep a stack keeps no more frames. */
		is_in = entry.sp && entry.sp - later.sp < HANDLER_STACK;
	} else if (frame < entry.count && later.count >= entry.count - frame) {
		const struct scene_frame *same = &later.frames[later.count - (entry.count - frame)];

		is_in = same->by_signal && same->function == entry.frames[frame].function;
	}
	scene_clear(&entry);
	scene_clear(&later);
	return is_in;
}

static bool is_reported_by_go(struct stage *stage, const struct delivery *delivery)
{
	char *words = words_after(stage, instant_of(&delivery->signal));
	bool is_reported = strstr(words, "\n[signal SIG") || strstr(words, "\nPC=0x");

	free(words);
	return is_reported;
}

static bool is_fatal(struct stage *stage, const struct delivery *delivery, struct instant end)
{
	return is_in_handler(stage, delivery, end) ||
	       (delivery->at.at_fault && is_reported_by_go(stage, delivery));
}

/* Replaces @delivery with that in whose handler it came about, if there is one. */
static bool take_earlier(struct stage *stage, struct delivery *delivery)
{
	struct instant at = delivery->at;
	struct itrace_hit signal = delivery->signal;
	struct delivery earlier;

	for (int i = 0; i < SIGNALS_MAX && signal.what; i++) {
		signal = find_previous(stage->history, ITRACE_FIND_SIGNAL, &signal);
		if (!signal.what || !is_crash_signal(signal.number) || signal.position > at.position ||
		    (at.at_fault && signal.position == at.position))
			continue;
		if (!take_delivery(stage, &signal, &earlier) || !is_fatal(stage, &earlier, at))
			return false;
		*delivery = earlier;
		return true;
	}
	return false;
}

/* The EXIT that tells how the process ended. Its kind is 0 if the trace has none. */
static struct itrace_hit find_end(struct stage *stage, const struct itrace_hit *signal)
{
	struct itrace_search search = {
		.what = ITRACE_FIND_EXIT, .from = signal->position, .after = signal, .pid = signal->pid
	};
	struct itrace_hit hit;

	do {
		hit = find_hit(stage->history, search);
		search.after = &hit;
	} while (hit.what && !hit.number);
	return hit;
}

static bool judge(struct stage *stage, const struct itrace_hit *signal, struct crash *crash)
{
	struct delivery delivery;
	struct itrace_hit end;

	if (!take_delivery(stage, signal, &delivery) ||
	    delivery.event.signal.handler == (uintptr_t)SIG_IGN)
		return false;
	*crash = (struct crash){ .was_handled = delivery.event.signal.handler, .status = signal->number };
	if (crash->was_handled) {
		end = find_end(stage, signal);
		crash->status = end.number;
		if (!end.what ||
		    !is_fatal(stage, &delivery, last_instruction(stage, signal->tid, end.position)))
			return false;
	}
	for (int i = 0; i < NESTING_MAX && take_earlier(stage, &delivery); i++)
		crash->was_handled = true;

	crash->at = delivery.at;
	crash->position = crash->at.position + 1;
	if (crash->at.at_fault && stage_go(stage, crash->at))
		crash->position = itrace_position(stage->reader);
	crash->machine = delivery.event.machine;
	crash->signal = delivery.event.signal.number;
	crash->code = delivery.event.signal.code;
	crash->address = delivery.address;
	crash->is_sent = crash->code <= 0 && !delivery.is_own;
	return true;
}

static int compare_suspects(const void *left, const void *right)
{
	const struct suspect *const *a = left, *const *b = right;

	return compare_numbers((*a)->signal.position, (*b)->signal.position);
}

static int compare_crashes(const void *left, const void *right)
{
	const struct crash *a = left, *b = right;

	return compare_numbers(a->position, b->position);
}

static bool has_crashed(const struct vector *crashes, uint32_t pid)
{
	const struct crash *crash;

	for_each_item(crash, crashes) {
		if (crash->at.pid == pid)
			return true;
	}
	return false;
}

void crashes_find(struct stage *stage, struct vector *crashes)
{
	struct itrace_search search = { .what = ITRACE_FIND_SIGNAL, .backwards = true };
	struct itrace_table suspects = {};
	struct itrace_hit hit;
	struct crash crash;

	check(itrace_length(stage->reader, &search.from));
	while ((hit = find_hit(stage->history, search)).what) {
		search.after = &hit;
		if (is_crash_signal(hit.number) && !itrace_table_find(&suspects, &hit.tid, sizeof(hit.tid)))
			entry_for(&suspects, &hit.tid, struct suspect)->signal = hit;
	}
	vector_sort(&(struct vector){ suspects.entries, suspects.count, 0 }, sizeof(void *),
		    compare_suspects);
	for (size_t i = 0; i < suspects.count; i++) {
		const struct suspect *suspect = suspects.entries[i];

		if (!has_crashed(crashes, suspect->signal.pid) && judge(stage, &suspect->signal, &crash))
			*append(crashes, struct crash) = crash;
	}
	vector_sort(crashes, sizeof(crash), compare_crashes);
	itrace_table_clear(&suspects);
}
