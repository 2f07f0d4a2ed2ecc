// SPDX-License-Identifier: GPL-2.0
/* The heap's part in a crash: what damaged the allocator's own data, or used a block wrongly. */
#include "analysis/crash/diagnosis.h"
#include "analysis/origin/search.h"

/* Of the allocator's last call, so many loads are looked at, and so many stores behind them */
#define LOADS_MAX	4096
#define STORES_MAX	48
/* glibc looks at a freed block's first two words, which are still the program's data. */
#define PEEKED		16
/* Thread-local data lie about so near the base of FS. */
#define THREAD_AREA	4096
/* Unless the allocator is the one that crashed, a longer trace is not worth a pass. */
#define CHECKED_MAX	(1 << 28)

static bool may_be_heap(const struct diagnosis *diagnosis, const struct scene *scene, struct slot slot)
{
	const struct itrace_mapping *mapping = atlas_at(&diagnosis->atlas, slot.start);

	return slot.kind == SLOT_MEMORY && !scene_has_on_stack(scene, slot) &&
	       (!mapping || (!mapping->object && !(mapping->flags & ITRACE_REGION_GROWS)));
}

static const struct heap_error *const *check_heap(struct diagnosis *diagnosis, size_t *count)
{
	const struct crash *crash = diagnosis->crash;

	if (!diagnosis->heap)
		diagnosis->heap = heap_check_until(diagnosis->stage->reader, crash->at.pid,
						   crash->at.position);
	*count = 0;
	return heap_obstacle(diagnosis->heap) ? NULL : heap_errors(diagnosis->heap, count);
}

static const struct step *step_of_error(const struct heap_error *error, const struct origin *origin)
{
	for (size_t i = 0; i < origin->steps.count && !error->unordered; i++) {
		const struct step *step = origin_step(origin, i);
		const struct itrace_insn *insn = heap_stack_calls(error->at.stack)->insn;
		uint64_t position = step->at.position;

		/* A loop's accesses are one error, which has the positions of its first and last. */
		if (error->at.thread->tid == step->at.tid && position >= error->at.position &&
		    position <= error->last_position &&
		    (position == error->at.position || position == error->last_position ||
		     scene_in_library(&step->scene) || (insn && insn->ip == step->scene.ip)))
			return step;
	}
	return NULL;
}

static bool is_free(const struct heap_error *error)
{
	return error->kind == HEAP_DOUBLE_FREE || error->kind == HEAP_INVALID_FREE;
}

/* The last store to @load's bytes before the allocator's call, unless the allocator made it */
static bool is_damaged(struct diagnosis *diagnosis, const struct itrace_hit *load, uint64_t call,
		       unsigned int *tries)
{
	struct itrace_range range = { .start = load->address, .length = load->length };
	struct itrace_hit store = find_hit(diagnosis->stage->history, (struct itrace_search){
		.what = ITRACE_FIND_STORE | ITRACE_FIND_WRITE | ITRACE_FIND_MAPPING,
		.backwards = true,
		.from = load->position,
		.pid = load->pid,
		.ranges = &range,
		.range_count = 1,
	});
	struct scene scene;
	bool is_foreign;

	if (!store.what || store.what == ITRACE_FIND_MAPPING ||
	    (store.tid == load->tid && store.position > call))
		return false;
	++*tries;
	scene_take(&scene, diagnosis->stage, instant_of(&store));
	is_foreign = scene.count && !own_frame(&scene)->is_library && !is_in_allocator(&scene);
	scene_clear(&scene);
	return is_foreign;
}

static bool is_variable(struct stage *stage, const struct itrace_hit *load)
{
	char *name = stage_name(stage, instant_of(load), memory_slot(load->address, load->length));
	bool has_name = name;

	free(name);
	return has_name;
}

