// SPDX-License-Identifier: GPL-2.0
#include "analysis/values/activation.h"
#include "analysis/values/frame_rules.h"
#include "lib/stack/stack.h"
#include "support/list.h"

/* How many hits of a search are looked at, each at the cost of a seek */
#define TRIES_MAX	64
#define RETURN_SIZE	8

static const struct itrace_reg stack_pointer = { .number = ITRACE_X86_RSP, .size = 8 };

static void read_memory(void *context, uint64_t address, size_t size, uint8_t *bytes, bool *known)
{
	const struct snapshot *snapshot = context;
	const struct activations *frames = snapshot->owner;

	if (size && itrace_memory_at(frames->history, frames->pid, snapshot->position, address, size,
				     bytes, known) < 0)
		memset(known, false, size);
}

struct memory_source snapshot_memory(const struct snapshot *snapshot)
{
	return (struct memory_source){ read_memory, (void *)snapshot };
}

/* @regs may be NULL. */
static void take_snapshot(struct snapshot *snapshot, uint64_t position, const struct itrace_regs *regs)
{
	snapshot->position = position;
	snapshot->regs = regs ? *regs : (struct itrace_regs){};
	if (snapshot->regs.vectors)
		snapshot->regs.vectors = memcpy(snapshot->vectors, snapshot->regs.vectors,
						sizeof(snapshot->vectors));
}

static struct snapshot *new_snapshot(const struct activations *frames)
{
	struct snapshot *snapshot = new_items(struct snapshot, 1);

	snapshot->owner = frames;
	snapshot->position = ITRACE_NOWHERE;
	return snapshot;
}

static void add_activation(struct activations *frames, const struct itrace_frame *frame,
			   const struct itrace_insn *site, uint64_t site_ip)
{
	const struct frame_state *state = &((const struct frame *)frame)->state;
	struct activation *added = append(&frames->all, struct activation);
	enum itrace_frame_kind callee = frames->all.count > 1 ? added[-1].kind : ITRACE_FRAME_INLINED;

	added->kind = frame->kind;
	added->is_resumed = frame->resumed;
	added->is_cold = frame->kind == ITRACE_FRAME_TAIL && frame->function->cold;
	if (!site)
		return;
	added->site = *itrace_locate(frames->inspector->reader, site);
	added->site_ip = site_ip;
	added->site_length = site->length;
	added->bias = site_ip - added->site.address;
	if ((callee == ITRACE_FRAME_CALL || callee == ITRACE_FRAME_FOUND) && state->awaited > site_ip &&
	    state->awaited - site_ip <= sizeof(site->bytes)) {
		added->return_ip = state->awaited;
		added->slot = state->slot;
	}
}

void activations_init(struct activations *frames, struct inspector *inspector,
		      struct itrace_history *history, const struct itrace_event *event)
{
	const struct itrace_insn *site = event->type == ITRACE_EVENT_FAULT ? event->fault.code :
									     event->insn.code;
	struct itrace_reader *reader = inspector->reader;
	uint64_t site_ip = site ? site->ip : 0;

	*frames = (struct activations){
		.inspector = inspector, .history = history, .pid = event->pid, .tid = event->tid,
		.now.owner = frames,
	};
	take_snapshot(&frames->now, itrace_position(reader), itrace_regs_before(reader));
	if (event->type == ITRACE_EVENT_FAULT)
		site_ip = event->fault.ip;
	for (const struct itrace_frame *frame = itrace_stack(reader); frame; frame = frame->caller) {
		if (frame->inlined)
			continue;
		add_activation(frames, frame, site, site_ip);
		site = frame->site;
		site_ip = frame->site_ip;
	}
}

void activations_destroy(struct activations *frames)
{
	struct activation *activation;

	for_each_item(activation, &frames->all) {
		free(activation->state);
		free(activation->entry);
	}
	free(frames->all.items);
	if (frames->replayer)
		itrace_close(frames->replayer);
}

