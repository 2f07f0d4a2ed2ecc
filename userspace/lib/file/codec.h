/* SPDX-License-Identifier: LGPL-2.1 */
/* One function describes a structure both for saving and for loading it. */
#ifndef LIB_FILE_CODEC_H
#define LIB_FILE_CODEC_H

#include "lib/file/stream.h"

/* A failure sticks, so it is enough to ask codec_error() at the end. */
struct codec {
	struct vector *out;	/* NULL when loading */
	struct cursor in;
	int error;
};

static inline struct codec codec_saving(struct vector *out)
{
	return (struct codec){ .out = out };
}

static inline struct codec codec_loading(const struct vector *data)
{
	return (struct codec){ .in = cursor_over((struct bytes){ data->items, data->count }) };
}

static inline int codec_error(const struct codec *codec)
{
	return codec->error ?: codec->in.bad ? fail(EUCLEAN, "the trace's index is damaged") : 0;
}

static inline bool codec_ok(const struct codec *codec)
{
	return !codec->error && !codec->in.bad;
}

/* Returns @memory, which is NULL if that has run out. */
static inline void *codec_need(struct codec *codec, void *memory)
{
	if (!memory)
		codec->error = out_of_memory();
	return memory;
}

/* These save their argument and return it, or else return what they have loaded. */
static inline uint64_t codec_number(struct codec *codec, uint64_t number)
{
	if (!codec->out)
		return get_number(&codec->in);
	codec->error = codec->error ?: put_number(codec->out, number);
	return number;
}

static inline struct bytes codec_string(struct codec *codec, struct bytes string)
{
	if (!codec->out)
		return get_string(&codec->in);
	codec->error = codec->error ?: put_string(codec->out, string);
	return string;
}

/* Of items that take a byte or more each */
static inline size_t codec_count(struct codec *codec, size_t count)
{
	return codec->out ? codec_number(codec, count) :
			    get_at_most(&codec->in, codec->in.end - codec->in.at);
}

#define codec_field(codec, field)	((field) = codec_number(codec, field))

/* The count, so that a loop can then describe the items. When loading they are zeroed. */
static inline void *codec_vector(struct codec *codec, struct vector *vector, size_t size)
{
	size_t count = codec_count(codec, vector->count);

	if (!codec->out) {
		vector->count = 0;
		codec_need(codec, vector_extend(vector, count, size));
	}
	return vector->items;
}

#endif
