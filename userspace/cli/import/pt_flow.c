// SPDX-License-Identifier: GPL-2.0
#if __has_include("intel-pt.h")

#include "cli/import/pt_flow.h"

#define TSC_BITS		56
#define BRANCHES_PER_TIME	16
#define FAR_SEARCH_BLOCKS	64
/* In place of an error of libipt's, for trace that has been decoded already */
#define REPEATED		(-pte_no_time)

static void lose(struct pt_flow *flow, uint32_t reason)
{
	/* The kernel leaves the user's calls as they were. */
	if (reason != ITRACE_LOST_KERNEL || is_kernel_address(flow->returns[flow->return_top]))
		flow->return_count = 0;
	flow->last_gap = reason == ITRACE_LOST_KERNEL ? ITRACE_LOST_NO_CODE : reason;
	track_gap(flow->track, reason);
	flow->ip = 0;
}

static void push_return(struct pt_flow *flow, uint64_t address)
{
	flow->return_top = (flow->return_top + 1) % PT_RETURNS;
	flow->returns[flow->return_top] = address;
	flow->return_count += flow->return_count < PT_RETURNS;
}

/* 0 if it is unknown */
static uint64_t pop_return(struct pt_flow *flow)
{
	uint64_t address = flow->returns[flow->return_top];

	if (!flow->return_count)
		return 0;
	flow->return_count--;
	flow->return_top = (flow->return_top + PT_RETURNS - 1) % PT_RETURNS;
	return address;
}

/* 0 if it is unknown. A packet lacks the counter's top byte. */
static uint64_t time_now(const struct pt_flow *flow)
{
	const struct traced_system *system = flow->track->system;
	uint64_t reference = flow->input.queue->reference, tsc, ns;

	if (!system->has_clock || libipt.pt_qry_time(flow->input.queries, &tsc, NULL, NULL) < 0)
		return 0;
	if (reference)
		tsc = reference + ((int64_t)((tsc - reference) << (64 - TSC_BITS)) >> (64 - TSC_BITS));
	ns = ticks_to_ns(&system->sink.scale, tsc);
	return ns <= flow->latest_time ? ns : 0;
}

static void take_time(struct pt_flow *flow, bool in_scheduler)
{
	struct queue *queue = flow->input.queue;
	/* A guest has a counter of its own. */
	uint64_t ns = flow->in_guest ? 0 : time_now(flow);

	flow->untimed = 0;
	/* Threads change only in the kernel, so not while user code is being followed. */
	if (queue->by_handovers && (!flow->ip || is_kernel_address(flow->ip)))
		queue_pass_handovers(queue, ns, in_scheduler);
	if (queue->waits && flow->track->gap)
		flow->return_count = 0;
	track_time(flow->track, ns);
}

/* Tracing @turns_on, or else the flow is found again. */
static void start_at(struct pt_flow *flow, uint64_t ip, bool turns_on)
{
	struct queue *queue = flow->input.queue;

	flow->ip = 0;
	/* A snapshot may begin with what the one before it ended with. */
	if (flow->track->gap == ITRACE_LOST_OVERWRITTEN && time_now(flow) &&
	    time_now(flow) <= flow->track->time) {
		pt_input_fail(&flow->input, REPEATED);
		return;
	}
	take_time(flow, !turns_on && is_kernel_address(ip));
	if (flow->by_fragments && queue_find_fragment(queue, pt_input_offset(&flow->input)))
		queue_await_fragment(queue);
	flow->input.cycles = 0;
	flow->loop_steps = 0;
	flow->ip = ip;
}

/* After the instructions that a packet tells of */
static inline void take_packet(struct pt_flow *flow, uint64_t target)
{
	flow->loop_steps = 0;
	if (flow->input.cycles)
		track_cycles(flow->track, flow->input.cycles);
	flow->input.cycles = 0;
	if (++flow->untimed >= BRANCHES_PER_TIME)
		take_time(flow, !target || is_kernel_address(target));
}

static void pause_flow(struct pt_flow *flow)
{
	take_time(flow, true);
	track_pause(flow->track);
	flow->ip = 0;
}

/* The flow has got to the event, or else it is not being followed. */
static void pass_event(struct pt_flow *flow)
{
	const struct pt_event *event = &flow->event;
	uint64_t to = event->ip_suppressed ? 0 : event->variant.async_branch.to;

	flow->has_event = false;
	if (event->type == ptev_exec_mode) {
		if (flow->ip)
			return;
		pt_input_reach(&flow->input, ppt_psbend);
		start_at(flow, event->variant.exec_mode.ip, false);
		return;
	}
	pt_input_reach(&flow->input, event->type == ptev_async_branch ? ppt_tip : ppt_tip_pgd);
	if (flow->ip)
		take_packet(flow, to);
	if (event->type != ptev_async_branch || !to)
		pause_flow(flow);
	else if (!flow->ip)
		start_at(flow, to, false);
	else
		flow->ip = to;
}

