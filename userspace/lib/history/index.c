// SPDX-License-Identifier: LGPL-2.1
#include "lib/history/index.h"
#include "lib/symbols/object.h"

static void code_objects(struct index *index, struct codec *codec, struct objects *objects)
{
	size_t count = codec_count(codec, objects->list.count);

	index->objects.count = 0;
	for (size_t i = 0; i < count && codec_ok(codec); i++) {
		const struct itrace_object *object = codec->out ? objects_at(objects, i) : NULL;
		struct bytes key = object ? objects_identity(objects, object)->encoded :
					    (struct bytes){};

		object = objects_by_key(objects, codec_string(codec, key));
		if (!object)
			cursor_reject(&codec->in);
		codec->error = codec->error ?: vector_append(&index->objects, &object, 1,
							     sizeof(void *));
	}
}

int index_code(struct index *index, struct codec *codec, struct objects *objects)
{
	struct segment *segments = codec_vector(codec, &index->segments, sizeof(*segments));
	struct blind_spot *spots = codec_vector(codec, &index->spots, sizeof(*spots));

	if (index->segments.count != index->length / index->step + 1)
		cursor_reject(&codec->in);
	for (size_t i = 0; i < index->segments.count; i++) {
		code_blob(codec, &segments[i].checkpoint);
		code_blob(codec, &segments[i].summary);
		codec_field(codec, segments[i].open_from);
	}
	for (size_t i = 0; i < index->spots.count; i++) {
		codec_field(codec, spots[i].from);
		codec_field(codec, spots[i].to);
		codec_field(codec, spots[i].space);
		codec_field(codec, spots[i].kind);
	}
	codec_field(codec, index->has_accesses);
	code_blob(codec, &index->loads);
	code_objects(index, codec, objects);
	return codec_error(codec);
}

void code_loads(struct codec *codec, struct vector *loads, const struct vector *objects)
{
	struct itrace_load *all = codec_vector(codec, loads, sizeof(*all));

	for (size_t i = 0; i < loads->count; i++) {
		code_mapping(codec, &all[i].mapping, objects);
		codec_field(codec, all[i].pid);
		codec_field(codec, all[i].from);
		codec_field(codec, all[i].to);
	}
}

void index_destroy(struct index *index)
{
	store_destroy(&index->store);
	free(index->segments.items);
	free(index->spots.items);
	free(index->objects.items);
}