/* Takes the registers at the hit of a search. False if there are none. */
static bool visit(struct activations *frames, const struct itrace_hit *hit, struct snapshot *snapshot)
{
	enum itrace_event_type type = hit->by_insn ? ITRACE_EVENT_INSN : ITRACE_EVENT_SIGNAL;
	const struct itrace_event *event;

	if ((!frames->replayer && itrace_open_again(&frames->replayer, frames->inspector->reader,
						    ITRACE_READ_REGISTERS)) ||
	    itrace_seek(frames->replayer, hit->position))
		return false;
	while (itrace_next(frames->replayer, &event) > 0 &&
	       itrace_position(frames->replayer) <= hit->position) {
		if (event->type == type && event->tid == frames->tid) {
			take_snapshot(snapshot, hit->position, itrace_regs_before(frames->replayer));
			return snapshot->regs.known;
		}
	}
	return false;
}

/* What the registers at a hit must be */
struct wanted {
	uint64_t lowest_ip;
	uint64_t highest_ip;
	uint64_t lowest_sp;
	uint64_t highest_sp;
};

static bool find(struct activations *frames, struct itrace_search search, struct wanted wanted,
		 unsigned int tries, struct snapshot *snapshot)
{
	struct itrace_hit hit = { .size = sizeof(hit) };

	search.size = sizeof(search);
	search.tid = frames->tid;
	for (; tries-- && itrace_search(frames->history, &search, &hit) > 0 &&
	     visit(frames, &hit, snapshot); search.after = &hit) {
		uint64_t ip = snapshot->regs.values[ITRACE_X86_RIP];
		uint64_t sp = snapshot->regs.values[ITRACE_X86_RSP];

		if (ip >= wanted.lowest_ip && ip <= wanted.highest_ip && sp >= wanted.lowest_sp &&
		    sp <= wanted.highest_sp)
			return true;
	}
	take_snapshot(snapshot, ITRACE_NOWHERE, NULL);
	return false;
}

static const struct frame_rules *rules_of(struct activations *frames, size_t index)
{
	const struct itrace_object *object = activation_at(frames, index)->site.object;

	return frame_rules_at(frames->inspector, debug_object_of(frames->inspector, object),
			      activation_address(frames, index));
}

/* The stack pointer with which it began, or 0 */
static uint64_t first_sp(struct activations *frames, size_t index)
{
	struct moment moment;
	uint64_t cfa;

	for (size_t i = index; i + 1 < frames->all.count; i++) {
		if (activation_at(frames, i + 1)->slot)
			return activation_at(frames, i + 1)->slot;
		if (activation_at(frames, i)->kind != ITRACE_FRAME_TAIL)
			break;
	}
	moment = activation_moment(frames, index);
	return frame_rules_cfa(rules_of(frames, index), &moment, &cfa) ? cfa - RETURN_SIZE : 0;
}

/* The same site may have run since in deeper calls, so the stack pointer must fit too. */
static bool find_site(struct activations *frames, size_t index, struct snapshot *snapshot)
{
	const struct activation *caller = activation_at(frames, index), *callee = caller - 1;
	struct itrace_range slot = { .start = caller->slot, .length = RETURN_SIZE, .pid = frames->pid };
	struct itrace_search search = { .backwards = true, .from = frames->now.position };
	struct wanted wanted = { caller->site_ip, caller->site_ip, 0, UINT64_MAX };

	if (callee->kind == ITRACE_FRAME_SIGNAL) {
		search.what = ITRACE_FIND_SIGNAL;
		wanted.highest_ip += caller->site_length;
	} else if (!caller->site_length) {
		return false;
	} else if (caller->slot) {
		search.what = ITRACE_FIND_STORE;
		search.ranges = &slot;
		search.range_count = 1;
	} else {
		search.what = ITRACE_FIND_INSN;
		search.addresses = &caller->site_ip;
		search.address_count = 1;
		itrace_reg_value(&activation_state(frames, index - 1)->regs, &stack_pointer,
				 &wanted.lowest_sp);
		if (callee->kind == ITRACE_FRAME_TAIL)
			wanted.lowest_sp = first_sp(frames, index - 1) ?: wanted.lowest_sp;
	}
	return find(frames, search, wanted, TRIES_MAX, snapshot);
}

