// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "resolve/inlined.h"
#include "resolve/isa.h"
#include "resolve/region.h"

/* The module tells the copies of one frame apart by their numbers modulo this. */
#define COPY_MODULUS	64

/* For a copy its number, and for a host how many of its copies have one */
struct numbered {
	struct bytes key;
	uint64_t number;
};

static struct numbered *numbered(struct image *image, const Dwarf_Die *die)
{
	return need(table_get(&image->copy_numbers, &die->addr, sizeof(die->addr),
			      sizeof(struct numbered)));
}

/* The same for every rule, and consecutive modulo COPY_MODULUS within a host */
static uint64_t copy_number(struct image *image, const struct host *host, const struct copy *copy)
{
	struct numbered *entry = numbered(image, &copy->die);

	if (!entry->number)
		entry->number = ++image->copy_count * COPY_MODULUS +
				numbered(image, &host->die)->number++ % COPY_MODULUS;
	return entry->number;
}

/* Whether the function has given up its frame, and runs straight on to its return */
static bool is_frameless(const struct flow *flow, const struct node *node)
{
	while (node + 1 < flow_end(flow) && node->kind <= NODE_NOP && !node->moves_stack)
		node++;
	return node->kind == NODE_RETURN;
}

/* ARG and OFFSET, or NULL */
static char *frame_text(const struct flow *flow, const struct node *node)
{
	struct frame_address frame = { .base = flow->isa->stack_pointer };
	char *operand, *text;

	if (!(flow->isa->bare_epilogues && is_frameless(flow, node)) &&
	    !frame_address_at(flow->image, node->address, &frame))
		return NULL;
	operand = flow->isa->frame_operand(&frame);
	text = operand ? text_of("%s %" PRId64, operand, frame.offset) : NULL;
	free(operand);
	return text;
}

void find_copy_events(struct vector *events, struct image *image, const struct host *host)
{
	Dwarf_Die function = host->die;
	struct vector borders = {};
	const struct border *border;
	bool whole = true;
	struct flow flow;

	flow_build(&flow, image, &function);
	find_borders(&borders, &flow, host);
	for_each_item(border, &borders) {
		char *frame = frame_text(&flow, border->node);

		whole &= !!frame;
		if (frame)
			*append(events, struct copy_event) = (struct copy_event){
				border->node->address, border->enters,
				text_of(" %" PRIu64 " %s", copy_number(image, host, border->copy),
					frame),
			};
		free(frame);
	}
	if (!whole)
		say("warning: %s of %s lacks call frame information, so calls inlined there may be missed",
		    function_before(image, host->address)->name, image->path);
	free(borders.items);
	flow_destroy(&flow);
}
