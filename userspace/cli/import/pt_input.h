/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Feeds an Intel PT buffer to libipt's query decoder, a window at a time. That
 * decoder turns cycles into time, so a packet decoder follows it to count them.
 */
#ifndef CLI_IMPORT_PT_INPUT_H
#define CLI_IMPORT_PT_INPUT_H

#include <intel-pt.h>

#include "cli/import/library.h"
#include "cli/import/queue.h"

extern struct libipt {
	LIBRARY_FUNCTION(pt_cpu_errata);
	LIBRARY_FUNCTION(pt_pkt_alloc_decoder);
	LIBRARY_FUNCTION(pt_pkt_free_decoder);
	LIBRARY_FUNCTION(pt_pkt_get_offset);
	LIBRARY_FUNCTION(pt_pkt_next);
	LIBRARY_FUNCTION(pt_pkt_sync_set);
	LIBRARY_FUNCTION(pt_qry_alloc_decoder);
	LIBRARY_FUNCTION(pt_qry_cond_branch);
	LIBRARY_FUNCTION(pt_qry_event);
	LIBRARY_FUNCTION(pt_qry_free_decoder);
	LIBRARY_FUNCTION(pt_qry_get_offset);
	LIBRARY_FUNCTION(pt_qry_indirect_branch);
	LIBRARY_FUNCTION(pt_qry_sync_set);
	LIBRARY_FUNCTION(pt_qry_time);
} libipt;

struct pt_input {
	/* Set by the caller */
	struct queue *queue;
	struct pt_config config;
	bool metered;		/* the packet decoder is wanted */
	uint32_t hole_reason;	/* for a gap where bytes are missing */

	struct pt_query_decoder *queries;
	int status;		/* of the last query */
	uint64_t cycles;	/* up to the last query's packet, since the caller last took them */

	/* The rest is the input's own. */
	struct pt_packet_decoder *packets;
	unsigned int outcomes;	/* of branches, which the packet decoder has passed */
	uint8_t *window;
	size_t capacity;
	size_t filled;
	size_t size;		/* the rest begins the next window */
	size_t next_sync;	/* where the search for a PSB goes on */
	uint64_t window_offset;
	uint64_t loss;		/* the next offset after which the buffer had no room */
	uint32_t gap;		/* the reason for one after this window, or 0 */
};

void libipt_load(void);

void pt_input_open(struct pt_input *input);
void pt_input_close(struct pt_input *input);
/*
 * Goes on at a PSB: after a window's end, or after an error. Sets *@gap if trace is missing or
 * was passed over before it. Returns false at the end.
 */
bool pt_input_sync(struct pt_input *input, uint32_t *gap);
/* Gives up on the trace until the next PSB. */
void pt_input_fail(struct pt_input *input, int err);

/* Each returns a negative error of libipt's, or else updates the status. */
int pt_input_outcome(struct pt_input *input, int *taken);
int pt_input_target(struct pt_input *input, uint64_t *ip);
int pt_input_event(struct pt_input *input, struct pt_event *event);
/* Once the flow has got to an event: moves the count of cycles on to its packet. */
void pt_input_reach(struct pt_input *input, enum pt_packet_type type);
/* The buffer's offset of the last byte that the packet decoder has read */
uint64_t pt_input_offset(const struct pt_input *input);

#endif
