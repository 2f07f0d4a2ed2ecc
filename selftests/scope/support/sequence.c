// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "group.h"
#include "sequence.h"
#include "stepper.h"
#include "util.h"

static void append(struct sequence *sequence, struct executed insn)
{
	sequence->list = grow(sequence->list, sequence->count, sizeof(insn));
	sequence->list[sequence->count++] = insn;
}

static struct executed keep(struct itrace_reader *reader, const struct itrace_event *event)
{
	const struct itrace_location *location = itrace_locate(reader, event->insn.code);
	size_t size = event->insn.access_count * sizeof(struct itrace_access);

	return (struct executed) {
		.tid = event->tid,
		.code = *event->insn.code,
		.address = location->address,
		.next_ip = event->insn.taken ? event->insn.target :
			   event->insn.code->ip + event->insn.code->length,
		.object = location->object ? location->object->path : "",
		.symbol = location->symbol ? location->symbol->name : "",
		.tag = event->thread->tag,
		.access_count = event->insn.access_count,
		.accesses = size ? memcpy(malloc(size), event->insn.accesses, size) : NULL,
	};
}

/* The least tid in @sequence that is above @tid, or 0. */
static uint32_t next_tid(struct sequence sequence, uint32_t tid)
{
	uint32_t next = 0;

	for (size_t i = 0; i < sequence.count; i++)
		if (sequence.list[i].tid > tid && (!next || sequence.list[i].tid < next))
			next = sequence.list[i].tid;
	return next;
}

struct sequence sequence_read(const char *pattern)
{
	struct itrace_reader *reader = trace_open(pattern);
	struct sequence mixed = {}, sorted = {};
	struct itrace_counts totals;

	for_each_event_of(event, reader, ITRACE_EVENT_INSN)
		append(&mixed, keep(reader, event));
	totals = trace_finish(reader);
	if (totals.lost)
		errx(1, "the trace has %lu gaps", totals.lost);
	if (totals.instructions != mixed.count + totals.skipped)
		errx(1, "%lu instructions in all, but %zu recorded and %lu skipped",
		     totals.instructions, mixed.count, totals.skipped);

	if (itrace_thread_at(reader, 1)) {
		for (uint32_t tid = 0; (tid = next_tid(mixed, tid));)
			for (size_t i = 0; i < mixed.count; i++)
				if (mixed.list[i].tid == tid)
					append(&sorted, mixed.list[i]);
	} else {
		sorted = mixed;
	}
	sorted.skipped = totals.skipped;
	sorted.windows = totals.windows;
	return sorted;
}

struct sequence sequence_read_end(const char *pattern)
{
	struct itrace_reader *reader = trace_open(pattern);
	struct sequence end = {};

	for_each_event(event, reader) {
		if (event->type == ITRACE_EVENT_INSN)
			append(&end, keep(reader, event));
		else if (event->type == ITRACE_EVENT_LOST && event->thread)
			end = (struct sequence) {};
	}
	trace_finish(reader);
	return end;
}

struct sequence sequence_whole(char *const argv[], bool stepped)
{
	struct group *group = group_open("fast");
	struct sequence whole;
	struct steps steps;

	group_run(group, argv);
	whole = sequence_read(group->drained);
	group_close(group);
	if (!stepped)
		return whole;

	steps = stepper_run(argv, 0);
	if (steps.count != whole.count)
		errx(1, "ptrace saw %zu instructions, itrace %zu", steps.count, whole.count);
	for (size_t i = 0; i < steps.count; i++)
		if (steps.ips[i] != whole.list[i].code.ip)
			errx(1, "ptrace saw %#lx as instruction %zu", steps.ips[i], i);
	return whole;
}

static bool is_at(const struct executed *insn, const struct cut *cut, uint64_t address)
{
	return address && insn->address == address &&
	       (!cut->object || !strcmp(insn->object, cut->object));
}

static bool ends_window(const struct executed *insn, const struct cut *cut)
{
	return is_at(insn, cut, cut->stop) ||
	       (cut->caller && !strncmp(insn->symbol, cut->caller, strlen(cut->caller)));
}

static bool within(const uint64_t range[2], uint64_t address)
{
	return address >= range[0] && address < range[1];
}

static bool is_wanted(const struct executed *insn, const struct cut *cut, uint64_t position)
{
	return position >= cut->skip &&
	       (!cut->period || (position - cut->skip) % cut->period < cut->count) &&
	       (!cut->include[1] || within(cut->include, insn->address)) &&
	       !within(cut->exclude, insn->address);
}

struct sequence sequence_cut(struct sequence whole, struct cut cut)
{
	uint64_t length = cut.count && !cut.period ? cut.skip + cut.count : UINT64_MAX;
	uint64_t position = 0, number = 0;
	struct sequence part = {};
	bool open = false;

	for (const struct executed *insn = whole.list; insn < whole.list + whole.count; insn++) {
		if (insn == whole.list || insn->tid != insn[-1].tid) {
			open = !cut.start;
			position = 0;
		}
		if (ends_window(insn, &cut) || (position == length && !cut.stop && !cut.caller))
			open = false;
		if (!open && is_at(insn, &cut, cut.start)) {
			open = true;
			position = 0;
			number++;
			part.windows += !cut.nth || number == cut.nth;
		}
		if (!open || position == length)
			continue;
		if (!cut.nth || number == cut.nth) {
			if (is_wanted(insn, &cut, position))
				append(&part, *insn);
			else
				part.skipped++;
		}
		position++;
	}
	return part;
}

static char *describe(struct sequence sequence, size_t index, enum likeness likeness)
{
	const struct executed *insn = &sequence.list[index];
	char *text;
	size_t size;
	FILE *out;

	if (index == sequence.count)
		return format("the end");
	out = open_memstream(&text, &size);
	fprintf(out, "%#lx in %s ", likeness == SAME_CODE ? insn->address : insn->code.ip,
		insn->symbol);
	for (size_t i = 0; i < insn->code.length; i++)
		fprintf(out, "%02x", insn->code.bytes[i]);
	for (size_t i = 0; i < insn->access_count; i++) {
		const struct itrace_access *access = &insn->accesses[i];

		fprintf(out, " %c%lu", access->store ? 'w' : 'r', access->size);
		if (likeness == SAME_EVERYTHING)
			fprintf(out, " [%#lx]=%#lx%s", access->address, access->value,
				access->bytes ? "" : "?");
	}
	fclose(out);
	return text;
}

bool sequence_equal(struct sequence got, struct sequence wanted, enum likeness likeness)
{
	for (size_t i = 0; i <= wanted.count; i++) {
		char *ours = describe(got, i, likeness), *theirs = describe(wanted, i, likeness);

		if (strcmp(ours, theirs)) {
			printf("# instruction %zu of %zu is %s,\n# but should be %s\n", i,
			       wanted.count, ours, theirs);
			return false;
		}
		free(ours);
		free(theirs);
	}
	if (wanted.count && got.skipped == wanted.skipped && got.windows == wanted.windows)
		return true;
	printf("# %zu instructions; %lu skipped in %lu windows, but should be %lu in %lu\n",
	       got.count, got.skipped, got.windows, wanted.skipped, wanted.windows);
	return false;
}
