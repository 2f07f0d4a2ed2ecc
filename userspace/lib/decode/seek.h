/* SPDX-License-Identifier: LGPL-2.1 */
/* Starting a decoder anywhere, and decoders that look around for another. */
#ifndef LIB_DECODE_SEEK_H
#define LIB_DECODE_SEEK_H

#include "lib/decode/decoder.h"

/*
 * Goes back to where each CPU began the span that it has at the cut of that number.
 * Until it has come to the cut, the position is too high and threads may have holes.
 */
int decoder_restart(struct decoder *decoder, size_t cut);
/* Decodes on to the cut of the last restart, and gives nothing of that. */
int decoder_catch_up(struct decoder *decoder);
/* Whether decoding on is the best way to @position, whose cut is @cut */
bool decoder_is_near(const struct decoder *decoder, uint64_t position, size_t cut);
/* Fails with -ERANGE. */
int refuse_position(uint64_t position, uint64_t length);

/* A decoder of @input that knows no symbols and tells nobody anything; NULL on failure */
struct decoder *scout_create(const struct input *input);
void scout_destroy(struct decoder *scout);

/* These use the @decoder's scout, and leave it where it is itself. */
int decoder_find_length(struct decoder *decoder, uint64_t *length);
/* Of the current event, which is at @position */
int decoder_find_stretch_end(struct decoder *decoder, uint64_t position, uint64_t *end);
/* The position after the current thread's last instruction, or else the decoder's own */
uint64_t decoder_thread_position(struct decoder *decoder);

#endif
