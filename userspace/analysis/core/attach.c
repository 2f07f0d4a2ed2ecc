// SPDX-License-Identifier: GPL-2.0
/* Makes sure that a core file belongs to a trace, before the history believes it. */
#include <inttypes.h>

#include "analysis/core/core.h"
#include "support/list.h"

/* Each costs a seek. The thread that caused a dump comes first. */
#define THREADS_COMPARED	16
#define STORES_COMPARED		256
#define STORED_MAX		64
#define SYSCALL_LENGTH		2

static size_t read_for_history(void *core, uint64_t address, size_t size, uint8_t *bytes)
{
	return core_read(core, address, size, bytes);
}

/* The position of the last instruction, or ITRACE_NOWHERE. @tid may be 0. */
static uint64_t last_insn(struct itrace_history *history, uint64_t length, uint32_t pid, uint32_t tid)
{
	struct itrace_search search = {
		.size = sizeof(search),
		.what = ITRACE_FIND_INSN,
		.backwards = true,
		.from = length,
		.pid = pid,
		.tid = tid,
	};
	struct itrace_hit hit = { .size = sizeof(hit) };

	return check(itrace_search(history, &search, &hit)) ? hit.position : ITRACE_NOWHERE;
}

/* A dump has the first page of each ELF file, and linkers put the build id there. */
static bool has_other_build_id(const struct core *core, uint64_t base,
			       const struct itrace_object *object)
{
	static const uint8_t type_and_name[] = { NT_GNU_BUILD_ID, 0, 0, 0, 'G', 'N', 'U', 0 };
	uint8_t page[4096];
	size_t size = core_read(core, base, sizeof(page), page);
	const uint8_t *id = memmem(page, size, type_and_name, sizeof(type_and_name));

	if (!id)
		return false;
	id += sizeof(type_and_name);
	return memcmp(id, object->build_id, MIN(object->build_id_size, (size_t)(page + size - id)));
}

static void compare_code(const struct core *core, const struct itrace_mapping *ours)
{
	size_t count = count_up_to(&core->mappings, sizeof(struct core_mapping), ours->start);
	const struct core_mapping *all = core->mappings.items, *theirs = all + count - !!count;

	if (!count || ours->start >= theirs->end ||
	    theirs->start - theirs->file_offset != ours->start - ours->file_offset)
		die("%s is of another run or build: it does not have %s at 0x%" PRIx64,
		    core->file.path, ours->object->path, ours->start);
	while (theirs->file_offset && theirs > all && !strcmp(theirs[-1].path, theirs->path))
		theirs--;
	if (!theirs->file_offset && ours->object->build_id_size &&
	    has_other_build_id(core, theirs->start, ours->object))
		die("%s is of another build of %s", core->file.path, ours->object->path);
}

static void compare_mappings(const struct core *core, struct itrace_history *history,
			     uint64_t position)
{
	const struct itrace_mapping *all;
	size_t count;

	check(itrace_mappings_at(history, core->pid, position, &all, &count));
	/* The kernel leaves out a list that is very long. */
	for (size_t i = 0; i < count && core->mappings.count; i++) {
		if (all[i].flags & ITRACE_REGION_EXECUTE && all[i].object && *all[i].object->path == '/')
			compare_code(core, &all[i]);
	}
}

static bool differs(const struct itrace_regs *ours, const struct itrace_regs *theirs,
		    unsigned int number, uint64_t slack)
{
	return ours->known >> number & 1 && ours->values[number] != theirs->values[number] &&
	       ours->values[number] != theirs->values[number] + slack;
}

/* Whether the thread is elsewhere in the core than after its instruction at @position */
static bool has_moved(struct itrace_reader *reader, const struct core_thread *thread,
		      uint64_t position)
{
	const struct itrace_event *event;
	const struct itrace_regs *regs;

	check(itrace_seek(reader, position));
	do {
		if (!check(itrace_next(reader, &event)))
			return false;
	} while (event->type != ITRACE_EVENT_INSN);
	regs = event->insn.code->flags & ITRACE_BLOCK_KERNEL ? NULL : itrace_regs_after(reader);
	/* An interrupted system call is set up to be made again. */
	return regs && (differs(regs, &thread->regs, ITRACE_X86_RIP, SYSCALL_LENGTH) ||
			differs(regs, &thread->regs, ITRACE_X86_RSP, 0));
}

static bool threads_differ(const struct core *core, struct itrace_reader *first,
			   struct itrace_history *history, uint64_t length)
{
	const struct core_thread *threads = core->threads.items;
	struct itrace_reader *reader;
	bool differ = false;

	check(itrace_open_again(&reader, first, ITRACE_READ_REGISTERS));
	for (size_t i = 0; i < MIN(core->threads.count, THREADS_COMPARED) && !differ; i++) {
		uint64_t last = last_insn(history, length, core->pid, threads[i].tid);

		differ = last != ITRACE_NOWHERE && has_moved(reader, &threads[i], last);
	}
	itrace_close(reader);
	return differ;
}

/* A server that has run on may well be waiting at the same place again. */
static bool last_stores_differ(const struct core *core, struct itrace_history *history, uint64_t end)
{
	struct itrace_search search = {
		.size = sizeof(search),
		.what = ITRACE_FIND_STORE,
		.backwards = true,
		.from = end,
		.pid = core->pid,
	};
	struct itrace_hit hit = { .size = sizeof(hit) };

	for (int i = 0; i < STORES_COMPARED && check(itrace_search(history, &search, &hit)); i++) {
		uint8_t ours[STORED_MAX], theirs[STORED_MAX];
		size_t size = core_read(core, hit.address, MIN(hit.length, STORED_MAX), theirs);

		search.after = &hit;
		if (size && itrace_memory_at(history, core->pid, end, hit.address, size, ours, NULL) > 0 &&
		    memcmp(ours, theirs, size))
			return true;
	}
	return false;
}

void core_attach(struct core *core, struct itrace_reader *reader, struct itrace_history *history)
{
	uint64_t length, last;

	check(itrace_length(reader, &length));
	last = last_insn(history, length, core->pid, 0);
	if (last == ITRACE_NOWHERE)
		die("%s is of another process: the trace has no process %u", core->file.path, core->pid);
	compare_mappings(core, history, last);
	if (threads_differ(core, reader, history, length) || last_stores_differ(core, history, last + 1))
		say("warning: %s is of another moment than the end of the trace, so values that only it has may be wrong",
		    core->file.path);
	itrace_history_set_end(history, core->pid, read_for_history, core);
}
