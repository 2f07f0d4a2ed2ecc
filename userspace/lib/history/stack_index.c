// SPDX-License-Identifier: LGPL-2.1
/*
 * Stacks follow from all that came before, so this takes one pass in sequence. It is made without
 * inlined frames, which follow from the others. If a saved state cannot be used for any reason,
 * the reader goes back to the trace's start.
 */
#include <time.h>

#include "lib/history/index.h"
#include "lib/history/stack_index.h"
#include "lib/stack/saved.h"

#define BUILD_FLAGS	(ITRACE_READ_STACKS | ITRACE_READ_NO_INLINED | ITRACE_READ_NO_INSNS)
/* A state of more bytes than this is saved less often, in proportion. */
#define SHOT_SIZE	(32 * 1024)
#define WAIT_NS		50000000

struct shot {
	uint64_t position;
	size_t cut;
	struct blob stacks;
};

static struct stack_index *index_of(const struct itrace_reader *reader)
{
	return (struct stack_index *)reader->stack_keeper;
}

static uint64_t hash_symbols(const struct symtab *symtab)
{
	const struct itrace_symbol *all = symtab ? symtab->symbols.items : NULL;
	uint64_t hash = symtab ? symtab->segments.count : 0;

	for (size_t i = 0; symtab && i < symtab->symbols.count; i++)
		hash = hash_bytes(hash + all[i].address + (all[i].length << 32),
				  (struct bytes){ (const uint8_t *)all[i].name, strlen(all[i].name) });
	return hash;
}

/* Callers from before the trace are found by the file's own unwinding tables. */
static uint64_t hash_object(struct objects *objects, const struct itrace_object *object)
{
	struct elf_file file = { .fd = -1 };
	bool is_here = object->path[0] == '/' &&
		       !finder_open_object(&objects->finder, &file, object->path,
					   objects_identity(objects, object));

	elf_file_close(&file);
	return hash_symbols(objects_symtab(objects, object)) + is_here;
}

/* Stacks depend on which symbols were found, beside those that the trace holds. */
static void code_symbols(struct codec *codec, struct decoder *decoder)
{
	struct objects *objects = &decoder->objects;
	size_t count = codec_count(codec, objects->list.count);
	uint64_t hash = hash_symbols(kernel_core(&decoder->kernel));
	bool same = codec_number(codec, hash) == hash;

	for (size_t i = 0; i < count && same && codec_ok(codec); i++) {
		const struct itrace_object *object = codec->out ? objects_at(objects, i) : NULL;
		const struct identity *identity = object ? objects_identity(objects, object) : NULL;
		bool is_file = identity && (identity->file_size || identity->build_id.size);

		if (!codec_number(codec, is_file))
			continue;
		object = objects_by_key(objects, codec_string(codec, identity ? identity->encoded :
										(struct bytes){}));
		hash = object ? hash_object(objects, object) : 0;
		same = codec_number(codec, hash) == hash;
	}
	if (!same)
		codec->error = fail(ESTALE, "the index was made with other symbols");
}

static int code_head(struct stack_index *index, struct codec *codec, struct itrace_reader *reader)
{
	struct shot *shots = codec_vector(codec, &index->shots, sizeof(*shots));

	for (size_t i = 0; i < index->shots.count; i++) {
		codec_field(codec, shots[i].position);
		codec_field(codec, shots[i].cut);
		code_blob(codec, &shots[i].stacks);
	}
	code_blob(codec, &index->lessons);
	code_symbols(codec, &reader->decoder);
	return codec_error(codec);
}

/* Sets @due to the position from which another is worth its room. */
static int take_shot(struct stack_index *index, struct saver *lessons, size_t cut, uint64_t *due)
{
	struct shot shot = { .position = itrace_position(index->builder), .cut = cut };
	struct vector data = {};
	struct saver saver = { codec_saving(&data), .stacks = &index->builder->stacks };
	int err = code_stacks(&saver);

	*due = shot.position + data.count / SHOT_SIZE * index->spacing;
	if (!err)
		err = save_lessons(lessons, cut) ?: store_put(&index->store, &data, &shot.stacks) ?:
		      vector_append(&index->shots, &shot, 1, sizeof(shot));
	saver_destroy(&saver);
	free(data.items);
	return err == -ESTALE ? 0 : err;
}

static int read_to(struct stack_index *index, size_t cut)
{
	const struct itrace_event *event;
	int result;

	if (index->in_background ? index->abandoned : index->interrupted(index->context))
		return interruption();
	reader_pause_at(index->builder, cut);
	do
		result = itrace_next(index->builder, &event);
	while (result > 0);
	/* That would take the position of a FAULT for the cut's. */
	index->builder->decoder.event.type = 0;
	return result;
}

