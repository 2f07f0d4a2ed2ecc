// SPDX-License-Identifier: GPL-2.0
#include "cli/verify/privacy.h"

#define SHARED_RANGES_MAX	4096
/* As on x86-64, whatever the reading machine is */
#define X86_MAP_SHARED		0x1
#define X86_CLONE_VM		0x100
#define X86_CLONE_VFORK		0x4000

struct range {
	uint64_t start;
	uint64_t length;
};

struct process {
	uint32_t pid;
	bool alone;		/* it has had one thread since an exec that is in the trace */
	bool exposed;		/* to unseen writers, until the next list of mappings */
	bool forking;		/* in a call whose child will not run beside it in its memory */
	struct vector shared;	/* of struct range: all that have been since that exec */
};

static bool overlaps_shared(const struct process *process, uint64_t start, uint64_t length)
{
	const struct range *ranges = process->shared.items;

	for (size_t i = 0; i < process->shared.count; i++) {
		if (start - ranges[i].start < ranges[i].length || ranges[i].start - start < length)
			return true;
	}
	return false;
}

static void share(struct process *process, uint64_t start, uint64_t length)
{
	const struct range *ranges = process->shared.items;

	for (size_t i = 0; process->alone && i < process->shared.count; i++) {
		if (ranges[i].start == start && ranges[i].length >= length)
			return;
	}
	process->alone &= process->shared.count < SHARED_RANGES_MAX;
	if (process->alone)
		*append(&process->shared, struct range) = (struct range){ start, length };
}

static void follow_call(struct process *process, const struct itrace_event *event)
{
	const char *name = itrace_syscall_name(event->machine, event->syscall.compat,
					       event->syscall.nr) ?: "";
	const uint64_t *args = event->syscall.args;

	process->forking = event->type == ITRACE_EVENT_SYSCALL &&
			   (!strcmp(name, "fork") || !strcmp(name, "vfork") ||
			    (!strcmp(name, "clone") &&
			     (args[0] & (X86_CLONE_VM | X86_CLONE_VFORK)) != X86_CLONE_VM));
	if (event->type == ITRACE_EVENT_SYSCALL)
		return;
	if (!strcmp(name, "mmap") && args[3] & X86_MAP_SHARED)
		share(process, event->syscall.result, args[1] + 4095);
	else if (!strcmp(name, "mremap") && overlaps_shared(process, args[0], 1))
		share(process, event->syscall.result, args[2] + 4095);
	else if (!strcmp(name, "shmat"))
		process->alone = false;
}

void privacy_follow(struct privacy *privacy, const struct itrace_event *event)
{
	struct process *process = entry_for(&privacy->processes, &event->pid, struct process);
	const struct itrace_mapping *mapping = &event->region.mapping;

	switch (event->type) {
	case ITRACE_EVENT_EXEC:
		process->alone = true;
		process->shared.count = 0;
		break;
	case ITRACE_EVENT_START:
	case ITRACE_EVENT_LOST:
		process->alone = false;
		break;
	case ITRACE_EVENT_FORK:
		process->alone &= process->forking;
		break;
	case ITRACE_EVENT_SYSCALL:
	case ITRACE_EVENT_SYSRET:
		follow_call(process, event);
		break;
	case ITRACE_EVENT_MEMORY:
		if (event->memory.cause == ITRACE_MEMORY_VOLATILE && event->memory.length)
			share(process, event->memory.address, event->memory.length);
		else if (event->memory.cause == ITRACE_MEMORY_VOLATILE)
			process->exposed = true;
		break;
	case ITRACE_EVENT_REGION:
		if (mapping->flags & ITRACE_REGION_SHARED)
			share(process, mapping->start, mapping->length);
		if (mapping->flags & ITRACE_REGION_LAST)
			process->exposed = false;
		break;
	default:
		break;
	}
}

bool is_private(const struct privacy *privacy, const struct itrace_event *event,
		const struct itrace_access *access)
{
	const struct process *process = itrace_table_find(&privacy->processes, &event->pid,
							  sizeof(event->pid));
	const struct itrace_map *map = event->insn.code->map;

	/* The vdso reads the kernel's clock. */
	if (map && map->object && !strcmp(map->object->path, "[vdso]"))
		return false;
	return process && process->alone && !process->exposed &&
	       !overlaps_shared(process, access->address, access->size);
}

void privacy_destroy(struct privacy *privacy)
{
	for (size_t i = 0; i < privacy->processes.count; i++)
		free(((struct process *)privacy->processes.entries[i])->shared.items);
	itrace_table_clear(&privacy->processes);
}
