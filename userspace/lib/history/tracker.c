// SPDX-License-Identifier: LGPL-2.1
/* Threads and processes, and when their code ran unrecorded. */
#include <stdio.h>

#include "lib/history/tracker.h"

/* Children that have been forked and have not started. One that is not followed never does. */
#define UNSTARTED_MAX	256
#define UNSTEADY_MAX	4096

static void *need(struct tracker *tracker, void *memory)
{
	if (!memory)
		tracker->error = out_of_memory();
	return memory;
}

struct effect *add_effect(struct tracker *tracker, struct touch touch)
{
	struct effect *effect = need(tracker, vector_extend(&tracker->effects, 1, sizeof(*effect)));

	if (effect)
		effect->touch = touch;
	if (effect && tracker->resident)
		effect->actor = actor_of(tracker->resident);
	return effect;
}

static void add_event(struct tracker *tracker, uint32_t kind, uint64_t number)
{
	add_effect(tracker, make_touch(kind, 0, 0, CONTENT_UNTOLD, number));
}

static void add_barrier(struct tracker *tracker, uint32_t kind, uint64_t number)
{
	add_effect(tracker, make_touch(kind, 0, EVERYWHERE, CONTENT_UNKNOWN, number));
}

static struct space *new_space(struct tracker *tracker)
{
	uint32_t id = ++tracker->last_space;
	struct space *space = need(tracker, table_add(&tracker->spaces, &id, sizeof(id),
						      sizeof(*space)));

	if (space) {
		space->id = id;
		space->born = tracker->position;
	}
	return space;
}

static void free_space(void *entry)
{
	struct space *space = entry;

	free(space->areas.items);
	free(space->unsteady.items);
	free(space);
}

static void move_in(struct tracker *tracker, struct tracked_process *process, struct space *space)
{
	struct space *old = process->space;

	if (space)
		space->processes++;
	process->space = space;
	process->since = tracker->position;
	if (old && !--old->processes) {
		free(old->areas.items);
		free(old->unsteady.items);
		table_remove(&tracker->spaces, old);
	}
}

/* Adds @resident to the counts of its process and space, or with -1 takes it off. */
static void count(const struct resident *resident, int sign)
{
	struct space *space = resident->process->space;
	int living = resident->ended == ITRACE_NOWHERE;

	resident->process->living += sign * living;
	space->living += sign * living;
	space->unseen += sign * !!resident->unseen;
	space->filtered += sign * resident->filtered;
}

static void set_state(struct tracker *tracker, struct resident *resident, uint64_t ended,
		      uint32_t unseen, bool filtered)
{
	count(resident, -1);
	resident->ended = ended;
	resident->unseen = unseen;
	resident->filtered = filtered;
	count(resident, 1);
	tracker->changed = true;
}

/* Of all the process's threads but @kept, which may be NULL */
static void remove_residents(struct tracker *tracker, const struct tracked_process *process,
			     const struct resident *kept)
{
	struct resident *resident;

	for (size_t at = 0; (resident = table_next(&tracker->residents, &at));) {
		if (resident == kept || resident->process != process)
			continue;
		count(resident, -1);
		table_remove(&tracker->residents, resident);
		at--;
	}
}

static void remove_process(struct tracker *tracker, struct tracked_process *process)
{
	remove_residents(tracker, process, NULL);
	move_in(tracker, process, NULL);
	table_remove(&tracker->processes, process);
}

/* In place of any that had the pid. With a NULL @space it gets a new one. */
static struct tracked_process *new_process(struct tracker *tracker, uint32_t pid,
					   struct space *space)
{
	struct tracked_process *process = table_find(&tracker->processes, &pid, sizeof(pid));

	if (process)
		remove_process(tracker, process);
	space = space ?: new_space(tracker);
	process = space ? table_add(&tracker->processes, &pid, sizeof(pid), sizeof(*process)) : NULL;
	if (!need(tracker, process))
		return NULL;
	process->pid = pid;
	process->ended = ITRACE_NOWHERE;
	move_in(tracker, process, space);
	return process;
}

static void end_thread(struct tracker *tracker, struct resident *resident, uint32_t unseen)
{
	set_state(tracker, resident, tracker->position, unseen, false);
	if (!resident->process->living)
		resident->process->ended = tracker->position;
}

