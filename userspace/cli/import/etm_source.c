// SPDX-License-Identifier: GPL-2.0
#if __has_include("opencsd/c_api/opencsd_c_api.h")

#include "cli/import/etm_source.h"

#define INSN_SIZE	4

static void enter_thread(struct etm_source *source, uint32_t pid, uint32_t tid)
{
	struct track *track = source->track;

	track_enter(track, tid == NO_ID ? NULL :
		    tasks_get(&track->system->tasks, pid, tid, source->cpu));
}

static bool names_threads(const struct etm_source *source)
{
	return source->queue->per_cpu &&
	       source->registers[ETM_CONFIGR] & (ETM_CONFIGR_CONTEXT_ID | ETM_CONFIGR_VMID_IS_ID);
}

/* Other CPUs' trace may be in the same buffer, and perf's records do not say whose that is. */
static void enter_recorded_thread(struct etm_source *source)
{
	const struct queue *queue = source->queue;

	enter_thread(source, queue->pid, source->track == &queue->track ? queue->tid : NO_ID);
}

void etm_source_begin(struct etm_source *source, const struct queue *queue, struct track *track)
{
	source->queue = queue;
	source->track = track;
	source->in_user_mode = true;
	if (names_threads(source))
		track_enter(track, NULL);
	else
		enter_recorded_thread(source);
	track_bounds(track, queue->fragment_began, queue->fragment.time);
}

static void take_context(struct etm_source *source, const ocsd_pe_context *context)
{
	bool by_vmid = source->registers[ETM_CONFIGR] & ETM_CONFIGR_VMID_IS_ID;
	uint32_t tid = by_vmid ? context->vmid : context->context_id;

	source->in_user_mode = !context->el_valid || context->exception_level == ocsd_EL0;
	if (!names_threads(source) || !(by_vmid ? context->vmid_valid : context->ctxt_id_valid))
		return;
	/* Not every kernel puts the thread there, and the idle task has no user mode. */
	if (!tid && source->in_user_mode)
		enter_recorded_thread(source);
	else
		enter_thread(source, NO_ID, tid);
}

/* A hypervisor or firmware has addresses that look like a process's. */
static bool is_foreign(const struct etm_source *source, uint64_t address)
{
	return !source->in_user_mode && !is_kernel_address(address);
}

size_t etm_source_read(struct etm_source *source, uint64_t address, uint8_t *to, size_t size)
{
	struct bytes code = {};

	/* OpenCSD would keep any more, and use it for another process. */
	size = MIN(size, INSN_SIZE);
	if (is_foreign(source, address))
		track_lack(source->track, LACKS_HOST);
	else
		code = track_bytes(source->track, address, to, size);
	if (code.size)
		memmove(to, code.data, code.size);
	return code.size;
}

static void take_range(struct track *track, const ocsd_generic_trace_elem *range)
{
	uint64_t at = range->st_addr;

	track_arrive(track, at);
	if (range->isa != ocsd_isa_aarch64) {
		track_lack(track, LACKS_SUPPORT);
		track_gap(track, track->lack);
		return;
	}
	while (at < range->en_addr) {
		struct code_block *block = track_block(track, at, CODE_A64);
		const struct code_shape *shape = block ? &block->shape : NULL;
		bool branches = shape && shape->kind && shape->kind != ITRACE_INSN_SYSCALL;

		if (!block || (branches && shape->end < range->en_addr)) {
			track_gap(track, block ? ITRACE_LOST_DAMAGED : track->lack);
			return;
		}
		if (!branches || shape->end > range->en_addr || !range->last_instr_exec)
			track_run(track, block, (MIN(shape->end, range->en_addr) - at) / INSN_SIZE);
		else
			track_branch(track, block, range->last_i_type == OCSD_INSTR_BR ? shape->target : 0);
		at = shape->end;
	}
}

static void take_discontinuity(struct track *track, const ocsd_generic_trace_elem *element)
{
	bool turns_on = element->elem_type == OCSD_GEN_TRC_ELEM_TRACE_ON;
	unsync_info_t cause = turns_on ? UNSYNC_UNKNOWN : element->unsync_eot_info;

	if (cause == UNSYNC_OVERFLOW || (turns_on && element->trace_on_reason == TRACE_ON_OVERFLOW))
		track_gap(track, ITRACE_LOST_OVERFLOW);
	else if (cause == UNSYNC_BAD_PACKET)
		track_gap(track, ITRACE_LOST_DAMAGED);
	else if (track->task)
		track_pause(track);
}

void etm_source_take(struct etm_source *source, const ocsd_generic_trace_elem *element)
{
	struct track *track = source->track;
	uint8_t unused[INSN_SIZE];

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
	case OCSD_GEN_TRC_ELEM_EO_TRACE:
		take_discontinuity(track, element);
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		take_context(source, &element->context);
		break;
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		take_range(track, element);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		track_arrive(track, element->st_addr);
		/* To learn why */
		etm_source_read(source, element->st_addr, unused, INSN_SIZE);
		track_gap(track, track->lack);
		break;
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
		track_arrive(track, element->st_addr);
		track_gap(track, ITRACE_LOST_UNSEEN);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		if (element->excep_ret_addr)
			track_arrive(track, element->en_addr);
		break;
	case OCSD_GEN_TRC_ELEM_CYCLE_COUNT:
		/* A count that ends in a gap is that of what is missing. */
		if (!track->gap)
			track_cycles(track, element->cycle_count);
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		if (track->system->has_clock && element->timestamp)
			track_time(track, MIN(ticks_to_ns(&track->system->sink.scale, element->timestamp),
					      track->until));
		break;
	default:
		break;
	}
}

#endif
