// SPDX-License-Identifier: LGPL-2.1
/* The tracker, as the index keeps it for the start of each segment. */
#include "lib/history/tracker.h"

struct checkpoint {
	struct codec codec;
	struct tracker *tracker;
	struct store *store;
	const struct vector *objects;	/* when loading */
};

void code_mapping(struct codec *codec, struct itrace_mapping *mapping, const struct vector *objects)
{
	uint64_t number = codec_number(codec, mapping->object ? mapping->object->index + 1 : 0);

	codec_field(codec, mapping->start);
	codec_field(codec, mapping->length);
	codec_field(codec, mapping->file_offset);
	codec_field(codec, mapping->flags);
	if (codec->out || !number)
		return;
	if (number > objects->count)
		cursor_reject(&codec->in);
	else
		mapping->object = ((const struct itrace_object **)objects->items)[number - 1];
}

static void code_areas(struct codec *codec, struct vector *areas, const struct vector *objects)
{
	struct area *all = codec_vector(codec, areas, sizeof(*all));

	for (size_t i = 0; i < areas->count; i++) {
		code_mapping(codec, &all[i].public, objects);
		codec_field(codec, all[i].notes);
		all[i].sealed = codec_number(codec, all[i].sealed + 1) - 1;
	}
}

/* Mappings seldom change, so checkpoints share them. */
static int code_contents(struct checkpoint *checkpoint, struct space *space)
{
	struct codec *outer = &checkpoint->codec, codec;
	struct vector data = {};
	int err = 0;

	if (!outer->out) {
		code_blob(outer, &space->saved);
		err = codec_error(outer) ?: store_get(checkpoint->store, space->saved, &data);
	}
	if (!err && (!outer->out || !space->saved.size)) {
		codec = outer->out ? codec_saving(&data) : codec_loading(&data);
		code_areas(&codec, &space->areas, checkpoint->objects);
		code_areas(&codec, &space->unsteady, checkpoint->objects);
		err = codec_error(&codec);
		if (!err && outer->out)
			err = store_put(checkpoint->store, &data, &space->saved);
	}
	if (outer->out)
		code_blob(outer, &space->saved);
	free(data.items);
	return err;
}

static void code_space(struct checkpoint *checkpoint, void *entry)
{
	struct codec *codec = &checkpoint->codec;
	struct space *space = entry;

	memcpy(&space->id, space->key.data, sizeof(space->id));
	codec_field(codec, space->processes);
	codec_field(codec, space->born);
	codec_field(codec, space->page);
	codec_field(codec, space->brk);
	codec_field(codec, space->list_end);
	codec_field(codec, space->listed);
	codec_field(codec, space->informed);
	codec_field(codec, space->stale);
	codec_field(codec, space->escaped);
	codec_field(codec, space->living);
	codec_field(codec, space->unseen);
	codec_field(codec, space->filtered);
	codec->error = codec->error ?: code_contents(checkpoint, space);
}

/* An entry of @table, which has been described already */
static void *code_link(struct codec *codec, const struct table *table, uint32_t key)
{
	void *entry;

	codec_field(codec, key);
	entry = table_find(table, &key, sizeof(key));
	if (!entry)
		cursor_reject(&codec->in);
	return entry;
}

static void code_process(struct checkpoint *checkpoint, void *entry)
{
	struct codec *codec = &checkpoint->codec;
	struct tracked_process *process = entry;

	memcpy(&process->pid, process->key.data, sizeof(process->pid));
	codec_field(codec, process->living);
	codec_field(codec, process->since);
	process->ended = ITRACE_NOWHERE;
	process->space = code_link(codec, &checkpoint->tracker->spaces,
				   codec->out ? process->space->id : 0);
}

static void code_resident(struct checkpoint *checkpoint, void *entry)
{
	struct codec *codec = &checkpoint->codec;
	struct resident *resident = entry;
	struct bytes name = { (uint8_t *)resident->name, strlen(resident->name) };

	memcpy(&resident->tid, resident->key.data, sizeof(resident->tid));
	resident->ended = codec_number(codec, resident->ended + 1) - 1;
	codec_field(codec, resident->unseen);
	codec_field(codec, resident->filtered);
	codec_field(codec, resident->has_run);
	name = codec_string(codec, name);
	memmove(resident->name, name.data, MIN(name.size, sizeof(resident->name) - 1));
	resident->process = code_link(codec, &checkpoint->tracker->processes,
				      codec->out ? resident->process->pid : 0);
}

/* Its keys are uint32_t. */
static void code_table(struct checkpoint *checkpoint, struct table *table, size_t size,
		       void (*code)(struct checkpoint *checkpoint, void *entry))
{
	struct codec *codec = &checkpoint->codec;
	size_t at = 0;

	while (codec_ok(codec)) {
		struct bytes *entry = codec->out ? table_next(table, &at) : NULL;
		uint32_t key = 0;

		if (!codec_number(codec, !!entry))
			return;
		if (entry)
			memcpy(&key, entry->data, sizeof(key));
		codec_field(codec, key);
		entry = entry ?: codec_need(codec, table_get(table, &key, sizeof(key), size));
		if (entry)
			code(checkpoint, entry);
	}
}

static int code_tracker(struct checkpoint *checkpoint)
{
	struct tracker *tracker = checkpoint->tracker;

	codec_field(&checkpoint->codec, tracker->last_space);
	code_table(checkpoint, &tracker->spaces, sizeof(struct space), code_space);
	code_table(checkpoint, &tracker->processes, sizeof(struct tracked_process), code_process);
	code_table(checkpoint, &tracker->residents, sizeof(struct resident), code_resident);
	return codec_error(&checkpoint->codec);
}

int tracker_save(struct tracker *tracker, struct store *store, struct blob *blob)
{
	struct vector data = {};
	int err;

	tracker_sweep(tracker);
	err = code_tracker(&(struct checkpoint){ codec_saving(&data), tracker, store, NULL }) ?:
	      store_put(store, &data, blob);
	free(data.items);
	return err;
}

int tracker_load(struct tracker *tracker, struct store *store, struct blob blob,
		 const struct vector *objects)
{
	struct vector data = {};
	int err = store_get(store, blob, &data);

	tracker_clear(tracker);
	err = err ?: code_tracker(&(struct checkpoint){ codec_loading(&data), tracker, store,
							objects });
	if (err)
		tracker_clear(tracker);
	free(data.items);
	return err;
}