/* A thread appears with its first event, which in a ring is no START. */
static struct resident *resident_of(struct tracker *tracker, const struct itrace_event *event)
{
	struct resident *resident = table_find(&tracker->residents, &event->tid, sizeof(event->tid));
	struct tracked_process *process;

	if (resident && resident->ended == ITRACE_NOWHERE && resident->process->pid == event->pid)
		return resident;
	if (resident) {
		end_thread(tracker, resident, 0);
		table_remove(&tracker->residents, resident);
	}
	process = table_find(&tracker->processes, &event->pid, sizeof(event->pid));
	/* A new thread may first run when all the others have ended. */
	if (process && event->type == ITRACE_EVENT_START && event->start.parent_pid == event->pid)
		process->ended = ITRACE_NOWHERE;
	if (!process || process->ended != ITRACE_NOWHERE)
		process = new_process(tracker, event->pid, NULL);
	resident = process ? table_add(&tracker->residents, &event->tid, sizeof(event->tid),
				       sizeof(*resident)) : NULL;
	if (!need(tracker, resident))
		return NULL;
	resident->tid = event->tid;
	resident->process = process;
	resident->ended = ITRACE_NOWHERE;
	count(resident, 1);
	tracker->changed = true;
	return resident;
}

static void forget_oldest_child(struct tracker *tracker)
{
	struct tracked_process *process, *oldest = NULL;
	size_t unstarted = 0;

	for (size_t at = 0; (process = table_next(&tracker->processes, &at));) {
		if (process->living || process->ended != ITRACE_NOWHERE)
			continue;
		unstarted++;
		if (!oldest || compare_moments((struct moment){ process->since, process->pid },
					       (struct moment){ oldest->since, oldest->pid }) < 0)
			oldest = process;
	}
	if (unstarted > UNSTARTED_MAX)
		remove_process(tracker, oldest);
}

static void follow_fork(struct tracker *tracker, const struct itrace_event *event)
{
	struct space *space = tracker->resident->process->space;
	uint32_t pid = event->fork.child_pid;
	struct tracked_process *child = table_find(&tracker->processes, &pid, sizeof(pid));
	size_t first;

	add_event(tracker, ITRACE_FIND_FORK, event->fork.child_tid);
	if (child && child->living)
		return;
	tracker->changed = true;
	forget_oldest_child(tracker);
	child = new_process(tracker, pid, event->fork.shares_memory ? space : NULL);
	if (!child || child->space == space)
		return;
	first = tracker->effects.count;
	inherit_mappings(tracker, child->space, space);
	for (size_t i = first; i < tracker->effects.count; i++)
		((struct effect *)tracker->effects.items)[i].actor =
			(struct actor){ pid, event->fork.child_tid, child->space->id };
}

static void follow_exec(struct tracker *tracker, struct resident *resident)
{
	struct space *space = new_space(tracker);

	if (!space)
		return;
	space->informed = resident->process->space->informed;
	remove_residents(tracker, resident->process, resident);
	count(resident, -1);
	move_in(tracker, resident->process, space);
	count(resident, 1);
	tracker->changed = true;
	add_event(tracker, ITRACE_FIND_EXEC, -1);
}

/* The state at the trace's end is that after its last instruction, whatever ran later. */
static void go_unseen(struct tracker *tracker, struct resident *resident, uint32_t kind,
		      uint64_t number)
{
	if (tracker->position == tracker->length) {
		add_event(tracker, kind, number);
		return;
	}
	set_state(tracker, resident, resident->ended, resident->unseen ?: kind, resident->filtered);
	resident->process->space->stale = true;
	add_barrier(tracker, kind, number);
}

static void come_back(struct tracker *tracker, struct resident *resident)
{
	if (!resident->unseen)
		return;
	add_barrier(tracker, resident->unseen, -1);
	set_state(tracker, resident, ITRACE_NOWHERE, 0, resident->filtered);
}

static void follow_window(struct tracker *tracker, struct resident *resident, bool open)
{
	if (!open || !resident->unseen)
		go_unseen(tracker, resident, ITRACE_FIND_WINDOW, -1);
	if (open)
		come_back(tracker, resident);
}

