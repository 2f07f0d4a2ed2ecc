// SPDX-License-Identifier: LGPL-2.1
#include <inttypes.h>

#include "lib/decode/crew.h"
#include "lib/decode/seek.h"

static void forget_all(struct decoder *decoder)
{
	crew_stop(decoder);
	decoder->replay.running = NULL;
	decoder->replay.losing_all = NULL;
	decoder->replay.losing_vectors = NULL;
	decoder->run = (struct run){};
	decoder->chunk = (struct chunk){};
	decoder->records = (struct cursor){};
	decoder->strand = NULL;
	decoder->event = (struct itrace_event){ .size = sizeof(decoder->event) };
	decoder->left = 0;
	decoder->position = 0;
	decoder->strands_finished = 0;
	decoder->gaps = (struct gaps){ .list = decoder->gaps.list };
	decoder->gaps.list.count = 0;
	decoder->cpu_counts = (struct itrace_counts){};
	spans_forget(&decoder->spans);
	threads_forget(&decoder->threads);
	if (jits_rewind(&decoder->objects.jits))
		code_clear(&decoder->spans.code);
}

int decoder_restart(struct decoder *decoder, size_t cut)
{
	const struct layout *layout = &decoder->input.layout;
	struct vector rest = {};
	int err = vector_append(&rest, layout->tracks.items, layout->tracks.count,
				sizeof(struct track));

	forget_all(decoder);
	decoder->cut = cut;
	decoder->catching_up = cut;
	for (size_t i = 0; cut && i < rest.count; i++) {
		struct track *track = (struct track *)rest.items + i;

		track->first = track_start_for(track, &layout_cut(layout, cut)->slice->first);
		decoder->position += track->first->before;
	}
	err = err ?: merge_start(&decoder->merge, rest.items, rest.count);
	if (cut && layout->instructions)
		decoder->merge.done = (double)decoder->position / layout->instructions * layout->bytes;
	free(rest.items);
	return err;
}

int decoder_catch_up(struct decoder *decoder)
{
	int result;

	if (!decoder->catching_up)
		return 0;
	merge_pause_at(&decoder->merge,
		       &layout_cut(&decoder->input.layout, decoder->cut)->slice->first);
	do
		result = decode_item(decoder);
	while (result > 0);
	merge_pause_at(&decoder->merge, NULL);
	return result;
}

bool decoder_is_near(const struct decoder *decoder, uint64_t position, size_t cut)
{
	if (position <= decoder->position || decoder->catching_up || decoder->condensed)
		return false;
	return !cut || compare_orders(&layout_cut(&decoder->input.layout, cut)->slice->first,
				      &decoder->merge.last) <= 0;
}

int refuse_position(uint64_t position, uint64_t length)
{
	return fail(ERANGE, "position %" PRIu64 " is beyond the trace, which has %" PRIu64 " instructions",
		    position, length);
}

struct decoder *scout_create(const struct input *input)
{
	struct decoder *scout = calloc(1, sizeof(*scout));
	int err = scout ? input_share(&scout->input, input, &scout->log) : out_of_memory();

	if (!err) {
		scout->input.symbols.count = 0;
		scout->input.jits.count = 0;
		scout->input.jit_logs.count = 0;
		/* Or it would look for JIT compilers' files. */
		scout->input.has_recording = true;
		err = objects_init(&scout->objects, &scout->input, NULL) ?: decoder_begin(scout);
	}
	if (!err)
		return scout;
	scout_destroy(scout);
	return NULL;
}

void scout_destroy(struct decoder *scout)
{
	if (scout)
		decoder_close(scout);
	free(scout);
}

static struct decoder *scout_of(struct decoder *decoder)
{
	if (!decoder->scout)
		decoder->scout = scout_create(&decoder->input);
	if (decoder->scout) {
		decoder->scout->input.progress = decoder->input.progress;
		decoder->scout->input.progress_context = decoder->input.progress_context;
	}
	return decoder->scout;
}

/* Decodes whole runs, until it has had all before @position or the trace ends. */
static int scout_until(struct decoder *scout, uint64_t position)
{
	int result = 1;

	scout->wanted = position;
	while (result > 0 && scout->position < position)
		result = decode_item(scout);
	scout->wanted = UINT64_MAX;
	merge_end_progress(&scout->merge);
	return MIN(result, 0);
}

int decoder_find_length(struct decoder *decoder, uint64_t *length)
{
	if (!decoder->input.layout.irregular) {
		*length = decoder->input.layout.instructions;
		return 0;
	}
	if (!decoder->has_length) {
		struct decoder *scout = scout_of(decoder);
		int err = scout ? scout_until(scout, UINT64_MAX) : out_of_memory();

		if (err)
			return err;
		decoder->length = scout->position;
		decoder->has_length = true;
	}
	*length = decoder->length;
	return 0;
}

int decoder_find_stretch_end(struct decoder *decoder, uint64_t position, uint64_t *end)
{
	size_t cut = layout_cut_before(&decoder->input.layout, position);
	struct decoder *scout = scout_of(decoder);
	const struct strand *strand;
	int result;

	if (!scout)
		return out_of_memory();
	result = (decoder_is_near(scout, position, cut) ? 0 : decoder_restart(scout, cut)) ?:
		 scout_until(scout, position);
	if (result)
		return result;
	strand = strand_of(&scout->threads, &decoder->chunk);
	if (!strand)
		return out_of_memory();
	scout->watch = (struct stretch_watch){ strand, decoder->strand->stretch.stamp, UINT64_MAX };
	do
		result = decode_item(scout);
	while (result > 0 && scout->watch.strand && !strand->ended);
	merge_end_progress(&scout->merge);
	scout->watch.strand = NULL;
	*end = scout->watch.end;
	return MIN(result, 0);
}

/* A seek may have passed over that instruction, and then it is sought ever further back. */
uint64_t decoder_thread_position(struct decoder *decoder)
{
	struct strand *strand = decoder->strand;
	size_t cut = decoder->cut;

	for (size_t step = 1; cut && !strand->position; step *= 2) {
		struct decoder *scout = scout_of(decoder);
		const struct strand *seen;

		cut -= MIN(cut, step);
		if (!scout || decoder_restart(scout, cut) || scout_until(scout, decoder->position))
			break;
		seen = strand_of(&scout->threads, &decoder->chunk);
		strand->position = seen ? seen->position : 0;
	}
	return strand->position ?: decoder->position;
}
