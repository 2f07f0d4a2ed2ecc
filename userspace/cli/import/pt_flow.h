/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Walks the code block by block, and asks libipt where each branch went. Its own
 * flow decoders are of less use here: where code is missing, as the kernel's often
 * is, they skip to the next PSB and not just to the next branch into known code.
 */
#ifndef CLI_IMPORT_PT_FLOW_H
#define CLI_IMPORT_PT_FLOW_H

#include "cli/import/pt_input.h"

/* As deep as the processor's, against which it compresses returns */
#define PT_RETURNS	64

struct pt_flow {
	/* Set by the caller, as is the start of @input */
	struct pt_input input;
	bool by_fragments;	/* which tell the thread, or bound the time */
	bool filtered;		/* by address */
	uint64_t latest_time;	/* any later one is damage */

	/* The rest is the flow's own. */
	struct track *track;
	uint64_t ip;		/* 0 while tracing is off or the place is unknown */
	enum pt_exec_mode mode;
	enum pt_exec_mode next_mode;
	uint64_t next_mode_ip;
	bool in_guest;
	uint32_t last_gap;	/* why @returns may lack some */
	bool has_event;		/* that the flow has yet to get to */
	struct pt_event event;
	uint64_t returns[PT_RETURNS];
	unsigned int return_top;
	unsigned int return_count;
	unsigned int untimed;	/* branches since the time was last asked for */
	/* To find a loop that needs no trace, and so would never end */
	uint64_t loop_ip;
	uint64_t loop_steps;
};

/* Takes one block or event. Returns false at the end of the trace. */
bool pt_flow_step(struct pt_flow *flow);

#endif
