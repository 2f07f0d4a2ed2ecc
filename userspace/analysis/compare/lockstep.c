// SPDX-License-Identifier: GPL-2.0
#include "analysis/compare/lockstep.h"

#define WAITING_MAX	(1 << 19)

struct acquaintance {
	const struct site *partner;	/* the latest that it matched */
	bool realigns;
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
	layout_forget_pages(&pair->layout);
}

static bool insns_match(struct pass *pass, struct pair *pair, const struct step *one,
			const struct step *other)
{
	const struct site *a = one->site, *b = other->site;
	struct acquaintance *known = item_at(&pass->known, a->index, struct acquaintance);

	if (known->partner != b) {
		if (!sites_match(a, b))
			return false;
		*known = (struct acquaintance){ b, pass->sides->rules->data && site_realigns(a) };
	}
	if (one->resumed_at && other->resumed_at)
		layout_resume(&pair->layout, one->resumed_at, other->resumed_at);
	pair->layout.realigning |= known->realigns;
	pair->last_sites[0] = a;
	pair->last_sites[1] = b;
	pair->instructions++;
	return true;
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
	if (a->kind == STEP_EXIT && b->kind == STEP_EXIT)
		return;

	pair->parting[0] = *a;
	pair->parting[1] = *b;
	if (a->kind == STEP_GAP || b->kind == STEP_GAP)
		decide(pass, pair, VERDICT_UNKNOWN);
	else if (a->kind >= STEP_EXIT && b->kind >= STEP_EXIT)
		decide(pass, pair, VERDICT_SAME);
	else
		decide(pass, pair, VERDICT_DIFFERENT);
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

static void end_side(struct pass *pass, int side)
{
	struct step end = { .kind = itrace_complete(pass->readers[side]) ? STEP_END : STEP_GAP };

	pass->ended[side] = true;
	for (size_t i = 0; i < pass->pair_count; i++) {
		if (pass->pairs[i].verdict == VERDICT_OPEN)
			offer(pass, &pass->pairs[i], side, &end, 1);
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
	pair = *item_at(&pass->by_thread[side], event->thread->index, struct pair *);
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
