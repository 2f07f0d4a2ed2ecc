// SPDX-License-Identifier: GPL-2.0
#if __has_include("intel-pt.h")

#include "cli/import/pt_input.h"
#include "support/list.h"

#define WINDOW_SIZE	(64 * 1024)
/* Twice the most that lies between two PSBs */
#define WINDOW_MAX	(128 * MIB)

static const uint8_t psb[] = { 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82 };

struct libipt libipt;

void libipt_load(void)
{
	void *library = library_open("libipt", LIBIPT_VERSION_MAJOR, "Intel PT");

	library_bind(libipt, library, pt_cpu_errata);
	library_bind(libipt, library, pt_pkt_alloc_decoder);
	library_bind(libipt, library, pt_pkt_free_decoder);
	library_bind(libipt, library, pt_pkt_get_offset);
	library_bind(libipt, library, pt_pkt_next);
	library_bind(libipt, library, pt_pkt_sync_set);
	library_bind(libipt, library, pt_qry_alloc_decoder);
	library_bind(libipt, library, pt_qry_cond_branch);
	library_bind(libipt, library, pt_qry_event);
	library_bind(libipt, library, pt_qry_free_decoder);
	library_bind(libipt, library, pt_qry_get_offset);
	library_bind(libipt, library, pt_qry_indirect_branch);
	library_bind(libipt, library, pt_qry_sync_set);
	library_bind(libipt, library, pt_qry_time);
}

/* The first PSB from @from on, or else @end. An address before one may end in its pattern. */
static size_t find_psb(const struct pt_input *input, size_t from, size_t end)
{
	const uint8_t *found = memmem(input->window + from, end - from, psb, sizeof(psb));

	if (!found)
		return end;
	while (found + 2 + sizeof(psb) <= input->window + end && !memcmp(found + 2, psb, sizeof(psb)))
		found += 2;
	return found - input->window;
}

/* The last that is not at the start and is surely whole, or else 0 */
static size_t last_psb(const struct pt_input *input)
{
	size_t last = 0;

	for (size_t at = find_psb(input, 0, input->filled); at + sizeof(psb) + 2 <= input->filled;
	     at = find_psb(input, at + sizeof(psb), input->filled))
		last = at;
	return last;
}

static void fill_window(struct pt_input *input)
{
	struct queue *queue = input->queue;

	for (;;) {
		input->filled += queue_read(queue, input->window + input->filled,
					    input->capacity - input->filled, input->loss);
		input->size = input->filled < input->capacity ? input->filled : last_psb(input);
		if (input->size || input->filled < input->capacity)
			break;
		if (input->capacity == WINDOW_MAX) {
			input->size = input->filled;
			break;
		}
		input->capacity *= 2;
		input->window = need(realloc(input->window, input->capacity));
	}
	while (input->size == input->filled && input->loss <= queue->offset) {
		input->gap = ITRACE_LOST_FULL;
		input->loss = queue_next_loss(queue);
	}
}

static void free_decoders(struct pt_input *input)
{
	libipt.pt_qry_free_decoder(input->queries);
	libipt.pt_pkt_free_decoder(input->packets);
	input->queries = NULL;
	input->packets = NULL;
}

static bool next_window(struct pt_input *input, uint32_t *gap)
{
	struct queue *queue = input->queue;

	free_decoders(input);
	input->filled -= input->size;
	memmove(input->window, input->window + input->size, input->filled);
	*gap = input->gap ?: *gap;
	input->gap = 0;
	if (!input->filled && !queue_has_more(queue))
		return false;
	if (!input->filled && queue->offset < queue->piece.offset) {
		*gap = *gap ?: input->hole_reason;
		queue->offset = queue->piece.offset;
	}
	input->window_offset = queue->offset - input->filled;
	input->next_sync = 0;
	fill_window(input);
	if (!input->size)
		return true;
	input->config.begin = input->window;
	input->config.end = input->window + input->size;
	input->queries = need(libipt.pt_qry_alloc_decoder(&input->config));
	input->packets = need(libipt.pt_pkt_alloc_decoder(&input->config));
	return true;
}

