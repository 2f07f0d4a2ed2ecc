// SPDX-License-Identifier: GPL-2.0
/*
 * An optimiser interleaves the instructions of inlined calls, so that their frames come and go.
 * Those from one arrival at a copy's entry to the next are taken together as one call. Only where
 * it makes a call after other lines have come between does it get a second line.
 */
#include "cli/calls/syscalls.h"
#include "cli/calls/tree.h"
#include "formats/cycles.h"
#include "lib/decode/catalog.h"
#include "support/list.h"

/* The first of a frame's notes is the scope's. */
enum note {
	NOTE_CALL = 1,		/* or NULL if it has no line */
	NOTE_LEVELS,		/* how many of the frames up to it are selected */
	NOTE_COPIES,		/* those that have been met in it */
	NOTE_POSITION,
	NOTE_CLOCK,		/* its thread's struct costs at ENTER */
};

/* An inlined copy in one frame of its host */
struct copy {
	struct bytes key;
	struct copy *next;
	struct call *call;	/* the latest, until that is ended */
};

/* What is known of a function, or of an inlined copy */
struct callee {
	const void *key;
	bool is_examined;
	bool is_stub;
	bool is_sought;
	const struct signature *signature;
};

struct tree_thread {
	struct costs clock;
	uint64_t last_position;		/* of an instruction */
	struct itrace_array entries;	/* of struct itrace_regs: by depth, at a function's entry */
	struct vector path;		/* by depth, the serials of the latest line and its callers' */
	struct call *syscall;
	struct costs clock_at_syscall;
};

static struct call *call_of(const struct itrace_frame *frame)
{
	return (struct call *)(uintptr_t)frame->notes[NOTE_CALL];
}

static uint64_t levels_of(const struct itrace_frame *frame)
{
	return frame ? frame->notes[NOTE_LEVELS] : 0;
}

/* A function's cold part is no call. */
static bool is_cold(const struct itrace_frame *frame)
{
	return frame->kind == ITRACE_FRAME_TAIL && frame->function->cold && frame->caller;
}

static const struct itrace_frame *host_of(const struct itrace_frame *frame)
{
	while (frame->inlined || is_cold(frame))
		frame = frame->caller;
	return frame;
}

static struct callee *callee_of(struct tree *tree, const struct itrace_frame *frame)
{
	const void *key = frame->inlined ?: (const void *)frame->function;
	struct callee *callee = entry_for(&tree->callees, &key, struct callee);

	if (!callee->is_examined && frame->function->symbol)
		callee->is_stub = symbol_role(frame->function->symbol) == ROLE_STUB;
	callee->is_examined = true;
	return callee;
}

/* @insn is in the function, or in the copy. */
static const struct signature *signature_at(struct tree *tree, const struct itrace_frame *frame,
					    const struct itrace_insn *insn)
{
	struct callee *callee = callee_of(tree, frame);

	if (!callee->is_sought)
		callee->signature = signature_of(&tree->inspector, insn, frame->inlined);
	callee->is_sought = true;
	return callee->signature;
}

static void add_costs(struct costs *costs, const struct costs *now, const struct costs *then)
{
	costs->instructions += now->instructions - then->instructions;
	costs->cycles += now->cycles - then->cycles;
	costs->measured += now->measured - then->measured;
}

static void end_call(struct tree *tree, struct call *call)
{
	if (call->copy)
		call->copy->call = NULL;
	settle_arguments(&tree->scribe, call);
	listing_end(&tree->listing, call);
}

/* The caller fills in the rest, and only then may end it. */
static struct call *begin_call(struct tree *tree, struct tree_thread *thread, uint32_t tid,
			       uint32_t depth, uint64_t position)
{
	struct call *call = new_items(struct call, 1);

	*call = (struct call){
		.tid = tid, .depth = depth, .position = position, .serial = ++tree->calls,
	};
	thread->path.count = MIN(thread->path.count, depth);
	while (thread->path.count <= depth)
		*append(&thread->path, uint64_t) = call->serial;
	tree->latest_position = position;
	return call;
}

static void list_call(struct tree *tree, struct call *call)
{
	struct call *due = listing_due(&tree->listing);

	if (due && due->copy && !due->is_running)
		end_call(tree, due);
	else if (due)
		settle_arguments(&tree->scribe, due);
	listing_add(&tree->listing, call);
}

