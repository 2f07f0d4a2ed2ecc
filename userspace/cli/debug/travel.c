// SPDX-License-Identifier: GPL-2.0
#include "cli/debug/travel.h"

bool travel_holds(const struct travel *travel, uint32_t tid)
{
	return travel->held.tid && travel->unfinished && tid == travel->unfinished;
}

static const struct spot *spot_of(const struct travel *travel, uint32_t tid)
{
	return travel_holds(travel, tid) ? &travel->held : &travel->stop.spot;
}

int travel_registers(struct travel *travel, uint32_t tid, struct snapshot *snapshot)
{
	return snapshot_take(travel->snapshots, spot_of(travel, tid), tid, snapshot);
}

static bool pays_debt(const struct travel *travel, const struct motion *motion)
{
	return travel->debt.from.tid && motion->backwards && !motion->alone;
}

static struct stop_search search_for(const struct travel *travel, const struct motion *motion)
{
	return (struct stop_search){
		.motion = *motion,
		.from = pays_debt(travel, motion) ? travel->debt.from : travel->stop.spot,
		.bound = ITRACE_NOWHERE,
		.stepped = ITRACE_NOWHERE,
	};
}

/* For a point that has been set since the debt arose, what was passed over is the future. */
static int find_due_stop(struct travel *travel, struct stop_search search, struct stop *stop)
{
	int result;

	while ((result = find_stop(&travel->lookout, &search, stop)) > 0 &&
	       pays_debt(travel, &search.motion) && stop->spot.position >= travel->stop.spot.position &&
	       (stop->cause == STOP_BREAKPOINT || stop->cause == STOP_WATCHPOINT) &&
	       !points_have(&travel->debt.points, stop->point))
		search.from = stop->spot;
	return result;
}

/* Returns 0 if it is unknown. */
static int find_ip(struct travel *travel, const struct spot *spot, uint32_t tid, uint64_t *ip)
{
	struct snapshot snapshot;

	return snapshot_take(travel->snapshots, spot, tid, &snapshot) ?:
	       snapshot_value(&snapshot, ITRACE_X86_RIP, ip);
}

static int arrive(struct stop *stop, enum stop_cause cause, uint64_t position, uint32_t tid,
		  enum footing footing)
{
	*stop = (struct stop){ .cause = cause, .spot = { position, tid, footing, {} } };
	return 1;
}

static int stay(const struct travel *travel, struct stop *stop, enum stop_cause cause, uint32_t tid)
{
	*stop = (struct stop){ .cause = cause, .spot = travel->stop.spot };
	stop->spot.tid = tid;
	return 1;
}

/* Of the process, or of the thread that runs alone */
static int go_to_edge(struct travel *travel, const struct motion *motion, struct stop *stop)
{
	struct debuggee *debuggee = travel->lookout.debuggee;
	enum stop_cause cause = motion->backwards ? STOP_BEGINNING : STOP_END;
	uint64_t here = travel->stop.spot.position;
	int result = motion->backwards ? debuggee_first(debuggee) : 0;
	struct itrace_hit edge = motion->backwards ? debuggee->first : debuggee->last;

	if (!result && motion->alone) {
		result = debuggee_find(debuggee, ITRACE_FIND_INSN, motion->alone,
				      motion->backwards ? 0 : debuggee->length, !motion->backwards, &edge);
		if (!result)
			return stay(travel, stop, cause, motion->alone);
	}
	if (result < 0)
		return result;
	return arrive(stop, cause, motion->backwards ? MIN(here, edge.position) :
						       MAX(here, edge.position + 1),
		      edge.tid, BEFORE_INSN);
}

/* Breakpoints in a library have no addresses until gdb knows of it. */
static void stop_for_library(struct travel *travel, const struct spot *from, struct stop *stop)
{
	uint64_t to = stop->spot.position, position;

	if (stop->cause == STOP_PROGRAM && to < from->position)
		return;
	to += compare_numbers(from->position, to);
	position = libraries_first_untold(travel->lookout.libraries, from->position, to);
	if (position == ITRACE_NOWHERE)
		return;
	if (position == from->position)
		*stop = (struct stop){ .cause = STOP_LIBRARY, .spot = *from };
	else
		arrive(stop, STOP_LIBRARY, position, from->tid,
		       position > from->position ? AFTER_INSN : BEFORE_INSN);
}

static int run(struct travel *travel, const struct motion *motion, struct stop *stop)
{
	struct stop_search search = search_for(travel, motion);
	int result = find_due_stop(travel, search, stop) ?: go_to_edge(travel, motion, stop);

	if (result > 0 && !motion->alone)
		stop_for_library(travel, &search.from, stop);
	return result;
}