void pt_input_reach(struct pt_input *input, enum pt_packet_type type)
{
	struct pt_packet packet;

	while (input->metered && libipt.pt_pkt_next(input->packets, &packet, sizeof(packet)) > 0) {
		if (packet.type == ppt_cyc) {
			input->cycles += packet.payload.cyc.value;
		} else if (packet.type == ppt_tnt_8 || packet.type == ppt_tnt_64) {
			input->outcomes += packet.payload.tnt.bit_size;
			if (type == ppt_tnt_8 && input->outcomes)
				return;
		} else if (packet.type == type) {
			return;
		}
	}
}

static bool is_padding(const uint8_t *bytes, size_t size)
{
	return !size || (!bytes[0] && !memcmp(bytes, bytes + 1, size - 1));
}

bool pt_input_sync(struct pt_input *input, uint32_t *gap)
{
	*gap = 0;
	if (input->queries && input->status >= 0) {
		pt_input_reach(input, ppt_invalid);
		input->next_sync = input->size;
	}
	for (;;) {
		size_t at = find_psb(input, input->next_sync, input->size);

		if (!input->next_sync && !is_padding(input->window, at))
			*gap = *gap ?: ITRACE_LOST_DAMAGED;
		if (at == input->size) {
			if (!next_window(input, gap))
				return false;
			continue;
		}
		input->next_sync = at + sizeof(psb);
		input->status = libipt.pt_qry_sync_set(input->queries, &(uint64_t){ 0 }, at);
		libipt.pt_pkt_sync_set(input->packets, at);
		input->outcomes = 0;
		if (input->status >= 0)
			return true;
		if (input->status == -pte_eos) {
			pt_input_reach(input, ppt_invalid);
			input->next_sync = input->size;
		} else {
			*gap = *gap ?: ITRACE_LOST_DAMAGED;
		}
	}
}

void pt_input_fail(struct pt_input *input, int err)
{
	uint64_t offset;

	/* The PSBs that it has passed must not be used again. */
	if (libipt.pt_qry_get_offset(input->queries, &offset) >= 0 && offset > sizeof(psb))
		input->next_sync = MAX(input->next_sync, MIN(offset, input->size) - sizeof(psb) + 1);
	input->status = err;
}

/* What does not fit the next packet, and the end of the window, leave the decoder as it was. */
static int take_status(struct pt_input *input, int status)
{
	if (status >= 0)
		input->status = status;
	else if (status == -pte_eos)
		input->status = pts_eos;
	else if (status != -pte_bad_query)
		pt_input_fail(input, status);
	return status;
}

int pt_input_outcome(struct pt_input *input, int *taken)
{
	int status = take_status(input, libipt.pt_qry_cond_branch(input->queries, taken));

	if (status < 0)
		return status;
	/* A count is that of the first branch of its packet. */
	if (!input->outcomes)
		pt_input_reach(input, ppt_tnt_8);
	input->outcomes -= !!input->outcomes;
	return 0;
}

int pt_input_target(struct pt_input *input, uint64_t *ip)
{
	int status = take_status(input, libipt.pt_qry_indirect_branch(input->queries, ip));

	if (status < 0)
		return status;
	if (status & pts_ip_suppressed)
		*ip = 0;
	pt_input_reach(input, ppt_tip);
	return 0;
}

int pt_input_event(struct pt_input *input, struct pt_event *event)
{
	int status = take_status(input, libipt.pt_qry_event(input->queries, event, sizeof(*event)));

	return MIN(status, 0);
}

uint64_t pt_input_offset(const struct pt_input *input)
{
	uint64_t offset = 1;

	libipt.pt_pkt_get_offset(input->packets, &offset);
	return input->window_offset + offset - 1;
}

void pt_input_open(struct pt_input *input)
{
	input->capacity = WINDOW_SIZE;
	input->window = new_items(uint8_t, input->capacity);
	input->loss = queue_next_loss(input->queue);
	input->status = pts_eos;
}

void pt_input_close(struct pt_input *input)
{
	free_decoders(input);
	free(input->window);
}

#endif