static struct copy *copy_of(struct tree *tree, const struct itrace_frame *frame)
{
	const struct itrace_frame *host = host_of(frame);
	const void *key[] = { host, frame->inlined };
	struct copy *copy = table_find(&tree->copies, key, sizeof(key));

	if (!copy) {
		copy = need(table_add(&tree->copies, key, sizeof(key), sizeof(*copy)));
		copy->next = (struct copy *)(uintptr_t)host->notes[NOTE_COPIES];
		host->notes[NOTE_COPIES] = (uintptr_t)copy;
	}
	return copy;
}

static enum call_kind kind_of(const struct itrace_frame *frame)
{
	switch (frame->kind) {
	case ITRACE_FRAME_TAIL:
		return CALL_TAIL;
	case ITRACE_FRAME_INLINED:
		return CALL_INLINED;
	case ITRACE_FRAME_SIGNAL:
		return CALL_SIGNAL;
	default:
		return CALL_PLAIN;
	}
}

static struct call *show_frame(struct tree *tree, struct tree_thread *thread, uint32_t tid,
			       const struct itrace_frame *frame, bool is_resumed)
{
	struct call *call = begin_call(tree, thread, tid, levels_of(frame) - 1,
				       MAX(frame->notes[NOTE_POSITION], tree->latest_position));

	call->name = frame->function->name;
	call->kind = kind_of(frame);
	call->is_resumed = is_resumed;
	call->is_running = true;
	frame->notes[NOTE_CALL] = (uintptr_t)call;
	if (frame->inlined) {
		call->copy = copy_of(tree, frame);
		if (call->copy->call)
			end_call(tree, call->copy->call);
		call->copy->call = call;
	}
	list_call(tree, call);
	return call;
}

static bool is_selected(const struct itrace_frame *frame)
{
	return levels_of(frame) > levels_of(frame->caller);
}

/* Sees to it that the next line will stand under those of @frame and of its callers. */
static void show_callers(struct tree *tree, struct tree_thread *thread, uint32_t tid,
			 const struct itrace_frame *frame)
{
	const struct call *call;

	if (!frame || !(frame->inlined || is_cold(frame)))
		return;
	show_callers(tree, thread, tid, frame->caller);
	call = call_of(frame);
	if (is_selected(frame) && (!call || call->depth >= thread->path.count ||
				   ((uint64_t *)thread->path.items)[call->depth] != call->serial))
		show_frame(tree, thread, tid, frame, true);
}

static struct itrace_regs *entry_of(struct tree_thread *thread, const struct itrace_frame *host)
{
	return item_at(&thread->entries, host->depth, struct itrace_regs);
}

static bool is_at_entry(struct tree *tree, const struct itrace_frame *host,
			const struct itrace_insn *insn)
{
	uint64_t address = itrace_locate(tree->inspector.reader, insn)->address;

	return (address ?: insn->ip) == host->function->address;
}

static void take_arguments(struct tree *tree, struct tree_thread *thread, struct call *call,
			   const struct itrace_frame *frame, const struct itrace_event *event)
{
	const struct itrace_insn *first = event->block.code->insns[0];
	uint64_t address = itrace_locate(tree->inspector.reader, first)->address;

	if (!tree->listing.has_values || first->flags & ITRACE_BLOCK_KERNEL)
		return;
	call->signature = signature_at(tree, frame, first);
	call->bias = first->ip - address;
	if (call->signature && call->signature->settled != address)
		call->awaited_ip = call->signature->settled + call->bias;
	else if (call->signature || !frame->inlined)
		describe_arguments(&tree->scribe, call, event, 0, entry_of(thread, host_of(frame)));
}