static void take_mode(struct pt_flow *flow, const struct pt_event *event)
{
	if (event->ip_suppressed || !flow->ip || event->status_update) {
		flow->mode = event->variant.exec_mode.mode;
		flow->next_mode_ip = 0;
	} else {
		flow->next_mode = event->variant.exec_mode.mode;
		flow->next_mode_ip = event->variant.exec_mode.ip;
	}
	/* A PSB says where the flow is, which either checks it or finds it. */
	flow->has_event = event->status_update && !event->ip_suppressed;
}

static void take_event(struct pt_flow *flow)
{
	struct pt_event *event = &flow->event;
	int err = pt_input_event(&flow->input, event);

	if (err == -pte_bad_query)
		pt_input_fail(&flow->input, err);
	/* From libipt 2.1 on, a PSB also says whether tracing is on, which is no change. */
	if (err || (event->status_update && (event->type == ptev_enabled || event->type == ptev_disabled)))
		return;
	switch (event->type) {
	case ptev_enabled:
		if (flow->ip && flow->ip != event->variant.enabled.ip)
			lose(flow, ITRACE_LOST_DAMAGED);
		pt_input_reach(&flow->input, ppt_tip_pge);
		start_at(flow, event->ip_suppressed ? 0 : event->variant.enabled.ip, true);
		break;
	case ptev_disabled:
	case ptev_async_disabled:
	case ptev_async_branch:
		flow->has_event = true;
		break;
	case ptev_overflow:
		lose(flow, ITRACE_LOST_OVERFLOW);
		pt_input_reach(&flow->input, ppt_ovf);
		flow->input.outcomes = 0;
		start_at(flow, event->ip_suppressed ? 0 : event->variant.overflow.ip, false);
		break;
	case ptev_exec_mode:
		take_mode(flow, event);
		break;
	case ptev_paging:
		flow->in_guest = event->variant.paging.non_root;
		break;
	case ptev_async_paging:
		flow->in_guest = event->variant.async_paging.non_root;
		break;
	default:
		break;
	}
}

/* The instruction before which the event happened; 0 if an instruction caused it */
static uint64_t event_ip(const struct pt_event *event)
{
	switch (event->type) {
	case ptev_async_disabled:
		return event->variant.async_disabled.at;
	case ptev_async_branch:
		return event->variant.async_branch.from;
	case ptev_exec_mode:
		return event->variant.exec_mode.ip;
	default:
		return 0;
	}
}

static struct code_block *block_at(struct pt_flow *flow, uint64_t ip)
{
	if (flow->in_guest || (flow->mode != ptem_64bit && flow->mode != ptem_32bit)) {
		track_lack(flow->track, flow->in_guest ? LACKS_HOST : LACKS_SUPPORT);
		return NULL;
	}
	return track_block(flow->track, ip, flow->mode == ptem_64bit ? CODE_X86_64 : CODE_X86_32);
}

static bool is_direct(const struct code_shape *shape)
{
	return shape->kind == ITRACE_INSN_JUMP || shape->kind == ITRACE_INSN_CALL;
}

static bool needs_trace(const struct code_shape *shape)
{
	return shape->is_far || (shape->kind && !is_direct(shape));
}

/* Some processors give no address when a direct branch leaves the filter's range (SKL014). */
static bool leaves_filter(struct pt_flow *flow, uint64_t ip)
{
	for (int i = 0; i < FAR_SEARCH_BLOCKS; i++) {
		const struct code_block *block = block_at(flow, ip);

		if (!block || needs_trace(&block->shape))
			return !block || !block->shape.is_far;
		ip = is_direct(&block->shape) ? block->shape.target : block->shape.end;
	}
	return true;
}

static inline void branch(struct pt_flow *flow, struct code_block *block, uint64_t target)
{
	const struct code_shape *shape = &block->shape;

	if (!shape->kind || shape->kind == ITRACE_INSN_SYSCALL)
		track_run(flow->track, block, shape->count);
	else
		track_branch(flow->track, block, target);
	/* A call of the next instruction only reads the instruction pointer. */
	if (!shape->is_far && (shape->kind == ITRACE_INSN_CALL_INDIRECT ||
			       (shape->kind == ITRACE_INSN_CALL && target != shape->end)))
		push_return(flow, shape->end);
}

/* Returns whether the block's last instruction has turned tracing off. */
static bool ends_tracing(struct pt_flow *flow, struct code_block *block)
{
	uint64_t to = flow->event.ip_suppressed ? 0 : flow->event.variant.disabled.ip;
	const struct code_shape shape = block->shape;

	if (is_direct(&shape) && !to && flow->filtered) {
		to = leaves_filter(flow, shape.target) ? shape.target : 0;
		/* The search may have ended the block's span. */
		block = block_at(flow, flow->ip);
		if (!block)
			return false;
	}
	if (shape.kind == ITRACE_INSN_JUMP_CONDITIONAL ? to != shape.target && to != shape.end :
	    !needs_trace(&shape) && (!is_direct(&shape) || to != shape.target))
		return false;
	if (shape.kind == ITRACE_INSN_RETURN && !shape.is_far)
		pop_return(flow);
	branch(flow, block, to);
	pass_event(flow);
	return true;
}

