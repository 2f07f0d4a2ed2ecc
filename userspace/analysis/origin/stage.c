// SPDX-License-Identifier: GPL-2.0
#include "analysis/origin/stage.h"
#include "support/message.h"

/* How far above the stack pointer locals are sought, in bytes and in frames */
#define LOCALS_REACH	MIB
#define LOCALS_FRAMES	12
#define RED_ZONE	128

void stage_open(struct stage *stage, struct itrace_reader *reader, struct itrace_history *history)
{
	*stage = (struct stage){ reader, history, .inspector.reader = reader, .roles.reader = reader };
}

void stage_close(struct stage *stage)
{
	inspector_clear(&stage->inspector);
	heap_roles_clear(&stage->roles);
	itrace_close(stage->prober);
}

const struct itrace_event *stage_go(struct stage *stage, struct instant instant)
{
	enum itrace_event_type type = instant.at_fault ? ITRACE_EVENT_FAULT : ITRACE_EVENT_INSN;
	uint64_t position = instant.position;
	const struct itrace_event *event;

	if (!instant.at_fault)
		check(itrace_thread_around(stage->history, instant.tid, position, NULL, &position));
	if (position == ITRACE_NOWHERE)
		check(itrace_thread_around(stage->history, instant.tid, instant.position, &position,
					   NULL));
	if (position == ITRACE_NOWHERE)
		return NULL;
	check(itrace_seek(stage->reader, position));
	while (check(itrace_next(stage->reader, &event))) {
		if (event->type == type && event->tid == instant.tid)
			return event;
	}
	return NULL;
}

bool stage_event(struct stage *stage, const struct itrace_hit *hit, enum itrace_event_type type,
		 struct itrace_event *copy)
{
	const struct itrace_event *event;

	if (!stage->prober)
		check(itrace_open_again(&stage->prober, stage->reader, ITRACE_READ_EVERY_INSN));
	check(itrace_seek(stage->prober, hit->position));
	*copy = (struct itrace_event){};
	while (check(itrace_next(stage->prober, &event)) && event->type != ITRACE_EVENT_INSN) {
		if (event->type == type && event->tid == hit->tid)
			*copy = *event;
	}
	return copy->type;
}

struct held stage_held(struct stage *stage, struct instant instant, struct slot slot)
{
	size_t size = MIN(slot.size, sizeof(uint64_t));
	uint8_t bytes[sizeof(uint64_t)];
	struct held held = {};

	if (itrace_memory_at(stage->history, instant.pid, instant.position, slot.start, size, bytes,
			     NULL) <= 0)
		return held;
	for (held.known = true; size--;)
		held.number = held.number << 8 | bytes[size];
	return held;
}

/* An object's data follow its code. */
static char *name_global(struct stage *stage, struct instant instant, struct slot slot)
{
	const struct itrace_load *loads, *nearest = NULL;
	const struct itrace_symbol *variable;
	struct itrace_image image;
	size_t count;

	check(itrace_loads(stage->history, &loads, &count));
	for (const struct itrace_load *load = loads; load < loads + count; load++) {
		if (load->pid == instant.pid && load->from <= instant.position &&
		    load->to >= instant.position && load->mapping.start <= slot.start &&
		    load->mapping.object->path[0] != '[' &&
		    (!nearest || load->mapping.start > nearest->mapping.start))
			nearest = load;
	}
	if (!nearest || !itrace_image_in(stage->reader, &nearest->mapping, &image))
		return NULL;
	variable = itrace_find_variable(stage->reader, nearest->mapping.object, slot.start - image.bias);
	if (!variable)
		return NULL;
	return inspector_name_part(&stage->inspector, nearest->mapping.object, variable,
				   slot.start - image.bias - variable->address, slot.size);
}

static char *name_local(struct stage *stage, struct instant instant, struct slot slot)
{
	const struct itrace_event *event = stage_go(stage, instant);
	const struct itrace_regs *regs = event ? itrace_regs_before(stage->reader) : NULL;
	struct stack_view *view;
	size_t frame;
	char *name;

	if (!regs || slot.start + RED_ZONE - regs->values[ITRACE_X86_RSP] > LOCALS_REACH)
		return NULL;
	view = stack_view_open(&stage->inspector, stage->history, event);
	name = stack_view_name_address(view, slot.start, slot.size, LOCALS_FRAMES, &frame);
	stack_view_close(view);
	return name;
}

char *stage_name(struct stage *stage, struct instant instant, struct slot slot)
{
	return name_global(stage, instant, slot) ?: name_local(stage, instant, slot);
}