/* @event is the first block in it or under it. */
static void enter_frame(struct tree *tree, struct tree_thread *thread, const struct itrace_frame *frame,
			const struct itrace_event *event)
{
	struct itrace_reader *reader = tree->inspector.reader;
	const struct itrace_frame *host = host_of(itrace_stack(reader));
	bool is_seen = !frame->resumed && frame->depth >= host->depth &&
		       (frame->inlined || is_at_entry(tree, frame, event->block.code->insns[0]));
	struct call *call;

	frame->notes[NOTE_LEVELS] = levels_of(frame->caller);
	frame->notes[NOTE_POSITION] = itrace_position(reader);
	memcpy(&frame->notes[NOTE_CLOCK], &thread->clock, sizeof(thread->clock));
	if (frame->kind == ITRACE_FRAME_KERNEL && thread->syscall)
		frame->notes[NOTE_LEVELS] = thread->syscall->depth + 1;
	if ((tree->scope.patterns.count && !scope_holds_frame(&tree->scope, reader, frame)) ||
	    levels_of(frame) >= tree->levels || is_cold(frame) ||
	    (!tree->shows_stubs && !event->thread->counts->skipped && callee_of(tree, frame)->is_stub))
		return;
	frame->notes[NOTE_LEVELS]++;
	if (frame->inlined && frame->resumed) {
		call = copy_of(tree, frame)->call;
		frame->notes[NOTE_CALL] = (uintptr_t)call;
		if (call)
			call->is_running = true;
		return;
	}
	show_callers(tree, thread, event->tid, frame->caller);
	call = show_frame(tree, thread, event->tid, frame, !is_seen);
	if (is_seen)
		take_arguments(tree, thread, call, frame, event);
}

static void leave_frame(struct tree *tree, struct tree_thread *thread, const struct itrace_frame *frame)
{
	struct copy *copy = (struct copy *)(uintptr_t)frame->notes[NOTE_COPIES], *next;
	struct call *call = call_of(frame);
	struct costs then;

	for (; copy; copy = next) {
		next = copy->next;
		if (copy->call)
			end_call(tree, copy->call);
		table_remove(&tree->copies, copy);
	}
	if (frame->depth < thread->entries.count)
		entry_of(thread, frame)->known = 0;
	if (!call)
		return;
	memcpy(&then, &frame->notes[NOTE_CLOCK], sizeof(then));
	add_costs(&call->costs, &thread->clock, &then);
	call->is_running = false;
	if (!frame->inlined)
		end_call(tree, call);
}

/* The variables of inlined calls may be given in terms of these. */
static void keep_entry(struct tree *tree, struct tree_thread *thread, const struct itrace_frame *host)
{
	const struct itrace_regs *regs = itrace_regs_before(tree->inspector.reader);
	struct itrace_regs *entry = entry_of(thread, host);

	if (regs)
		*entry = *regs;
	entry->vectors = NULL;
	tree->listing.has_values |= !!regs;
}

static void await_arguments(struct tree *tree, struct call *call, const struct itrace_event *event)
{
	for (size_t i = 0; i < event->block.code->insn_count; i++) {
		if (event->block.code->insns[i]->ip == call->awaited_ip) {
			call->awaited_ip = 0;
			describe_arguments(&tree->scribe, call, event, i, NULL);
		}
	}
}

/* Those that have come to @frame by tail calls return with it. */
static void take_return(struct tree *tree, const struct itrace_frame *frame,
			const struct itrace_event *event, const struct itrace_insn *insn)
{
	for (bool is_own = true;; is_own = false, frame = host_of(frame->caller)) {
		struct call *call = call_of(frame);

		if (call && !call->has_returned && tree->listing.has_values &&
		    !(insn->flags & ITRACE_BLOCK_KERNEL)) {
			if (is_own && call->is_resumed)
				call->signature = signature_at(tree, frame, insn);
			describe_result(&tree->scribe, call, event);
		}
		if (call)
			call->has_returned = true;
		if (frame->kind != ITRACE_FRAME_TAIL || !frame->caller)
			return;
	}
}

static void end_syscall(struct tree *tree, struct tree_thread *thread)
{
	if (!thread->syscall)
		return;
	add_costs(&thread->syscall->costs, &thread->clock, &thread->clock_at_syscall);
	end_call(tree, thread->syscall);
	thread->syscall = NULL;
}

static void begin_syscall(struct tree *tree, struct tree_thread *thread, const struct itrace_event *event)
{
	struct itrace_reader *reader = tree->inspector.reader;
	const struct itrace_frame *frame = itrace_stack(reader);

	end_syscall(tree, thread);
	if (levels_of(frame) >= tree->levels || !scope_holds(&tree->scope, reader))
		return;
	show_callers(tree, thread, event->tid, frame);
	/* That of its instruction, unless other threads' calls have come between */
	thread->syscall = begin_call(tree, thread, event->tid, levels_of(frame),
				     thread->last_position >= tree->latest_position ?
				     thread->last_position : itrace_position(reader));
	thread->syscall->kind = CALL_SYSTEM;
	thread->clock_at_syscall = thread->clock;
	describe_syscall(&tree->scribe, thread->syscall, event);
	list_call(tree, thread->syscall);
}

