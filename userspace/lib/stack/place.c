// SPDX-License-Identifier: LGPL-2.1
/* Arrivals at an instruction that did not run, since it faulted or a signal came first. */
#include "lib/stack/stack.h"

#define PROCESS_MAPS_MAX	1024

int stacks_add_map(struct stacks *stacks, uint32_t pid, const struct itrace_map *map)
{
	struct process *process = table_get(&stacks->processes, &pid, sizeof(pid),
					    sizeof(*process));
	const struct itrace_map **maps;
	size_t kept = 0;

	if (!process)
		return out_of_memory();
	maps = process->maps.items;
	for (size_t i = process->maps.count == PROCESS_MAPS_MAX; i < process->maps.count; i++) {
		if (maps[i] != map)
			maps[kept++] = maps[i];
	}
	process->maps.count = kept;
	return vector_append(&process->maps, &map, 1, sizeof(void *));
}

void stacks_forget_maps(struct stacks *stacks, uint32_t pid)
{
	struct process *process = table_find(&stacks->processes, &pid, sizeof(pid));

	if (!process)
		return;
	free(process->maps.items);
	table_remove(&stacks->processes, process);
}

static void free_process(void *entry)
{
	free(((struct process *)entry)->maps.items);
	free(entry);
}

void stacks_destroy_maps(struct stacks *stacks)
{
	table_clear(&stacks->processes, free_process);
}

const struct itrace_map *stacks_map_at(const struct stacks *stacks, uint32_t pid, uint64_t ip)
{
	const struct process *process = table_find(&stacks->processes, &pid, sizeof(pid));

	for (size_t i = process ? process->maps.count : 0; i--;) {
		const struct itrace_map *map = ((const struct itrace_map **)process->maps.items)[i];

		if (ip - map->start < map->length)
			return map;
	}
	return NULL;
}

static bool take_map(struct itrace_insn *insn, const struct itrace_map *map, uint64_t ip)
{
	if (!map || ip - map->start >= map->length)
		return false;
	insn->map = map;
	insn->ip = ip;
	return true;
}

/* A site has the map and address of its code's first run, which may be another process's. */
static bool take_map_of(struct itrace_insn *insn, const struct itrace_insn *site, uint64_t site_ip)
{
	return site && take_map(insn, site->map, insn->ip - site_ip + site->ip);
}

static void find_map(const struct stacks *stacks, const struct stack *stack,
		     struct itrace_insn *insn)
{
	if (take_map_of(insn, stack->last.site, stack->last.site_ip) ||
	    take_map(insn, stacks_map_at(stacks, stack->thread->pid, insn->ip), insn->ip))
		return;
	/* A forked child need not state its parent's maps again. */
	for (const struct frame *frame = stack->top; frame; frame = frame->caller) {
		if (take_map_of(insn, frame->public.site, frame->public.site_ip))
			return;
	}
}

int stack_stop_at(struct stacks *stacks, struct stack *stack, uint16_t machine, uint64_t ip,
		  bool faulted)
{
	struct insn insn = { .public = { .size = sizeof(insn.public), .machine = machine, .ip = ip } };
	struct known_block *block;
	int err;

	find_map(stacks, stack, &insn.public);
	/* Code that a filter leaves out has no map, and the thread may be anywhere in it. */
	if (!insn.public.map && !faulted)
		return 0;
	block = catalog_place(stacks->catalog, &insn);
	if (!block)
		return out_of_memory();
	err = stack_arrive_now(stacks, stack, stacks->catalog->decoder->strand, block, ip);
	stack->last = (struct transfer){
		.kind = TRANSFER_FLOW,
		.site = &block->insns[0].public,
		.site_ip = ip,
		.target = ip,
	};
	return err;
}
