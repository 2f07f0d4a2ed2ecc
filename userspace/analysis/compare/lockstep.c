// SPDX-License-Identifier: GPL-2.0
#include "analysis/compare/lockstep.h"

#define WAITING_MAX	(1 << 19)

struct acquaintance {
	const struct site *partner;	/* the latest that it matched */
	struct stack_effect effect;
	bool is_unlinked;
};

struct pass {
	struct stepper *sides;
	struct itrace_reader *readers[2];
	struct pair *pairs;
	size_t pair_count;
	size_t open_count;
	struct itrace_array by_thread[2];	/* of struct pair * */
	struct itrace_array known;		/* by the first side's site */
	size_t waiting[2];
	bool ended[2];
};

static size_t queued(const struct pair *pair)
{
	return pair->queue.count - pair->queue_head;
}

static void decide(struct pass *pass, struct pair *pair, enum verdict verdict)
{
	pass->waiting[pair->ahead] -= queued(pair);
	pass->open_count--;
	pair->verdict = verdict;
	free(pair->queue.items);
	pair->queue = (struct vector){};
	pair->queue_head = 0;
	layout_finish(&pair->layout);
}

static struct acquaintance meet(struct pass *pass, const struct site *a, const struct site *b)
{
	if (!pass->sides->rules->data)
		return (struct acquaintance){ .partner = b };
	return (struct acquaintance){
		b, stack_effect_of(a),
		site_is_unlinked(pass->readers[0], a) || site_is_unlinked(pass->readers[1], b)
	};
}

static bool insns_match(struct pass *pass, struct pair *pair, const struct step *one,
			const struct step *other)
{
	const struct site *a = one->site, *b = other->site;
	struct acquaintance *known = item_at(&pass->known, a->index, struct acquaintance);

	if (known->partner != b) {
		if (!sites_match(pass->readers, a, b))
			return false;
		*known = meet(pass, a, b);
	}
	if (one->resumed_at && other->resumed_at)
		layout_resume(&pair->layout, one->resumed_at, other->resumed_at);
	layout_step(&pair->layout, a, known->effect, other->ip - one->ip);
	if (known->is_unlinked)
		layout_add_image(&pair->layout);
	pair->unlisted = (one->news | other->news) & STEP_UNLISTED;
	if (pair->unlisted)
		layout_doubt(&pair->layout, DOUBT_ACCESSES, 0, 0);
	pair->last_sites[0] = a;
	pair->last_sites[1] = b;
	pair->instructions++;
	return true;
}

/* Whether the thread may have gone on unseen. A selection ends the trace before its exit. */
static bool is_cut_off(const struct pair *pair, int side, const struct step *step)
{
	return step->kind == STEP_STOP ||
	       (step->kind == STEP_END && pair->couple.threads[side] != NO_THREAD);
}

/* Of a pair whose steps @a and @b do not match */
static enum verdict judge(struct pair *pair, const struct step *a, const struct step *b)
{
	if (a->kind == STEP_GAP || b->kind == STEP_GAP)
		return VERDICT_UNKNOWN;
	if (a->kind >= STEP_EXIT && b->kind >= STEP_EXIT)
		return VERDICT_SAME;
	if (pair->couple.is_unsure)
		return VERDICT_UNKNOWN;
	if (pair->unlisted && (a->kind == STEP_ACCESS || b->kind == STEP_ACCESS))
		return VERDICT_UNKNOWN;
	if (!is_cut_off(pair, 0, a) && !is_cut_off(pair, 1, b))
		return VERDICT_DIFFERENT;
	layout_doubt(&pair->layout, DOUBT_STOP, 0, 0);
	return VERDICT_UNKNOWN;
}

static void compare(struct pass *pass, struct pair *pair, const struct step *a,
		    const struct step *b)
{
	if ((a->news | b->news) & STEP_NEW_PAGES)
		layout_forget_pages(&pair->layout);
	if ((a->news | b->news) & STEP_NEW_STACK)
		layout_forget_stack(&pair->layout);
	if (a->kind == STEP_INSN && b->kind == STEP_INSN && insns_match(pass, pair, a, b))
		return;
	if (a->kind == STEP_ACCESS && b->kind == STEP_ACCESS &&
	    touches_match(&pair->layout, pass->readers, &a->touch, &b->touch))
		return;
	/* Tracing may begin again, so only the trace's end is the last step. */
	if (a->kind == b->kind && (a->kind == STEP_EXIT || a->kind == STEP_STOP))
		return;

	pair->parting[0] = *a;
	pair->parting[1] = *b;
	decide(pass, pair, judge(pair, a, b));
}

