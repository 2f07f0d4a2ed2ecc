// SPDX-License-Identifier: GPL-2.0
/*
 * A parameter or local, in the innermost frame that has one of that name in scope. A frame
 * that has made a call keeps what the variable was at the call: its value if that was in a
 * register, or else its place in memory, which the callee may write.
 */
#include "analysis/profile/probe.h"
#include "analysis/profile/unwound.h"
#include "analysis/query/typed_name.h"
#include "analysis/values/whereabouts.h"

#define SLOTS_KEPT	4
/* What is further from the stack pointer is static. */
#define FRAME_MAX	(8 * MIB)

struct block_places {
	uint64_t address;	/* as linked */
	bool has_dwarf;
	bool in_scope;		/* anywhere. Only then does it have @where. */
	const struct whereabouts *where[];	/* for each instruction; NULL out of scope */
};

/* A frame that has, or has had, the variable in scope. What is inlined in it is part of it. */
struct holder {
	uint32_t depth;
	size_t outer;		/* how many there are up to the next that has it in scope */
	const struct whereabouts *where;	/* at its latest instruction */
	struct datum datum;
	/* A tail call has ended the frame, so its memory is no longer the variable's. */
	bool is_frozen;
	struct key_value frozen;
	bool was_located;	/* anywhere, so it has been set if it moves to memory */
	/* Its places in the stack, each with the instruction from which it is yet to be set, or 0 */
	struct slot {
		uint64_t address;
		uint64_t ip;
	} slots[SLOTS_KEPT];
	size_t slot_count;
};

struct call_site {
	const struct itrace_insn *insn;
	bool is_searched;
	const struct whereabouts *where;
};

struct local_thread {
	struct vector holders;		/* outermost first */
	struct itrace_array entries;	/* by depth: the registers that a frame began with */
	bool has_entered;		/* a frame, in which nothing has run yet */
	/* Frames are found running at an attach, in a window, after a fork and in a coroutine. */
	bool has_resumed;
	uint32_t resumed_depth;		/* of the outermost of those */
};

struct local_probe {
	struct probe probe;
	char *variable;
	const char *path;
	bool has_function;
	struct typed_name function;
	struct itrace_array blocks;	/* of struct block_places * */
	struct itrace_table calls;	/* of struct call_site */
	struct itrace_array threads;

	const struct itrace_frame *frame;	/* the current one, or NULL if it may have changed */
	bool is_in_own_frame;		/* the footprint is of a variable of that frame */
};

static void local_init(struct probe *probe)
{
	struct local_probe *local = (struct local_probe *)probe;
	const char *colon = strrchr(probe->name, ':'), *name = colon ? colon + 1 : probe->name;

	local->variable = need(strndup(name, path_name_length(name)));
	local->path = name + strlen(local->variable);
	while (colon && colon > probe->name && colon[-1] == ':')
		colon--;
	if (colon) {
		char *function = need(strndup(probe->name, colon - probe->name));

		local->has_function = true;
		typed_init(&local->function, function);
		free(function);
	}
}

static void forget_thread(struct local_thread *thread)
{
	free(thread->holders.items);
	free(thread->entries.items);
	*thread = (struct local_thread){};
}

static void local_clear(struct probe *probe)
{
	struct local_probe *local = (struct local_probe *)probe;

	for (size_t i = 0; i < local->blocks.count; i++)
		free(((struct block_places **)local->blocks.items)[i]);
	for (size_t i = 0; i < local->threads.count; i++)
		forget_thread((struct local_thread *)local->threads.items + i);
	if (local->has_function)
		typed_destroy(&local->function);
	itrace_table_clear(&local->calls);
	free(local->blocks.items);
	free(local->threads.items);
	free(local->variable);
}

static const struct whereabouts *find_variable(struct local_probe *local,
					       const struct itrace_frame *frame,
					       const struct itrace_insn *insn)
{
	struct state *state = local->probe.state;
	const struct itrace_inlined *call = itrace_inlined_of(state->reader, insn);

	for (;; call = call->caller) {
		const struct whereabouts *where = NULL;

		if (!local->has_function ||
		    typed_fits_function(&local->function, state->reader,
					call ? call->function : frame->function))
			where = whereabouts_of(&state->inspector, insn, call, local->variable);
		if (where || !call)
			return where;
	}
}

static __attribute__((noinline)) struct block_places *look_up_block(struct local_probe *local,
								    size_t index)
{
	struct itrace_reader *reader = local->probe.state->reader;
	const struct itrace_block *block = itrace_block_at(reader, index);
	struct block_places *places = need(calloc(1, sizeof(*places) +
						     block->insn_count * sizeof(places->where[0])));

	if (block->insns[0]->flags & ITRACE_BLOCK_KERNEL)
		return places;
	places->address = itrace_locate(reader, block->insns[0])->address;
	for (size_t i = 0; i < block->insn_count; i++) {
		places->where[i] = find_variable(local, local->frame, block->insns[i]);
		places->in_scope |= !!places->where[i];
	}
	places->has_dwarf = places->in_scope || itrace_line_of(reader, block->insns[0]);
	return places;
}