/* Returns whether that has dealt with the block. */
static bool seek_event(struct pt_flow *flow, struct code_block *block)
{
	int index = code_block_index(block, event_ip(&flow->event));

	if (index >= 0) {
		if (flow->event.type != ptev_exec_mode)
			track_run(flow->track, block, index);
		pass_event(flow);
		return true;
	}
	if (!needs_trace(&block->shape))
		return false;
	lose(flow, ITRACE_LOST_DAMAGED);
	return true;
}

/* Brent's method, since the last packet */
static bool is_endless(struct pt_flow *flow)
{
	if (flow->loop_steps && flow->ip == flow->loop_ip)
		return true;
	if (!(flow->loop_steps & (flow->loop_steps - 1)))
		flow->loop_ip = flow->ip;
	flow->loop_steps++;
	return false;
}

/* Returns an error of libipt's. The target is 0 if it cannot be known. */
static inline int ask_target(struct pt_flow *flow, const struct code_shape *shape, uint64_t *target)
{
	bool returns = shape->kind == ITRACE_INSN_RETURN && !shape->is_far;
	int taken, err;

	if (shape->kind == ITRACE_INSN_JUMP_CONDITIONAL) {
		err = pt_input_outcome(&flow->input, &taken);
		*target = !err && taken ? shape->target : shape->end;
		return err;
	}
	err = returns ? pt_input_outcome(&flow->input, &taken) : -pte_bad_query;
	if (!err) {
		*target = pop_return(flow);
		return taken ? 0 : -pte_bad_query;
	}
	err = err == -pte_bad_query ? pt_input_target(&flow->input, target) : err;
	if (!err && returns)
		pop_return(flow);
	return err;
}

static void follow(struct pt_flow *flow)
{
	struct code_block *block;
	uint64_t target;
	int err;

	if (flow->ip == flow->next_mode_ip) {
		flow->mode = flow->next_mode;
		flow->next_mode_ip = 0;
	}
	if (flow->has_event && event_ip(&flow->event) == flow->ip) {
		pass_event(flow);
		return;
	}
	block = block_at(flow, flow->ip);
	if (block && flow->has_event && flow->event.type == ptev_disabled) {
		if (ends_tracing(flow, block))
			return;
		block = block_at(flow, flow->ip);
	}
	if (!block) {
		lose(flow, flow->track->lack);
		return;
	}
	if (flow->has_event && seek_event(flow, block))
		return;
	if (!needs_trace(&block->shape)) {
		target = is_direct(&block->shape) ? block->shape.target : block->shape.end;
		if (is_endless(flow)) {
			lose(flow, ITRACE_LOST_DAMAGED);
			return;
		}
		branch(flow, block, target);
		flow->ip = target;
		return;
	}
	err = ask_target(flow, &block->shape, &target);
	if (err == -pte_bad_query)
		lose(flow, ITRACE_LOST_DAMAGED);
	if (err)
		return;
	branch(flow, block, target);
	/* On the way back from the kernel, the thread must be the right one. */
	if (block->shape.is_far)
		flow->untimed = BRANCHES_PER_TIME;
	take_packet(flow, target);
	flow->ip = target;
	/* It is the return from a call that was lost. */
	if (!target)
		lose(flow, flow->last_gap ?: ITRACE_LOST_DAMAGED);
}

/* Passes over the trace up to the next packet that gives an address. */
static void skip(struct pt_flow *flow)
{
	uint64_t target;
	int taken, err;

	if (flow->has_event) {
		pass_event(flow);
		return;
	}
	if (!flow->track->gap)
		lose(flow, ITRACE_LOST_DAMAGED);
	if (pt_input_outcome(&flow->input, &taken) != -pte_bad_query)
		return;
	err = pt_input_target(&flow->input, &target);
	if (!err)
		start_at(flow, target, false);
	else if (err == -pte_bad_query)
		pt_input_fail(&flow->input, err);
}

static bool synchronize(struct pt_flow *flow)
{
	struct pt_input *input = &flow->input;
	uint32_t gap;
	bool more;

	if (flow->ip)
		take_time(flow, true);
	if (input->status < 0 && input->status != REPEATED)
		lose(flow, ITRACE_LOST_DAMAGED);
	more = pt_input_sync(input, &gap);
	if (gap)
		lose(flow, gap);
	if (!more && flow->ip && input->hole_reason != ITRACE_LOST_OVERWRITTEN)
		lose(flow, ITRACE_LOST_MISSING);
	return more;
}

bool pt_flow_step(struct pt_flow *flow)
{
	int status = flow->input.status;

	if (!flow->has_event && status && status != pts_ip_suppressed) {
		if (status < 0 || !(status & pts_event_pending))
			return synchronize(flow);
		take_event(flow);
	} else if (flow->ip) {
		follow(flow);
	} else {
		skip(flow);
	}
	return true;
}

#endif