static void enqueue(struct pass *pass, struct pair *pair, int side, const struct step *steps,
		    size_t count)
{
	size_t left = queued(pair);

	if (pair->queue_head && pair->queue_head >= left) {
		memmove(pair->queue.items, (struct step *)pair->queue.items + pair->queue_head,
			left * sizeof(*steps));
		pair->queue.count = left;
		pair->queue_head = 0;
	}
	if (vector_append(&pair->queue, steps, count, sizeof(*steps)))
		need(NULL);
	pair->ahead = side;
	pass->waiting[side] += count;
}

static void offer(struct pass *pass, struct pair *pair, int side, const struct step *steps,
		  size_t count)
{
	for (; count && pair->ahead != side && queued(pair); count--, steps++) {
		const struct step *other = (struct step *)pair->queue.items + pair->queue_head++;

		pass->waiting[!side]--;
		compare(pass, pair, side ? other : steps, side ? steps : other);
	}
	if (count && pair->verdict == VERDICT_OPEN)
		enqueue(pass, pair, side, steps, count);
}

/* The side with less waiting is read, so a lone queue stays short, and one pair always ends. */
static void put_off_longest(struct pass *pass)
{
	struct pair *longest = pass->pairs;

	for (size_t i = 0; i < pass->pair_count; i++) {
		if (queued(&pass->pairs[i]) > queued(longest))
			longest = &pass->pairs[i];
	}
	if (queued(longest) > 1 && pass->open_count > 1)
		decide(pass, longest, VERDICT_PUT_OFF);
}

static enum step_kind ending_of(const struct stepper *stepper)
{
	if (!stepper->window)
		return itrace_complete(stepper->reader) ? STEP_END : STEP_GAP;
	return stepper->window->has_gaps ? STEP_GAP : stepper->window->is_cut ? STEP_STOP : STEP_EXIT;
}

static void end_side(struct pass *pass, int side)
{
	struct step ends[] = { { .kind = ending_of(&pass->sides[side]) }, { .kind = STEP_END } };
	/* A pair goes on after an exit or a stop that both sides have. */
	size_t count = ends[0].kind < STEP_END ? 2 : 1;

	pass->ended[side] = true;
	for (size_t i = 0; i < pass->pair_count; i++) {
		if (pass->pairs[i].verdict == VERDICT_OPEN)
			offer(pass, &pass->pairs[i], side, ends, count);
	}
}

static int advance(struct pass *pass, int side)
{
	struct stepper *stepper = &pass->sides[side];
	const struct itrace_event *event;
	int result = itrace_next(stepper->reader, &event);
	struct pair *pair;

	if (!result)
		end_side(pass, side);
	if (result <= 0 || !event->thread)
		return MIN(result, 0);
	pair = stepper->window ? pass->pairs :
				 *item_at(&pass->by_thread[side], event->thread->index, struct pair *);
	stepper_add(stepper, event, pair && pair->verdict == VERDICT_OPEN);
	if (!stepper->count)
		return 0;
	offer(pass, pair, side, stepper->steps, stepper->count);
	if (pass->waiting[0] + pass->waiting[1] > WAITING_MAX + pass->pair_count)
		put_off_longest(pass);
	return 0;
}

static void open_pair(struct pass *pass, struct pair *pair)
{
	static const struct step absent = { .kind = STEP_END };

	*pair = (struct pair){ .couple = pair->couple };
	pass->open_count++;
	for (int side = 0; side < 2; side++) {
		size_t thread = pair->couple.threads[side];

		if (thread == NO_THREAD)
			offer(pass, pair, side, &absent, 1);
		else
			*item_at(&pass->by_thread[side], thread, struct pair *) = pair;
	}
}

int lockstep_pass(struct stepper sides[2], struct pair *pairs, size_t count)
{
	struct pass pass = {
		.sides = sides,
		.readers = { sides[0].reader, sides[1].reader },
		.pairs = pairs,
		.pair_count = count,
	};
	int err = 0;

	for (size_t i = 0; i < count; i++) {
		if (pairs[i].verdict == VERDICT_OPEN)
			open_pair(&pass, &pairs[i]);
	}
	while (pass.open_count && !err)
		err = advance(&pass, pass.ended[0] ||
				     (!pass.ended[1] && pass.waiting[0] > pass.waiting[1]));
	free(pass.by_thread[0].items);
	free(pass.by_thread[1].items);
	free(pass.known.items);
	return err;
}