static inline const struct block_places *places_now(struct local_probe *local)
{
	size_t index = local->probe.state->event->block.code->index;
	struct block_places **known = item_at(&local->blocks, index, struct block_places *);

	if (!*known)
		*known = look_up_block(local, index);
	return *known;
}

static struct local_thread *thread_now(struct local_probe *local)
{
	return item_at(&local->threads, local->probe.state->event->thread->index,
		       struct local_thread);
}

/* The last of the first @count, or NULL */
static struct holder *holder_at(const struct local_thread *thread, size_t count)
{
	return count ? (struct holder *)thread->holders.items + count - 1 : NULL;
}

static struct holder *holder_of(const struct local_thread *thread, const struct itrace_frame *frame)
{
	struct holder *last = holder_at(thread, thread->holders.count);

	return last && last->depth == frame->depth ? last : NULL;
}

static size_t count_to_innermost(const struct local_thread *thread)
{
	const struct holder *last = holder_at(thread, thread->holders.count);

	return !last || last->where ? thread->holders.count : last->outer;
}

static struct holder *add_holder(struct local_thread *thread, const struct itrace_frame *frame)
{
	size_t outer = count_to_innermost(thread);
	struct holder *holder = append(&thread->holders, struct holder);

	holder->depth = frame->depth;
	holder->outer = outer;
	return holder;
}

static struct itrace_regs *entry_of(struct local_thread *thread, const struct itrace_frame *frame)
{
	return item_at(&thread->entries, frame->depth, struct itrace_regs);
}

static void enter(struct local_probe *local, struct local_thread *thread,
		  const struct itrace_frame *frame)
{
	struct holder *caller = NULL;
	struct probe *probe = &local->probe;

	if (frame->kind == ITRACE_FRAME_TAIL && frame->caller)
		caller = holder_of(thread, whole_frame(frame->caller));
	if (caller && caller->where) {
		state_look(probe->state, 0, &probe->footprint);
		caller->frozen = probe_read(probe, &caller->datum, local->path);
		caller->is_frozen = true;
		probe->footprint.is_stale = true;
	}
	if (frame->resumed && (!thread->has_resumed || frame->depth < thread->resumed_depth)) {
		thread->has_resumed = true;
		thread->resumed_depth = frame->depth;
	}
	entry_of(thread, frame)->known = 0;
	thread->has_entered = true;
}

static void local_follow(struct probe *probe)
{
	struct local_probe *local = (struct local_probe *)probe;
	const struct itrace_event *event = probe->state->event;
	struct local_thread *thread = thread_now(local);

	local->frame = NULL;
	if (event->type == ITRACE_EVENT_EXIT)
		forget_thread(thread);
	if ((event->type != ITRACE_EVENT_ENTER && event->type != ITRACE_EVENT_LEAVE) ||
	    event->frame->inlined || is_cold_part(event->frame))
		return;
	local->is_in_own_frame = false;
	if (event->type == ITRACE_EVENT_ENTER) {
		enter(local, thread, event->frame);
	} else if (holder_of(thread, event->frame)) {
		thread->holders.count--;
		probe->footprint.is_stale = true;
	}
}

static const struct whereabouts *place_at_call(struct local_probe *local,
					       const struct itrace_frame *caller,
					       const struct itrace_insn *site)
{
	struct call_site *call = site ? entry_for(&local->calls, &site, struct call_site) : NULL;

	if (call && !call->is_searched && !(site->flags & ITRACE_BLOCK_KERNEL))
		*call = (struct call_site){ site, true, find_variable(local, caller, site) };
	return call ? call->where : NULL;
}

static void find_resumed_holders(struct local_probe *local, struct local_thread *thread)
{
	uint32_t depth = local->frame->depth;
	struct state *state = local->probe.state;
	const struct itrace_frame *frame;
	struct vector callers;

	thread->has_resumed = false;
	for (frame = local->frame; frame->depth > thread->resumed_depth;) {
		const struct itrace_insn *site = frame->site;

		frame = whole_frame(frame->caller);
		if (frame->depth >= thread->resumed_depth && place_at_call(local, frame, site))
			depth = frame->depth;
	}
	state_look(state, 0, &local->probe.footprint);
	callers = unwind_callers(state, depth);
	for (size_t i = callers.count; i--;) {
		const struct unwound_caller *caller = (struct unwound_caller *)callers.items + i;
		const struct whereabouts *where = place_at_call(local, caller->frame, caller->site);
		struct moment moment = { &caller->regs, NULL, state_memory(state), caller->bias };
		struct holder *holder = where ? add_holder(thread, caller->frame) : NULL;

		if (!holder)
			continue;
		holder->where = where;
		holder->was_located = true;
		whereabouts_evaluate(where, &moment, &holder->datum);
	}
	free(callers.items);
	local->probe.footprint.is_stale = true;
}