/*
 * To get past a breakpoint, gdb takes it out and steps that thread alone. It would not hear of
 * others that stop meanwhile, at the breakpoint too, and one that it is stepping would overshoot.
 */
static int disturbs_others(struct travel *travel, struct stop_search search, uint64_t ip)
{
	struct points *points = &travel->lookout.points;
	struct point lifted = { ip, 1, BREAKPOINT };
	bool is_lifted = !breakpoint_at(points, ip);
	struct stop stop;
	int result;

	if (travel->unfinished && travel->unfinished != search.motion.stepping)
		return 1;
	search.except = search.motion.stepping;
	result = (is_lifted ? points_add(points, lifted) : 0) ?:
		 find_stop(&travel->lookout, &search, &stop);
	if (is_lifted)
		points_remove(points, lifted);
	return result;
}

/* The thread's last instruction ends its step, but for a fault or a signal after it. */
static int step_last(struct travel *travel, struct stop_search *search, struct stop *stop)
{
	uint32_t tid = search->motion.stepping;
	struct itrace_hit end;
	int result = debuggee_find(travel->lookout.debuggee, ITRACE_FIND_EXIT | ITRACE_FIND_STOP, tid,
				  search->from.position, false, &end);

	if (result < 0)
		return result;
	search->bound = result ? end.position : ITRACE_NOWHERE;
	if (search->stepped == ITRACE_NOWHERE)
		search->motion.alone = tid;
	result = find_stop(&travel->lookout, search, stop);
	if (result)
		return result;
	return search->stepped == ITRACE_NOWHERE ? stay(travel, stop, STOP_END, tid) :
	       arrive(stop, STOP_STEPPED, search->stepped + 1, tid, AFTER_INSN);
}

static int step_forwards(struct travel *travel, const struct motion *motion, struct stop *stop)
{
	struct stop_search search = search_for(travel, motion);
	const struct debuggee *debuggee = travel->lookout.debuggee;
	uint32_t tid = motion->stepping;
	struct itrace_hit next;
	uint64_t ip = 0;
	int has_ip = find_ip(travel, &search.from, tid, &ip);
	int result = MIN(has_ip, 0) ?:
		     debuggee_find(debuggee, ITRACE_FIND_INSN, tid, search.from.position, false, &next);

	/* If it goes on elsewhere, as in a signal's handler, getting there is the step. */
	if (result > 0 && has_ip && next.address == ip) {
		search.stepped = next.position;
		result = debuggee_find(debuggee, ITRACE_FIND_INSN, tid, next.position + 1, false, &next);
	}
	if (result <= 0)
		return result ?: step_last(travel, &search, stop);
	search.bound = next.position;
	if (motion->alone && search.stepped != ITRACE_NOWHERE && next.position > search.stepped + 1) {
		result = disturbs_others(travel, search, ip);
		search.bound = result ? search.stepped + 1 : search.bound;
	}
	result = MIN(result, 0) ?: find_stop(&travel->lookout, &search, stop);
	return result ?: arrive(stop, STOP_STEPPED, search.bound, tid,
				search.bound == next.position ? BEFORE_INSN : AFTER_INSN);
}

/*
 * Backwards no position has the thread's instruction undone and not the others' after it. So a
 * step past a breakpoint passes over their stops, and the next move goes back for them.
 */
static int passes_stops(struct travel *travel, const struct stop_search *search,
			const struct itrace_hit *previous)
{
	const struct stop *last = &travel->stop;

	if (!search->motion.alone || last->cause != STOP_BREAKPOINT || last->spot.tid != previous->tid ||
	    breakpoint_at(&travel->lookout.points, last->point.address))
		return 0;
	if (travel->debt.from.tid)
		return 1;
	return previous->position + 1 == search->from.position ? 0 :
	       disturbs_others(travel, *search, last->point.address);
}

static int owe(struct travel *travel)
{
	const struct vector *set = &travel->lookout.points.list;
	struct debt *debt = &travel->debt;
	int err;

	if (debt->from.tid)
		return 0;
	points_clear(&debt->points);
	err = vector_append(&debt->points.list, set->items, set->count, sizeof(struct point)) ?:
	      points_add(&debt->points, travel->stop.point);
	if (!err)
		debt->from = travel->stop.spot;
	return err;
}