static void follow_block(struct tree *tree, struct tree_thread *thread, const struct itrace_event *event)
{
	struct itrace_reader *reader = tree->inspector.reader;
	const struct itrace_frame *host = host_of(itrace_stack(reader)), **entered;
	const struct itrace_block *block = event->block.code;
	const struct itrace_insn *last = block->insns[block->insn_count - 1];

	if (!(last->flags & ITRACE_BLOCK_KERNEL))
		end_syscall(tree, thread);
	if (!tree->calls) {
		tree->listing.has_cycles = has_cycles(event);
		tree->listing.has_values = itrace_regs_before(reader);
	}
	if (is_at_entry(tree, host, block->insns[0]))
		keep_entry(tree, thread, host);
	for_each_item(entered, &tree->entered)
		enter_frame(tree, thread, *entered, event);
	tree->entered.count = 0;
	if (call_of(host) && call_of(host)->awaited_ip)
		await_arguments(tree, call_of(host), event);

	thread->last_position = itrace_position(reader) + block->insn_count - 1;
	thread->clock.instructions += block->insn_count;
	if (cycles_of(reader, event)) {
		thread->clock.cycles += block_cycles(reader, event);
		thread->clock.measured += block->insn_count;
	}
	recall_pass(&tree->scribe.recall, event);
	if (last->kind == ITRACE_INSN_RETURN && event->block.taken)
		take_return(tree, host, event, last);
}

static void end_thread(struct tree *tree, struct tree_thread *thread)
{
	end_syscall(tree, thread);
	free(thread->entries.items);
	free(thread->path.items);
	*thread = (struct tree_thread){ .clock = thread->clock };
}

static void follow_other(struct tree *tree, struct tree_thread *thread, const struct itrace_event *event)
{
	switch (event->type) {
	case ITRACE_EVENT_ENTER:
		*append(&tree->entered, const struct itrace_frame *) = event->frame;
		break;
	case ITRACE_EVENT_LEAVE:
		leave_frame(tree, thread, event->frame);
		break;
	case ITRACE_EVENT_SYSCALL:
		begin_syscall(tree, thread, event);
		break;
	case ITRACE_EVENT_SYSRET:
		if (thread->syscall)
			describe_sysret(&tree->scribe, thread->syscall, event);
		end_syscall(tree, thread);
		break;
	case ITRACE_EVENT_LOST:
		if (event->lost.reason != ITRACE_LOST_KERNEL && event->lost.reason != ITRACE_LOST_CHILD)
			end_syscall(tree, thread);
		break;
	case ITRACE_EVENT_STOP:
	case ITRACE_EVENT_EXIT:
		end_thread(tree, thread);
		break;
	default:
		break;
	}
}

void tree_follow(struct tree *tree, const struct itrace_event *event)
{
	struct tree_thread *thread = event->thread ?
		item_at(&tree->threads, event->thread->index, struct tree_thread) : NULL;

	recall_arrive(&tree->scribe.recall, event);
	if (thread && event->type == ITRACE_EVENT_BLOCK) {
		follow_block(tree, thread, event);
		return;
	}
	if (thread)
		follow_other(tree, thread, event);
	recall_pass(&tree->scribe.recall, event);
}

void tree_finish(struct tree *tree)
{
	for (size_t i = 0; i < tree->threads.count; i++)
		end_thread(tree, item_at(&tree->threads, i, struct tree_thread));
}

void tree_destroy(struct tree *tree)
{
	for (size_t i = 0; i < tree->threads.count; i++) {
		struct tree_thread *thread = item_at(&tree->threads, i, struct tree_thread);

		free(thread->entries.items);
		free(thread->path.items);
	}
	free(tree->threads.items);
	free(tree->entered.items);
	itrace_table_clear(&tree->callees);
	table_clear(&tree->copies, free);
	listing_destroy(&tree->listing);
	scribe_close(&tree->scribe);
	inspector_clear(&tree->inspector);
	scope_clear(&tree->scope);
}
