/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Threads, processes and address spaces, as a trace's events change them. tracker.c follows
 * threads and mapping.c mappings. Both say what an event does to memory, as its effects.
 */
#ifndef LIB_HISTORY_TRACKER_H
#define LIB_HISTORY_TRACKER_H

#include "lib/history/areas.h"
#include "lib/history/store.h"

/* An address space. An exec makes a new one, and a vfork shares one. */
struct space {
	struct bytes key;
	uint32_t id;		/* from 1 */
	uint32_t processes;
	uint64_t born;		/* a position */
	struct vector areas;
	struct vector unsteady;	/* of struct area: what may be written unseen at any time */
	uint64_t page;		/* the machine's size of one, or 0 while it is unknown */
	uint64_t brk;		/* 0 if unknown */
	uint64_t list_end;	/* how far a list has come, or 0 outside one */
	bool listed;
	bool informed;		/* the trace tells what the kernel writes to it */
	bool stale;		/* code has run unrecorded since the last list */
	bool escaped;		/* a thread may be running that is not traced */

	/* Its threads */
	uint32_t living;
	uint32_t unseen;
	uint32_t filtered;

	uint64_t code_changes;	/* counts them, to tell when there has been one */
	struct blob saved;	/* its areas in the index; empty if they have changed since */
};

struct tracked_process {
	struct bytes key;
	uint32_t pid;
	uint32_t living;	/* threads; none also until a child starts */
	struct space *space;
	uint64_t since;		/* when it got that space */
	uint64_t ended;		/* or NOWHERE */
};

struct resident {
	struct bytes key;
	uint32_t tid;
	struct tracked_process *process;
	uint64_t ended;		/* or NOWHERE */
	/* Why its code runs unrecorded: ITRACE_FIND_GAP, _WINDOW or _STOP; else 0 */
	uint32_t unseen;
	bool filtered;		/* some has been skipped */
	bool has_run;
	char name[16];
};

struct effect {
	struct touch touch;
	struct actor actor;
	const uint8_t *bytes;	/* for CONTENT_BYTES */
};

struct tracker {
	uint64_t length;	/* of the trace, or NOWHERE */
	uint32_t last_space;
	struct table residents;	/* by tid */
	struct table processes;	/* by pid */
	struct table spaces;	/* by id */

	/* Of the latest event */
	uint64_t position;
	struct resident *resident;	/* NULL if it has no thread */
	struct vector effects;
	bool changed;		/* it has to be taken in again to get here from a checkpoint */
	int error;
};

/*
 * Takes in any event, of which an INSN stands for any instructions. It keeps the object of a
 * MAP or REGION, which is @object and not the event's own. A SYSCALL needs no SYSRET.
 */
int tracker_follow(struct tracker *tracker, const struct itrace_event *event,
		   const struct itrace_object *object, uint64_t position);
/* Forgets the threads and processes that have ended. */
void tracker_sweep(struct tracker *tracker);
void tracker_clear(struct tracker *tracker);

/* NULL unless it has a thread at @position */
const struct tracked_process *tracker_process(const struct tracker *tracker, uint32_t pid,
					      uint64_t position);
/* The ITRACE_FIND_* that say why code may be running unrecorded in @space */
uint32_t tracker_unrecorded(const struct tracker *tracker, const struct space *space);

static inline struct space *tracker_space(const struct tracker *tracker, uint32_t id)
{
	return table_find(&tracker->spaces, &id, sizeof(id));
}

static inline struct actor actor_of(const struct resident *resident)
{
	return (struct actor){ resident->process->pid, resident->tid, resident->process->space->id };
}

static inline bool space_is_watched(const struct space *space)
{
	return !space->unseen && !space->escaped && (!space->filtered || space->living < 2);
}

static inline bool is_wholly_unsteady(const struct space *space)
{
	return areas_hold(&space->unsteady, &(struct itrace_mapping){ .length = EVERYWHERE });
}

/* Whether something that is not in the trace may write at @address, of @area or of none */
static inline bool is_shared(const struct area *area, uint64_t address)
{
	const struct itrace_object *object = area ? area->public.object : NULL;

	/* The kernel has the upper half on every 64-bit architecture. */
	if (!area)
		return address >> 63;
	return area->public.flags & ITRACE_REGION_SHARED &&
	       !(object && !strcmp(object->path, "[vdso]"));
}

/* For those two files. A failure is left in the tracker's @error. */
struct effect *add_effect(struct tracker *tracker, struct touch touch);
void follow_mapping_event(struct tracker *tracker, struct space *space,
			  const struct itrace_event *event, const struct itrace_object *object);
/* Gives the empty @child what a fork leaves of @parent. Its effects are the caller's to assign. */
void inherit_mappings(struct tracker *tracker, struct space *child, const struct space *parent);

/* Saves the tracker in @store, or replaces it by one from there. Objects go by their index. */
int tracker_save(struct tracker *tracker, struct store *store, struct blob *blob);
int tracker_load(struct tracker *tracker, struct store *store, struct blob blob,
		 const struct vector *objects);
void code_mapping(struct codec *codec, struct itrace_mapping *mapping,
		  const struct vector *objects);

#endif