/* gdb sees a breakpoint by the thread's address, so that one cannot wait for its turn. */
static int arrive_early(struct lookout *lookout, const struct itrace_hit *insn, struct stop *stop)
{
	const struct point *point = breakpoint_at(&lookout->points, insn->address);

	arrive(stop, point ? STOP_BREAKPOINT : STOP_STEPPED, insn->position, insn->tid, BEFORE_INSN);
	if (point) {
		stop->point = *point;
		*append(&lookout->told_early, uint64_t) = insn->position;
	}
	return 1;
}

static int step_backwards(struct travel *travel, const struct motion *motion, struct stop *stop,
			  bool *owes)
{
	struct stop_search search = search_for(travel, motion);
	uint32_t tid = motion->stepping;
	struct itrace_hit previous;
	int result = debuggee_find(travel->lookout.debuggee, ITRACE_FIND_INSN, tid,
				  spot_of(travel, tid)->position, true, &previous);

	if (result <= 0) {
		*owes = travel->debt.from.tid;
		return result ?: stay(travel, stop, STOP_BEGINNING, tid);
	}
	search.bound = previous.position;
	result = passes_stops(travel, &search, &previous);
	*owes = result > 0;
	if (*owes)
		return owe(travel) ?: arrive_early(&travel->lookout, &previous, stop);
	return result ?: find_due_stop(travel, search, stop) ?:
	       arrive(stop, STOP_STEPPED, previous.position, tid, BEFORE_INSN);
}

/* gdb cannot stop in a thread without an address, such as one that is in a gap. */
static int choose_thread(struct travel *travel, const struct motion *motion, struct spot *spot)
{
	const struct debuggee *debuggee = travel->lookout.debuggee;
	struct itrace_hit next;
	uint64_t ip;
	int result;

	spot->tid = spot->tid ?: motion->alone ?: travel->stop.spot.tid;
	result = motion->alone ? 1 : find_ip(travel, spot, spot->tid, &ip);
	if (result)
		return result;
	result = debuggee_find(debuggee, ITRACE_FIND_INSN, 0, spot->position, false, &next);
	spot->tid = result > 0 ? next.tid : debuggee->last.tid;
	return MIN(result, 0) ?: 1;
}

static void settle(struct travel *travel, const struct stop *stop)
{
	if (stop->cause == STOP_GAP)
		travel->lookout.told_gap = stop->spot.position;
	else if (stop->spot.position != travel->lookout.told_gap)
		travel->lookout.told_gap = ITRACE_NOWHERE;
	travel->stop = *stop;
}

int travel_move(struct travel *travel, const struct motion *motion)
{
	const struct stop *last = &travel->stop;
	struct stop stop = {};
	bool owes = false;
	int result = 0;

	if (last->cause == STOP_GAP && last->spot.footing == AT_EVENT &&
	    (!motion->alone || motion->alone == last->spot.tid))
		result = find_change_in_gap(&travel->lookout, &last->spot, motion->backwards, &stop);
	if (!result && !motion->stepping)
		result = run(travel, motion, &stop);
	else if (!result && motion->backwards)
		result = step_backwards(travel, motion, &stop, &owes);
	else if (!result)
		result = step_forwards(travel, motion, &stop);
	if (result > 0 && (stop.cause == STOP_LIBRARY || (stop.hit.what && !stop.hit.by_insn)))
		result = choose_thread(travel, motion, &stop.spot);
	if (result < 0)
		return result;
	if (!motion->alone || motion->alone == travel->unfinished) {
		travel->held = motion->backwards ? *spot_of(travel, motion->stepping) : (struct spot){};
		travel->unfinished = stop.spot.tid != motion->stepping ? motion->stepping : 0;
	}
	if (!owes) {
		travel->debt.from.tid = 0;
		forget_told_from(&travel->lookout, motion->backwards ? stop.spot.position : 0);
	}
	settle(travel, &stop);
	return 0;
}

void travel_jump(struct travel *travel, const struct spot *spot)
{
	bool is_signal = spot->footing == AT_EVENT;

	travel->unfinished = 0;
	travel->debt.from.tid = 0;
	forget_told_from(&travel->lookout, 0);
	travel->lookout.told_gap = ITRACE_NOWHERE;
	travel->stop = (struct stop){ is_signal ? STOP_SIGNAL : STOP_STEPPED, *spot, spot->event, {} };
}

void travel_forget_client(struct travel *travel)
{
	points_clear(&travel->lookout.points);
	points_clear(&travel->debt.points);
	free(travel->lookout.told_early.items);
	travel->lookout.told_early = (struct vector){};
	travel->unfinished = 0;
	travel->debt.from.tid = 0;
}