static void follow_lost(struct tracker *tracker, struct resident *resident, uint32_t reason)
{
	/* That is found when the thread next runs. Its CPUs' chunks tell better when it was. */
	if (reason == ITRACE_LOST_OVERWRITTEN) {
		if (resident->has_run)
			add_event(tracker, TOUCH_OVERWRITTEN, reason);
	} else if (reason == ITRACE_LOST_CHILD) {
		resident->process->space->escaped = true;
		tracker->changed = true;
		add_barrier(tracker, ITRACE_FIND_GAP, reason);
	} else {
		go_unseen(tracker, resident, ITRACE_FIND_GAP, reason);
	}
}

static void follow_skipped(struct tracker *tracker, struct resident *resident, uint64_t skipped)
{
	if (tracker->position == tracker->length) {
		add_event(tracker, ITRACE_FIND_SKIPPED, skipped);
		return;
	}
	if (!resident->filtered)
		set_state(tracker, resident, ITRACE_NOWHERE, resident->unseen, true);
	tracker->changed |= !resident->process->space->stale;
	resident->process->space->stale = true;
	add_barrier(tracker, ITRACE_FIND_SKIPPED, skipped);
}

static void follow_stop(struct tracker *tracker, struct resident *resident)
{
	bool others_go_on = resident->process->living > 1 && tracker->position != tracker->length;

	if (others_go_on)
		add_barrier(tracker, ITRACE_FIND_STOP, -1);
	else
		add_event(tracker, ITRACE_FIND_STOP, -1);
	end_thread(tracker, resident, others_go_on ? ITRACE_FIND_STOP : 0);
}

static void add_unsteady(struct tracker *tracker, struct space *space,
			 const struct itrace_write *write)
{
	struct area area = { .public = { .start = write->address, .length = write->length } };

	if (!write->length || space->unsteady.count >= UNSTEADY_MAX)
		area.public = (struct itrace_mapping){ .length = EVERYWHERE };
	if (areas_hold(&space->unsteady, &area.public))
		return;
	tracker->error = areas_place(&space->unsteady, &area);
	space->stale |= !write->length;
	tracker->changed = true;
	space->saved = (struct blob){};
	add_effect(tracker, make_touch(TOUCH_VOLATILE, area.public.start, area.public.length,
				       CONTENT_UNKNOWN, -1));
}

static void follow_memory(struct tracker *tracker, struct space *space,
			  const struct itrace_write *write)
{
	uint32_t kind = write->cause == ITRACE_MEMORY_STACK ? TOUCH_SEEN : ITRACE_FIND_WRITE;
	struct effect *effect;

	if (write->cause == ITRACE_MEMORY_VOLATILE) {
		add_unsteady(tracker, space, write);
		return;
	}
	if (write->cause == ITRACE_MEMORY_PERHAPS || write->cause > ITRACE_MEMORY_VOLATILE)
		kind = ITRACE_FIND_PERHAPS;
	/* So a thread that is outside the windows announces itself. */
	if (!write->length && kind != TOUCH_SEEN && !tracker->resident->has_run)
		go_unseen(tracker, tracker->resident, ITRACE_FIND_WINDOW, -1);
	else if (!write->length && kind != TOUCH_SEEN)
		add_barrier(tracker, ITRACE_FIND_PERHAPS, -1);
	if (write->length > write->known && kind != TOUCH_SEEN)
		add_effect(tracker, make_touch(kind, write->address + write->known,
					       write->length - write->known, CONTENT_UNKNOWN, -1));
	effect = !write->known ? NULL :
		 add_effect(tracker, make_touch(kind, write->address, write->known, CONTENT_BYTES, 0));
	if (effect)
		effect->bytes = write->bytes;
}