static int build(void *context, struct vector *head)
{
	struct stack_index *index = context;
	struct vector cuts = {}, learnt = {};
	struct saver lessons = { codec_saving(&learnt), .stacks = &index->builder->stacks };
	struct codec codec = codec_saving(head);
	int err = reader_seek_cut(index->builder, CUT_START) ?:
		  reader_list_cuts(index->builder, index->spacing, &cuts);
	uint64_t due = 0;

	index->shots.count = 0;
	for (size_t i = 1; i < cuts.count && !err; i++) {
		size_t cut = ((size_t *)cuts.items)[i];

		err = read_to(index, cut);
		if (!err && itrace_position(index->builder) >= due)
			err = take_shot(index, &lessons, cut, &due);
	}
	merge_end_progress(&index->builder->decoder.merge);
	err = err ?: store_put(&index->store, &learnt, &index->lessons) ?:
	      code_head(index, &codec, index->builder);
	saver_destroy(&lessons);
	free(learnt.items);
	free(cuts.items);
	return err;
}

static void *build_in_background(void *context)
{
	struct stack_index *index = context;

	index->open = !store_make(&index->store, index->place, build, index);
	return NULL;
}

static bool open_kept(struct stack_index *index, struct itrace_reader *reader)
{
	struct vector head = {};

	if (!index->open && !store_open(&index->store, &head)) {
		struct codec codec = codec_loading(&head);

		index->open = !code_head(index, &codec, reader);
	}
	free(head.items);
	return index->open;
}

static void close_builder(struct stack_index *index)
{
	itrace_close(index->builder);
	index->builder = NULL;
	index->in_background = false;
}

void stack_index_begin(struct stack_index *index)
{
	if (open_kept(index, index->reader) ||
	    itrace_open_again(&index->builder, index->reader, BUILD_FLAGS))
		return;
	index->in_background = true;
	index->abandoned = false;
	if (pthread_create(&index->thread, NULL, build_in_background, index))
		close_builder(index);
}

int stack_index_end(struct stack_index *index, bool abandon)
{
	struct timespec until;

	if (!index->in_background)
		return 0;
	do {
		if (abandon || (!index->abandoned && index->interrupted(index->context)))
			index->abandoned = true;
		clock_gettime(CLOCK_REALTIME, &until);
		until.tv_sec += (until.tv_nsec + WAIT_NS) / 1000000000;
		until.tv_nsec = (until.tv_nsec + WAIT_NS) % 1000000000;
	} while (pthread_timedjoin_np(index->thread, NULL, &until));
	close_builder(index);
	return index->abandoned && !abandon ? interruption() : 0;
}

static int prepare(struct stack_index *index, struct itrace_reader *reader)
{
	int err;

	if (open_kept(index, reader))
		return 0;
	err = itrace_open_again(&index->builder, index->reader, BUILD_FLAGS);
	if (err)
		return err;
	index->builder->decoder.input.progress = index->reader->decoder.input.progress;
	index->builder->decoder.input.progress_context = index->reader->decoder.input.progress_context;
	err = store_make(&index->store, index->place, build, index);
	index->open = !err;
	close_builder(index);
	return err;
}

/* The last before @position, or NULL */
static const struct shot *shot_before(const struct stack_index *index, uint64_t position)
{
	const struct shot *shots = index->shots.items;
	size_t count = index->shots.count;

	while (count && shots[count - 1].position >= position)
		count--;
	return count ? &shots[count - 1] : NULL;
}

static int find(struct itrace_reader *reader, uint64_t position, size_t *cut)
{
	struct stack_index *index = index_of(reader);
	const struct shot *shot;
	int err;

	*cut = CUT_START;
	if (position <= index->spacing || !layout_cut_before(&reader->decoder.input.layout, position))
		return 0;
	err = prepare(index, reader);
	shot = err ? NULL : shot_before(index, position);
	if (shot)
		*cut = shot->cut;
	return err;
}

static int load(struct stack_index *index, struct itrace_reader *reader, const struct shot *shot)
{
	struct saver lessons = { .stacks = &reader->stacks }, saver = lessons;
	struct vector data = {};
	int err = store_get(&index->store, index->lessons, &data);

	lessons.codec = codec_loading(&data);
	err = err ?: load_lessons(&lessons, shot->cut) ?: store_get(&index->store, shot->stacks, &data);
	saver.codec = codec_loading(&data);
	err = err ?: code_stacks(&saver);
	saver_destroy(&lessons);
	saver_destroy(&saver);
	free(data.items);
	return err;
}

static int restore(struct itrace_reader *reader, size_t cut)
{
	struct stack_index *index = index_of(reader);
	const struct shot *shot = index->shots.items;
	int err;

	while (shot->cut != cut)
		shot++;
	err = load(index, reader, shot);
	if (err == -EUCLEAN) {
		store_discard(&index->store);
		index->open = false;
	}
	return err == -EUCLEAN || err == -ESTALE ? reader_seek_cut(reader, CUT_START) : err;
}

void stack_index_init(struct stack_index *index, struct itrace_reader *reader,
		      enum store_place place, uint64_t spacing, bool (*interrupted)(void *context),
		      void *context)
{
	index->keeper = (struct stack_keeper){ find, restore };
	index->reader = reader;
	index->place = place;
	index->spacing = spacing;
	index->interrupted = interrupted;
	index->context = context;
}

void stack_index_destroy(struct stack_index *index)
{
	store_destroy(&index->store);
	free(index->shots.items);
}