static void unwind_callee(struct activations *frames, size_t index, struct snapshot *snapshot)
{
	const struct activation *caller = activation_at(frames, index);
	struct moment moment = activation_moment(frames, index - 1);

	if (!caller->return_ip)
		return;
	frame_rules_unwind(rules_of(frames, index - 1), &moment, &snapshot->regs);
	if (!caller->slot || snapshot->regs.values[ITRACE_X86_RSP] == caller->slot + RETURN_SIZE)
		return;
	snapshot->regs.known = 1 << ITRACE_X86_RSP;
	snapshot->regs.values[ITRACE_X86_RSP] = caller->slot + RETURN_SIZE;
}

size_t activation_in_charge(const struct activations *frames, size_t index)
{
	return index && activation_at(frames, index - 1)->is_cold ? index - 1 : index;
}

const struct snapshot *activation_state(struct activations *frames, size_t index)
{
	struct activation *activation;

	index = activation_in_charge(frames, index);
	activation = activation_at(frames, index);
	if (!index)
		return &frames->now;
	if (!activation->state) {
		activation->state = new_snapshot(frames);
		/* A trace that has no registers here has none at the call either. */
		if (frames->now.regs.known && activation->site_ip &&
		    !find_site(frames, index, activation->state))
			unwind_callee(frames, index, activation->state);
	}
	return activation->state;
}

uint64_t activation_address(struct activations *frames, size_t index)
{
	const struct activation *activation;
	const struct snapshot *state;

	index = activation_in_charge(frames, index);
	activation = activation_at(frames, index);
	if (activation->return_ip)
		return activation->return_ip - 1 - activation->bias;
	if (!index || activation[-1].kind != ITRACE_FRAME_SIGNAL)
		return activation->site.address;
	state = activation_state(frames, index);
	return state->regs.known ? state->regs.values[ITRACE_X86_RIP] - activation->bias :
				   activation->site.address;
}

struct moment activation_moment(struct activations *frames, size_t index)
{
	const struct snapshot *state = activation_state(frames, index);
	bool is_given_up;

	index = activation_in_charge(frames, index);
	is_given_up = index && activation_at(frames, index - 1)->kind == ITRACE_FRAME_TAIL;
	return (struct moment){
		.regs = &state->regs,
		.memory = snapshot_memory(is_given_up ? state : &frames->now),
		.bias = activation_at(frames, index)->bias,
	};
}

/*
 * The latest arrival at the entry is the frame's own, unless the function has called itself since.
 * Then it is the first after the caller's call.
 */
static void find_entry(struct activations *frames, size_t index, uint64_t ip, struct snapshot *entry)
{
	uint64_t sp = first_sp(frames, index), from = activation_state(frames, index)->position;
	struct wanted wanted = { ip, ip, sp, sp };
	struct itrace_search search = {
		.what = ITRACE_FIND_INSN,
		.backwards = true,
		.from = MIN(from, frames->now.position),
		.addresses = &ip,
		.address_count = 1,
	};

	if (!sp || find(frames, search, wanted, 1, entry))
		return;
	from = index + 1 < frames->all.count ? activation_state(frames, index + 1)->position :
					       ITRACE_NOWHERE;
	if (from != ITRACE_NOWHERE) {
		search.backwards = false;
		search.from = from;
	}
	find(frames, search, wanted, TRIES_MAX, entry);
}

const struct snapshot *activation_entry(struct activations *frames, size_t index, uint64_t entry)
{
	struct activation *activation = activation_at(frames, index);

	if (activation->is_cold && index + 1 < frames->all.count)
		return activation_entry(frames, index + 1, entry);
	if (activation_address(frames, index) == entry)
		return activation_state(frames, index);
	if (!activation->entry) {
		activation->entry = new_snapshot(frames);
		if (!activation->is_resumed && frames->now.regs.known)
			find_entry(frames, index, entry + activation->bias, activation->entry);
	}
	return activation->entry;
}
