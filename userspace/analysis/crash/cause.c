// SPDX-License-Identifier: GPL-2.0
/* Picks the step of a history that is most likely the mistake. The history itself is no guess. */
#include "analysis/crash/diagnosis.h"

#define PERIOD_MAX	32
#define ROUNDS_MIN	8
/* The innermost frames may be any that the recursion has called. */
#define LEAD_MAX	32

static bool is_same_call(const struct scene_frame *a, const struct scene_frame *b)
{
	return a->function == b->function && a->line == b->line;
}

static void find_recursion(struct cause *cause, const struct scene *scene)
{
	for (size_t frame = 0; frame < MIN(LEAD_MAX, scene->count); frame++) {
		for (size_t period = 1; period <= PERIOD_MAX; period++) {
			size_t end = frame + period;

			while (end < scene->count &&
			       is_same_call(&scene->frames[end], &scene->frames[end - period]))
				end++;
			if (end - frame < ROUNDS_MIN * period || end - frame <= cause->rounds * cause->period)
				continue;
			*cause = (struct cause){
				.kind = CAUSE_RECURSION,
				.frame = frame,
				.period = period,
				.rounds = (end - frame) / period,
			};
		}
	}
}

/* Recursion that takes many ways, as over a tree, has no period. */
static void find_commonest(struct cause *cause, const struct scene *scene)
{
	for (size_t frame = scene->own; frame < MIN(LEAD_MAX, scene->count); frame++) {
		size_t rounds = 0;

		for (size_t i = frame; i < scene->count; i++)
			rounds += is_same_call(&scene->frames[i], &scene->frames[frame]);
		if (rounds >= ROUNDS_MIN && rounds > cause->rounds)
			*cause = (struct cause){ .kind = CAUSE_RECURSION, .frame = frame, .rounds = rounds };
	}
}

static const struct step *first_write(const struct origin *origin, bool outside_allocator)
{
	for (size_t i = 0; i < origin->steps.count; i++) {
		const struct step *step = origin_step(origin, i);

		if (step_writes_memory(step) &&
		    (!outside_allocator || (!is_in_allocator(&step->scene) && !step->is_save)))
			return step;
	}
	return NULL;
}

/* A store to what the allocator then took for its own data */
static const struct step *find_heap_damage(const struct origin *origin)
{
	const struct step *store = first_write(origin, true);

	return store && store != origin_step(origin, 0) && is_in_allocator(&store[-1].scene) ? store :
											       NULL;
}

enum suspicion { SUSPICION_NONE, SUSPICION_LOW, SUSPICION_SOME, SUSPICION_HIGH };

/* How much a write looks like one over a pointer. A buffer on a stack may well hold stale ones. */
static enum suspicion suspicion_of(const struct diagnosis *diagnosis, const struct step *step)
{
	uint64_t offset = step->to.start % sizeof(uint64_t);
	struct slot word = memory_slot(step->to.start - offset, sizeof(uint64_t));
	struct held before;

	if (offset + step->to.size > word.size)
		return SUSPICION_LOW;
	before = stage_held(diagnosis->stage, step->at, word);
	if (before.known && !atlas_is_pointer(&diagnosis->atlas, before.number))
		return SUSPICION_LOW;
	return before.known && !scene_has_on_stack(&step->scene, word) ? SUSPICION_HIGH : SUSPICION_SOME;
}

/*
 * Bytes that were never stored as a pointer have been written over one. Of several such writes
 * it is the latest that replaced a valid pointer: the older ones only brought the bytes along.
 */
static const struct step *find_overwrite(const struct diagnosis *diagnosis)
{
	const struct origin *origin = &diagnosis->origin;
	const struct step *found = NULL;
	enum suspicion highest = SUSPICION_NONE;

	for (size_t i = 0; i < origin->steps.count; i++) {
		const struct step *step = origin_step(origin, i);
		bool on_stack = scene_has_on_stack(&step->scene, step->to);
		enum suspicion suspicion;

		if (!step_writes_memory(step) || step->is_save || step->kind == STEP_MAPPING ||
		    step->kind == STEP_KERNEL || is_in_allocator(&step->scene))
			continue;
		if (!step->is_piecemeal && (on_stack || !scene_in_library(&step->scene))) {
			/* The program has stored this very value as a word, so a copy is not to blame. */
			if (!on_stack && (highest < SUSPICION_HIGH || !origin->held.number)) {
				found = NULL;
				highest = SUSPICION_NONE;
			}
			continue;
		}
		suspicion = suspicion_of(diagnosis, step);
		if (suspicion > highest) {
			found = step;
			highest = suspicion;
		}
	}
	return found;
}