static void follow_thread(struct tracker *tracker, struct resident *resident,
			  const struct itrace_event *event)
{
	struct space *space = resident->process->space;

	switch (event->type) {
	case ITRACE_EVENT_INSN:
		tracker->changed |= !resident->has_run;
		resident->has_run = true;
		come_back(tracker, resident);
		break;
	case ITRACE_EVENT_RESUME:
		come_back(tracker, resident);
		break;
	case ITRACE_EVENT_COMM:
		snprintf(resident->name, sizeof(resident->name), "%s", event->comm.name);
		break;
	case ITRACE_EVENT_START:
		add_event(tracker, ITRACE_FIND_START, -1);
		break;
	case ITRACE_EVENT_STOP:
		follow_stop(tracker, resident);
		break;
	case ITRACE_EVENT_EXIT:
		if (tracker->position != tracker->length)
			come_back(tracker, resident);
		add_event(tracker, ITRACE_FIND_EXIT, event->exit.status);
		end_thread(tracker, resident, 0);
		break;
	case ITRACE_EVENT_FORK:
		follow_fork(tracker, event);
		break;
	case ITRACE_EVENT_EXEC:
		follow_exec(tracker, resident);
		break;
	case ITRACE_EVENT_SYSCALL:
		add_event(tracker, ITRACE_FIND_SYSCALL, event->syscall.nr);
		break;
	case ITRACE_EVENT_SYSRET:
		if (!space->informed)
			add_barrier(tracker, ITRACE_FIND_PERHAPS, event->syscall.nr);
		add_event(tracker, ITRACE_FIND_SYSRET, event->syscall.nr);
		break;
	case ITRACE_EVENT_SIGNAL:
		add_event(tracker, ITRACE_FIND_SIGNAL, event->signal.number);
		if (!space->informed && event->signal.handler > 1)
			add_barrier(tracker, ITRACE_FIND_PERHAPS, -1);
		break;
	case ITRACE_EVENT_FAULT:
		add_effect(tracker, make_touch(ITRACE_FIND_FAULT, event->fault.address, 0,
					       CONTENT_UNTOLD, event->fault.ip));
		break;
	case ITRACE_EVENT_LOST:
		follow_lost(tracker, resident, event->lost.reason);
		break;
	case ITRACE_EVENT_WINDOW:
		follow_window(tracker, resident, event->window.open);
		break;
	case ITRACE_EVENT_SKIPPED:
		follow_skipped(tracker, resident, event->skipped.count);
		break;
	case ITRACE_EVENT_MEMORY:
	case ITRACE_EVENT_REGION:
		tracker->changed |= !space->informed;
		space->informed = true;
		if (event->type == ITRACE_EVENT_MEMORY)
			follow_memory(tracker, space, &event->memory);
		break;
	default:
		break;
	}
}

int tracker_follow(struct tracker *tracker, const struct itrace_event *event,
		   const struct itrace_object *object, uint64_t position)
{
	tracker->position = position;
	tracker->effects.count = 0;
	tracker->changed = false;
	tracker->error = 0;
	tracker->resident = event->thread ? resident_of(tracker, event) : NULL;
	if (!event->thread && event->type == ITRACE_EVENT_LOST)
		add_event(tracker, ITRACE_FIND_GAP, event->lost.reason);
	if (!tracker->resident)
		return tracker->error;
	follow_thread(tracker, tracker->resident, event);
	tracker->changed |= event->type == ITRACE_EVENT_COMM;
	follow_mapping_event(tracker, tracker->resident->process->space, event, object);
	return tracker->error;
}

void tracker_sweep(struct tracker *tracker)
{
	struct tracked_process *process;
	struct resident *resident;

	tracker->resident = NULL;
	for (size_t at = 0; (resident = table_next(&tracker->residents, &at));) {
		if (resident->ended == ITRACE_NOWHERE ||
		    (resident->unseen && resident->process->living))
			continue;
		count(resident, -1);
		table_remove(&tracker->residents, resident);
		at--;
	}
	for (size_t at = 0; (process = table_next(&tracker->processes, &at));) {
		if (process->ended != ITRACE_NOWHERE) {
			remove_process(tracker, process);
			at--;
		}
	}
}

void tracker_clear(struct tracker *tracker)
{
	table_clear(&tracker->residents, free);
	table_clear(&tracker->processes, free);
	table_clear(&tracker->spaces, free_space);
	free(tracker->effects.items);
	*tracker = (struct tracker){ .length = tracker->length };
}

const struct tracked_process *tracker_process(const struct tracker *tracker, uint32_t pid,
					      uint64_t position)
{
	const struct tracked_process *process = table_find(&tracker->processes, &pid, sizeof(pid));

	return process && (process->living || process->ended == position) ? process : NULL;
}

uint32_t tracker_unrecorded(const struct tracker *tracker, const struct space *space)
{
	uint32_t kinds = space->escaped ? ITRACE_FIND_GAP : 0;
	const struct resident *resident;

	if (space->filtered && space->living > 1)
		kinds |= ITRACE_FIND_SKIPPED;
	for (size_t at = 0; (resident = table_next(&tracker->residents, &at));) {
		if (resident->process->space == space)
			kinds |= resident->unseen;
	}
	return kinds;
}