/* It needs no knowledge of blocks, which after an attach may be older than the trace. */
static bool follow_damage(struct diagnosis *diagnosis, uint64_t call, const struct itrace_regs *regs)
{
	struct stage *stage = diagnosis->stage;
	struct instant at = diagnosis->crash->at;
	struct itrace_hit load = find_latest(stage->history, ITRACE_FIND_LOAD, at.tid, at.position);
	unsigned int tries = 0;

	for (int i = 0; i < LOADS_MAX && tries < STORES_MAX && load.what && load.position > call; i++) {
		struct slot slot = memory_slot(load.address, load.length);

		if (slot.size == sizeof(uint64_t) && may_be_heap(diagnosis, &diagnosis->scene, slot) &&
		    slot.start - regs->values[ITRACE_X86_RDI] >= PEEKED &&
		    slot.start - regs->values[ITRACE_X86_FS_BASE] + THREAD_AREA >= 2 * THREAD_AREA &&
		    is_damaged(diagnosis, &load, call, &tries) && !is_variable(stage, &load)) {
			diagnosis_follow(diagnosis, instant_of(&load), slot,
					 stage_held(stage, instant_of(&load), slot), ROLE_VALUE);
			return true;
		}
		load = find_previous(stage->history, ITRACE_FIND_LOAD, &load);
	}
	return false;
}

static void blame_error(struct diagnosis *diagnosis, const struct heap_error *error)
{
	struct instant at = { error->at.position, error->at.thread->pid, error->at.thread->tid,
			      error->faulted };

	diagnosis->heap_error = error;
	diagnosis->cause.kind = CAUSE_HEAP_ERROR;
	scene_clear(&diagnosis->cause.scene);
	scene_take(&diagnosis->cause.scene, diagnosis->stage, at);
}

void diagnose_heap_abort(struct diagnosis *diagnosis)
{
	const struct scene *scene = &diagnosis->scene;
	struct stage *stage = diagnosis->stage;
	struct instant call = scene_entry(scene, stage, scene_allocator(scene));
	const struct heap_error *const *errors;
	struct itrace_regs regs = {};
	size_t count;

	if (diagnosis->obstacle)
		return;
	if (call.position != ITRACE_NOWHERE && stage_go(stage, call) && itrace_regs_before(stage->reader))
		regs = *itrace_regs_before(stage->reader);
	errors = check_heap(diagnosis, &count);
	for (size_t i = 0; i < count; i++) {
		if (is_free(errors[i]) && errors[i]->at.thread->tid == call.tid &&
		    errors[i]->last_position >= call.position)
			blame_error(diagnosis, errors[i]);
	}
	if (!diagnosis->heap_error && follow_damage(diagnosis, call.position, &regs)) {
		relate_to_heap(diagnosis);
		return;
	}
	while (!diagnosis->heap_error && count--) {
		if (errors[count]->store || is_free(errors[count]))
			blame_error(diagnosis, errors[count]);
	}
	if (regs.known && scene_find(scene, "free") != SIZE_MAX &&
	    (!diagnosis->heap_error || is_free(diagnosis->heap_error)))
		diagnosis_follow(diagnosis, call, register_slot(ITRACE_X86_RDI),
				 (struct held){ true, regs.values[ITRACE_X86_RDI] }, ROLE_VALUE);
}

static bool involves_heap(const struct diagnosis *diagnosis)
{
	const struct origin *origin = &diagnosis->origin;

	if (is_in_allocator(&diagnosis->scene))
		return true;
	if (diagnosis->crash->position > CHECKED_MAX)
		return false;
	for (size_t i = 0; i < origin->steps.count; i++) {
		const struct step *step = origin_step(origin, i);

		if (may_be_heap(diagnosis, &step->scene, step->from) ||
		    may_be_heap(diagnosis, &step->scene, step->to))
			return true;
	}
	return diagnosis->mishap == MISHAP_UNMAPPED;
}

/* Finds the earliest heap error that the bad value has come through. */
void relate_to_heap(struct diagnosis *diagnosis)
{
	const struct origin *origin = &diagnosis->origin;
	const struct heap_error *const *errors;
	size_t count;

	if (!involves_heap(diagnosis))
		return;
	errors = check_heap(diagnosis, &count);
	for (size_t i = 0; i < count && !diagnosis->heap_error; i++) {
		const struct step *step = step_of_error(errors[i], origin);

		if (step && errors[i]->store && step_writes_memory(step)) {
			diagnosis->heap_error = errors[i];
			diagnosis->cause.kind = CAUSE_STEP;
			diagnosis->cause.step = step;
		} else if (step || errors[i]->faulted) {
			blame_error(diagnosis, errors[i]);
		}
	}
}