/*
 * A store of a whole word that took the place of a valid pointer, as through a bad index. Later
 * ones only copied it. But a null that came from other memory was most likely a pointer already.
 */
static const struct step *find_replacement(const struct diagnosis *diagnosis)
{
	const struct origin *origin = &diagnosis->origin;

	for (size_t i = origin->steps.count; i--;) {
		const struct step *step = origin_step(origin, i);

		if (step->is_save || scene_in_library(&step->scene))
			continue;
		if (step_writes_memory(step) && suspicion_of(diagnosis, step) == SUSPICION_HIGH)
			return step;
		if (diagnosis->mishap == MISHAP_NULL_POINTER && step->from.kind == SLOT_MEMORY &&
		    !scene_has_on_stack(&step->scene, step->from))
			break;
	}
	return NULL;
}

static bool is_same_library_call(const struct step *a, const struct step *b)
{
	return scene_in_library(&a->scene) && scene_in_library(&b->scene) && a->at.tid == b->at.tid &&
	       own_frame(&a->scene)->site == own_frame(&b->scene)->site;
}

/* If the history ends within libraries: the newest step there, which brought the value out */
static const struct step *find_source(const struct origin *origin)
{
	const struct step *step = origin_step(origin, origin->steps.count - 1), *source = step;

	while (step > origin_step(origin, 0) && (step->is_save || scene_in_library(&step->scene))) {
		if (!step->is_save && (!is_same_library_call(source, step) || step_writes_memory(step)))
			source = step;
		step--;
	}
	return source;
}

/* What made the value; but a register may be set long before the store that it is for. */
static const struct step *find_maker(const struct origin *origin)
{
	const struct step *source = find_source(origin);
	bool is_whole = origin->end == END_MADE || scene_in_library(&source->scene);
	const struct scene_frame *frame = own_frame(&source->scene);

	for (size_t i = source - origin_step(origin, 0) + 1; frame && i--;) {
		const struct step *step = origin_step(origin, i);

		if (step->is_save)
			continue;
		if (is_whole && (!step->scene.count || own_frame(&step->scene)->function != frame->function))
			break;
		if (step_writes_memory(step) &&
		    (step->is_piecemeal || !scene_has_on_stack(&step->scene, step->to)))
			return step;
		if (scene_in_library(&step->scene))
			break;
	}
	return is_whole ? source : NULL;
}

/* An offset was out of range when it was added, whatever its history. */
static const struct step *find_last_arithmetic(const struct origin *origin)
{
	for (size_t i = 0; i < origin->steps.count; i++) {
		if (origin_step(origin, i)->kind == STEP_ARITHMETIC)
			return origin_step(origin, i);
	}
	return NULL;
}

static const struct step *find_step(const struct diagnosis *diagnosis)
{
	const struct origin *origin = &diagnosis->origin;
	const struct step *step = NULL;

	switch (diagnosis->mishap) {
	case MISHAP_SMASHED_RETURN:
	case MISHAP_SMASHED_CANARY:
		return first_write(origin, false);
	case MISHAP_HEAP:
		return origin->slot.kind == SLOT_MEMORY ? first_write(origin, false) : find_maker(origin);
	case MISHAP_OVERRUN:
		return find_last_arithmetic(origin);
	case MISHAP_PAST_FILE:
		return find_maker(origin);
	default:
		break;
	}
	if (is_in_allocator(&diagnosis->scene))
		step = find_heap_damage(origin);
	if (!step && origin->last_role == ROLE_BAD_POINTER)
		step = find_overwrite(diagnosis);
	if (!step && origin->last_role == ROLE_BAD_POINTER &&
	    (diagnosis->mishap == MISHAP_NULL_POINTER || diagnosis->mishap == MISHAP_WILD_POINTER))
		step = find_replacement(diagnosis);
	return step ?: find_maker(origin);
}

void find_cause(struct diagnosis *diagnosis)
{
	struct cause *cause = &diagnosis->cause;

	if (!cause->kind && diagnosis->mishap == MISHAP_STACK_OVERFLOW)
		find_recursion(cause, &diagnosis->scene);
	if (!cause->kind && diagnosis->mishap == MISHAP_STACK_OVERFLOW)
		find_commonest(cause, &diagnosis->scene);
	if (cause->kind || !diagnosis->origin.steps.count)
		return;
	cause->step = find_step(diagnosis);
	/* Nothing of the program's led there. */
	if (cause->step && (!cause->step->scene.count || own_frame(&cause->step->scene)->is_library) &&
	    diagnosis->scene.count && !own_frame(&diagnosis->scene)->is_library)
		cause->step = NULL;
	cause->kind = cause->step ? CAUSE_STEP : CAUSE_NONE;
}
