// SPDX-License-Identifier: LGPL-2.1
/* Stamps, at which the decoder may leave one CPU's chunk for another's. */
#include "lib/decode/records.h"

void stretch_begin(struct decoder *decoder, uint64_t lead)
{
	struct strand *strand = decoder->strand;

	if (strand == decoder->watch.strand && decoder->stamp > decoder->watch.stamp) {
		decoder->watch.strand = NULL;
		decoder->watch.end = decoder->stamp - lead;
	}
	strand->stretch = (struct stretch){ decoder->stamp, lead, thread_recorded(strand->thread) };
}

int decode_stamp(struct decoder *decoder, struct cursor *record)
{
	uint64_t stamp_max = MAX(decoder->merge.current->stamp_max, decoder->stamp);
	uint64_t stamp = decoder->stamp + get_at_most(record, stamp_max - decoder->stamp);
	uint64_t lead = get_at_most(record, stamp);

	if (record->bad || !decoder->chunk.stamped)
		return 0;
	decoder->stamp = stamp;
	stretch_begin(decoder, lead);
	return stamp >= decoder->merge.horizon ? DECODED_TURN : 0;
}

void stretch_put_off(struct decoder *decoder)
{
	struct turn *turn = decoder->merge.current;

	*(struct bookmark *)turn->bookmark = (struct bookmark){
		.span = decoder->span,
		.group = decoder->group,
		.strand = decoder->strand,
		.step_address = decoder->step_address,
		.next_id = decoder->next_id,
		.left = decoder->left,
		.time = decoder->event.time,
	};
	turn->records = decoder->records;
	decoder->records = (struct cursor){};
	decoder->left = 0;
	merge_put_off(&decoder->merge, decoder->stamp);
}

void stretch_resume(struct decoder *decoder)
{
	const struct bookmark *bookmark = decoder->merge.current->bookmark;

	decoder->span = bookmark->span;
	decoder->group = bookmark->group;
	decoder->strand = bookmark->strand;
	decoder->step_address = bookmark->step_address;
	decoder->next_id = bookmark->next_id;
	decoder->left = bookmark->left;
	decoder->strand->stale &= decoder->catching_up;
	describe_chunk(decoder, bookmark->time);
}
