/* SPDX-License-Identifier: LGPL-2.1 */
/* What the files that decode records share. */
#ifndef LIB_DECODE_RECORDS_H
#define LIB_DECODE_RECORDS_H

#include "lib/decode/decoder.h"

/*
 * Each of these decodes one record. Those of instructions fill in the run, and
 * decode_event() returns 1 if it has filled in the event. Damage marks the
 * cursor and is not an error.
 */
int decode_run(struct decoder *decoder, enum itrace_form form, uint64_t number);
int decode_digested_run(struct decoder *decoder);
int decode_partial(struct decoder *decoder, struct cursor *record);
int decode_step(struct decoder *decoder, struct cursor *record);
int decode_event(struct decoder *decoder, uint64_t type, struct cursor *record);
/* WINDOW to VALUE, from just after the time */
int decode_scope(struct decoder *decoder, uint64_t type, struct cursor *record);
int decode_memory(struct decoder *decoder, struct cursor *record);
int decode_region(struct decoder *decoder, struct cursor *record);
/* Hands the SYSRET @event what the thread's MEMORY records have said of its call. */
void give_call_writes(struct strand *strand, struct itrace_event *event);

/* It is another CPU's turn, perhaps. */
#define DECODED_TURN	3

/* What the decoder keeps of a chunk while that waits for its turn */
struct bookmark {
	struct span *span;
	struct group *group;
	struct strand *strand;
	uint64_t step_address;
	uint64_t next_id;
	uint64_t left;
	uint64_t time;
};

/* Returns 0 or DECODED_TURN. */
int decode_stamp(struct decoder *decoder, struct cursor *record);
/* The thread's next stretch begins at the decoder's stamp. */
void stretch_begin(struct decoder *decoder, uint64_t lead);
void stretch_put_off(struct decoder *decoder);
void stretch_resume(struct decoder *decoder);
/* Takes up the merge's current turn. Returns 1 with a LOST event, 0, or an error. */
int take_turn(struct decoder *decoder);
/* Any one. After damage the decoder's cursor is all zeroes. */
int decode_record(struct decoder *decoder);
/* Makes the event one of the current chunk, at @time. */
void describe_chunk(struct decoder *decoder, uint64_t time);

int decode_registers(struct decoder *decoder, struct cursor *record);
void get_register_list(struct cursor *record, struct register_list *list);

/* Reads a string, which lasts until the next. NULL if out of memory. */
static inline char *get_text(struct decoder *decoder, struct cursor *record)
{
	struct bytes text = get_string(record);

	free(decoder->text);
	decoder->text = strndup((const char *)text.data, text.size);
	return decoder->text;
}

static inline int emit(struct decoder *decoder, const struct cursor *record,
		       enum itrace_event_type type)
{
	decoder->event.type = type;
	return !record->bad;
}

/* Makes the event a LOST, with arguments as for gap_begin(). Returns 1, or an error. */
int emit_lost(struct decoder *decoder, struct strand *strand, uint32_t reason, uint64_t since);

#endif