static void note_entry(struct local_probe *local, struct local_thread *thread,
		       const struct block_places *places)
{
	const struct itrace_regs *regs = NULL;
	struct itrace_regs *entry;

	thread->has_entered = false;
	if (places->has_dwarf && places->address == local->frame->function->address)
		regs = itrace_regs_before(local->probe.state->reader);
	if (!regs)
		return;
	entry = entry_of(thread, local->frame);
	*entry = *regs;
	entry->vectors = NULL;
}

/* Its place in the stack, or 0 */
static uint64_t slot_address(const struct holder *holder, const struct itrace_regs *regs)
{
	const struct fragment *first = &holder->datum.fragments[0];

	if (!regs || !holder->where || holder->where->is_parameter ||
	    holder->datum.fragment_count != 1 || first->kind != FRAGMENT_MEMORY ||
	    first->address - regs->values[ITRACE_X86_RSP] + FRAME_MAX >= 2 * FRAME_MAX)
		return 0;
	return first->address;
}

/*
 * Whether the variable at @address begins its life at @ip, as when a loop comes round.
 * Optimised code also leaves a scope and comes back to it elsewhere.
 */
static bool begins_scope(struct holder *holder, uint64_t address, uint64_t ip, bool was_gone,
			 bool seen_from_entry)
{
	for (size_t i = 0; i < MIN(holder->slot_count, SLOTS_KEPT); i++) {
		if (holder->slots[i].address == address)
			return holder->slots[i].ip == ip || (holder->slots[i].ip && was_gone);
	}
	if (holder->was_located && !holder->where->is_fixed)
		ip = 0;
	holder->slots[holder->slot_count++ % SLOTS_KEPT] = (struct slot){ address, ip };
	return ip && seen_from_entry;
}

static void evaluate(struct local_probe *local, struct holder *holder,
		     const struct block_places *places, size_t index)
{
	const struct itrace_regs *entry = entry_of(thread_now(local), local->frame);
	struct state *state = local->probe.state;
	const struct itrace_insn *const *insns = state->event->block.code->insns;
	struct moment moment = {
		.regs = state_registers(state, places->where[index]->registers),
		.entry = entry->known ? entry : NULL,
		.memory = state_memory(state),
		.bias = insns[0]->ip - places->address,
	};
	uint64_t before = slot_address(holder, moment.regs), slot;
	bool was_gone = holder->where && holder->where->is_gone;

	holder->where = places->where[index];
	whereabouts_evaluate(holder->where, &moment, &holder->datum);
	/* Until it is set, its place holds what an earlier call or iteration left there. */
	slot = slot_address(holder, moment.regs);
	if (slot && slot != before &&
	    begins_scope(holder, slot, insns[index]->ip, was_gone, moment.entry))
		state_forget(state, slot, holder->datum.fragments[0].size);
	holder->was_located |= !holder->where->is_gone;
}

static struct key_value innermost_value(struct local_probe *local, const struct local_thread *thread)
{
	const struct holder *holder = holder_at(thread, count_to_innermost(thread));

	if (!holder)
		return unknown_value();
	return holder->is_frozen ? holder->frozen :
				   probe_read(&local->probe, &holder->datum, local->path);
}

/* Returns the index up to which the code has the variable in the same place. */
static __attribute__((noinline)) size_t look_at_frame(struct local_probe *local, size_t index)
{
	struct probe *probe = &local->probe;
	struct local_thread *thread = thread_now(local);
	size_t count = probe_block_size(probe), end = count;
	const struct whereabouts *where = NULL;
	const struct block_places *places;
	struct holder *own;

	if (!local->frame || probe->footprint.is_stale)
		local->frame = whole_frame(itrace_stack(probe->state->reader));
	places = places_now(local);
	if (thread->has_resumed)
		find_resumed_holders(local, thread);
	if (thread->has_entered)
		note_entry(local, thread, places);
	own = holder_of(thread, local->frame);
	if (places->in_scope) {
		where = places->where[index];
		for (end = index + 1; end < count && places->where[end] == where;)
			end++;
	}
	if (probe->footprint.is_stale || where != (own ? own->where : NULL) ||
	    (where && !local->is_in_own_frame)) {
		state_look(probe->state, index, &probe->footprint);
		if (own)
			own->is_frozen = false;
		if (where)
			evaluate(local, own ?: add_holder(thread, local->frame), places, index);
		else if (own)
			own->where = NULL;
		local->is_in_own_frame = where;
		probe->value = innermost_value(local, thread);
	}
	return end;
}

static size_t local_advance(struct probe *probe, size_t index)
{
	struct local_probe *local = (struct local_probe *)probe;
	size_t end = probe_block_size(probe);

	/* Mostly a callee without the variable just goes on. */
	if (!local->frame || probe->footprint.is_stale || local->is_in_own_frame ||
	    places_now(local)->in_scope)
		end = look_at_frame(local, index);
	return state_next_touch(probe->state, &probe->footprint, index, end);
}

const struct probe_type local_probe = {
	.size = sizeof(struct local_probe),
	.read_flags = ITRACE_READ_STACKS | ITRACE_READ_REGISTERS | ITRACE_READ_MEMORY,
	.init = local_init,
	.follow = local_follow,
	.clear = local_clear,
	.advance = local_advance,
};
