// SPDX-License-Identifier: LGPL-2.1
#include "lib/stack/saved.h"

struct numbered {
	const void *thing;
	size_t number;
};

/* Where a function's symbol is from */
enum naming { NAMED_NOT, NAMED_BY_FILE, NAMED_BY_KERNEL, NAMED_BY_JIT, NAMINGS };

enum { LEARNT_OWNER = 1, LEARNT_ENTRY = 2, LEARNT_RETURN = 4 };

void saver_destroy(struct saver *saver)
{
	for (size_t i = 0; i < SAVED_KINDS; i++) {
		itrace_table_clear(&saver->numbers[i]);
		free(saver->things[i].items);
	}
}

static struct objects *objects_of(const struct saver *saver)
{
	return &saver->stacks->catalog->decoder->objects;
}

/* @code saves the thing that it is given, or with NULL loads one. */
static const void *code_once(struct saver *saver, int kind, const void *thing,
			     const void *(*code)(struct saver *saver, const void *thing))
{
	struct vector *things = &saver->things[kind];
	struct codec *codec = &saver->codec;
	struct numbered *numbered = NULL;
	size_t number;

	if (thing) {
		numbered = codec_need(codec, itrace_table_get(&saver->numbers[kind], &thing,
							      sizeof(thing), sizeof(*numbered)));
		if (numbered && !numbered->number)
			numbered->number = things->count + 1;
	}
	number = codec_number(codec, numbered ? numbered->number : 0);
	if (!number || !codec_ok(codec))
		return NULL;
	if (number <= things->count)
		return ((const void **)things->items)[number - 1];
	thing = code(saver, thing);
	if (!thing && codec_ok(codec))
		cursor_reject(&codec->in);
	codec->error = codec->error ?: vector_append(things, &thing, 1, sizeof(thing));
	return thing;
}

static const void *code_object(struct saver *saver, const void *object)
{
	struct bytes key = object ? objects_identity(objects_of(saver), object)->encoded :
				    (struct bytes){};

	return objects_by_key(objects_of(saver), codec_string(&saver->codec, key));
}

static const void *code_map(struct saver *saver, const void *map)
{
	return objects_map_by_key(objects_of(saver),
				  codec_string(&saver->codec, map ? map_key(map) : (struct bytes){}));
}

static const struct itrace_symbol *find_symbol(struct saver *saver, enum naming naming,
					       const struct itrace_location *place)
{
	struct decoder *decoder = saver->stacks->catalog->decoder;
	struct itrace_location location = {};
	struct jit *jit;
	struct bytes path;

	switch (naming) {
	case NAMED_BY_FILE:
		return place->object ? symtab_find(objects_symtab(&decoder->objects, place->object),
						   place->address) : NULL;
	case NAMED_BY_KERNEL:
		if (place->address >> 63)
			kernel_locate(&decoder->kernel, place->address, decoder->event.time, &location);
		return location.symbol;
	case NAMED_BY_JIT:
		jit = jits_get(&decoder->objects.jits, saver->pid);
		return jit ? jits_find(&decoder->objects.jits, jit, place->address, &path) : NULL;
	default:
		return NULL;
	}
}

static uint64_t hash_of_name(const struct itrace_symbol *symbol)
{
	const char *name = symbol ? symbol->name : "";

	return hash_bytes(symbol ? symbol->address : 0,
			  (struct bytes){ (const uint8_t *)name, strlen(name) });
}

static const void *code_function(struct saver *saver, const void *thing)
{
	const struct function *function = thing ?: &(struct function){};
	struct itrace_location place = { .symbol = function->key.symbol };
	struct codec *codec = &saver->codec;
	enum naming naming = NAMED_NOT;
	uint32_t hash;

	place.object = code_once(saver, SAVED_OBJECTS, function->key.object, code_object);
	place.offset = codec_number(codec, function->key.offset);
	place.address = codec_number(codec, function->public.address);
	while (naming < NAMINGS && find_symbol(saver, naming, &place) != place.symbol)
		naming++;
	codec_field(codec, naming);
	hash = codec_number(codec, (uint32_t)hash_of_name(place.symbol));
	place.symbol = find_symbol(saver, naming, &place);
	if (hash != (uint32_t)hash_of_name(place.symbol) && codec_ok(codec))
		codec->error = fail(ESTALE, "a function has another name now");
	if (!codec_ok(codec))
		return NULL;
	return thing ?: codec_need(codec, (void *)catalog_function(saver->stacks->catalog, &place));
}

static const void *code_site(struct saver *saver, const void *site)
{
	struct insn insn = { .public.size = sizeof(insn.public) };
	struct itrace_insn *public = &insn.public;
	struct codec *codec = &saver->codec;
	struct known_block *block;
	struct bytes bytes;

	if (site)
		*public = *(const struct itrace_insn *)site;
	codec_field(codec, public->machine);
	codec_field(codec, public->flags);
	codec_field(codec, public->kind);
	codec_field(codec, public->ip);
	public->map = code_once(saver, SAVED_MAPS, public->map, code_map);
	bytes = codec_string(codec, (struct bytes){ public->bytes, public->length });
	if (site || !codec_ok(codec) || bytes.size > ITRACE_INSN_MAX)
		return site;
	memcpy(public->bytes, bytes.data, bytes.size);
	public->length = bytes.size;
	block = codec_need(codec, catalog_place(saver->stacks->catalog, &insn));
	return block ? &block->insns[0].public : NULL;
}

static void code_transfer(struct saver *saver, struct transfer *transfer)
{
	codec_field(&saver->codec, transfer->kind);
	transfer->site = code_once(saver, SAVED_SITES, transfer->site, code_site);
	codec_field(&saver->codec, transfer->site_ip);
	codec_field(&saver->codec, transfer->target);
	codec_field(&saver->codec, transfer->slot);
}

static void code_interruption(struct saver *saver, struct interruption *interruption)
{
	code_transfer(saver, &interruption->last);
	codec_field(&saver->codec, interruption->frames);
}

/* Inlined frames follow from the sites. @frame is NULL when loading. */
static void code_frame(struct saver *saver, struct stack *stack, struct frame *frame)
{
	struct origin origin = frame ? origin_of(frame, frame->public.resumed) : (struct origin){};
	struct codec *codec = &saver->codec;
	const struct function *function;

	function = code_once(saver, SAVED_FUNCTIONS, frame ? frame->function : NULL, code_function);
	codec_field(codec, origin.kind);
	codec_field(codec, origin.resumed);
	origin.site = code_once(saver, SAVED_SITES, origin.site, code_site);
	codec_field(codec, origin.site_ip);
	if (!function && codec_ok(codec))
		cursor_reject(&codec->in);
	if (!frame && codec_ok(codec))
		frame = codec_need(codec, stack_push(saver->stacks, stack, function, &origin));
	if (!frame)
		return;
	codec_field(codec, frame->state.awaited);
	codec_field(codec, frame->state.slot);
	codec_field(codec, frame->state.landing);
	codec_field(codec, frame->state.hidden);
	codec_field(codec, frame->state.binding);
	codec_field(codec, frame->state.is_thunk);
}

static void code_stack(struct saver *saver, struct stack *stack)
{
	struct codec *codec = &saver->codec;
	size_t count = codec_count(codec, stack_frames(stack));
	struct frame *frame = codec->out ? stack->bottom : NULL;
	struct switching *switching = &stack->switching;
	struct interruption *signals;

	for (; count && codec_ok(codec); count--, frame = frame ? frame->callee : NULL)
		code_frame(saver, stack, frame);
	code_transfer(saver, &stack->last);
	codec_field(codec, stack->in_kernel);
	if (stack->in_kernel)
		code_interruption(saver, &stack->syscall);
	codec_field(codec, stack->returning_from_signal);
	signals = codec_vector(codec, &stack->signals, sizeof(*signals));
	for (size_t i = 0; i < stack->signals.count; i++)
		code_interruption(saver, &signals[i]);
	codec_field(codec, stack->left_handler);
	codec_field(codec, stack->ticket);
	codec_field(codec, stack->unsettled);
	codec_field(codec, switching->kind);
	codec_field(codec, switching->ticket);
	codec_field(codec, switching->load_count);
	for (size_t i = 0; i < MIN(switching->load_count, SWITCH_LOADS); i++)
		codec_field(codec, switching->loads[i]);
}

/* The innermost frame's, which no site of a callee tells */
static int restore_inlined(struct stacks *stacks, struct stack *stack)
{
	const struct itrace_insn *site = stack->last.site;

	if (!site || !stack->top ||
	    decoder_locate(stacks->catalog->decoder, site)->symbol != stack->top->function->key.symbol)
		return 0;
	return stack_set_inlined(stacks, stack, catalog_inlined_of(stacks->catalog, site), 0);
}

/* Lists have a 1 before each item and a 0 at their end. */
static bool code_more(struct saver *saver, const void *item)
{
	return codec_number(&saver->codec, !!item) && codec_ok(&saver->codec);
}

static struct stack *next_in_use(const struct stacks *stacks, size_t *index)
{
	while (*index < stacks->by_thread.count) {
		struct stack *stack = ((struct stack **)stacks->by_thread.items)[(*index)++];

		if (stack && (stack->top || stack->last.kind || stack->signals.count))
			return stack;
	}
	return NULL;
}

static void code_threads(struct saver *saver)
{
	struct threads *threads = &saver->stacks->catalog->decoder->threads;
	struct codec *codec = &saver->codec;

	for (size_t index = 0;;) {
		struct stack *stack = codec->out ? next_in_use(saver->stacks, &index) : NULL;
		struct thread *thread;
		uint32_t tid;

		if (!code_more(saver, stack))
			return;
		saver->pid = codec_number(codec, stack ? stack->thread->pid : 0);
		tid = codec_number(codec, stack ? stack->thread->tid : 0);
		thread = codec_need(codec, thread_of(threads, saver->pid, tid));
		if (!stack && thread)
			stack = codec_need(codec, stack_of(saver->stacks, &thread->public));
		if (stack)
			code_stack(saver, stack);
		if (codec_ok(codec) && !codec->out)
			codec->error = restore_inlined(saver->stacks, stack);
	}
}

static void code_heirs(struct saver *saver)
{
	struct codec *codec = &saver->codec;
	struct stacks *stacks = saver->stacks;

	codec_field(codec, stacks->next_heir);
	for (struct heir *heir = stacks->heirs; heir < stacks->heirs + HEIRS_MAX; heir++) {
		if (!code_more(saver, heir->stack))
			continue;
		codec_field(codec, heir->tid);
		saver->pid = heir->tid;
		heir->stack = heir->stack ?: codec_need(codec, calloc(1, sizeof(*heir->stack)));
		if (heir->stack)
			code_stack(saver, heir->stack);
	}
}

static void code_parked(struct saver *saver)
{
	struct codec *codec = &saver->codec;
	const struct parked *parked = NULL;

	for (;;) {
		struct itrace_thread thread = {};
		struct stack stack = { .thread = &thread };

		parked = codec->out ? parked_next(&saver->stacks->parking, parked) : NULL;
		if (!code_more(saver, parked))
			return;
		if (parked)
			codec->error = parked_copy(saver->stacks, &stack, parked, &thread.pid);
		saver->pid = codec_field(codec, thread.pid);
		code_stack(saver, &stack);
		if (!parked && codec_ok(codec))
			codec->error = stack_park(saver->stacks, &stack);
		stack_reset(saver->stacks, &stack);
	}
}

static void code_maps(struct saver *saver)
{
	struct codec *codec = &saver->codec;

	for (size_t at = 0;;) {
		struct process *process = codec->out ? table_next(&saver->stacks->processes, &at) :
						       NULL;
		const struct itrace_map **maps = process ? process->maps.items : NULL;
		uint32_t pid = 0;
		size_t count;

		if (!code_more(saver, process))
			return;
		if (process)
			memcpy(&pid, process->key.data, sizeof(pid));
		codec_field(codec, pid);
		count = codec_count(codec, process ? process->maps.count : 0);
		for (size_t i = 0; i < count && codec_ok(codec); i++) {
			const void *map = code_once(saver, SAVED_MAPS, maps ? maps[i] : NULL, code_map);

			if (!process && codec_ok(codec))
				codec->error = stacks_add_map(saver->stacks, pid, map);
		}
	}
}

int code_stacks(struct saver *saver)
{
	code_threads(saver);
	code_heirs(saver);
	code_parked(saver);
	code_maps(saver);
	/* A stack does not outlast a hole. */
	threads_code_sequences(&saver->stacks->catalog->decoder->threads, &saver->codec);
	return codec_error(&saver->codec);
}

int save_lessons(struct saver *saver, size_t cut)
{
	struct catalog *catalog = saver->stacks->catalog;
	struct known_block *block;

	for (size_t at = 0; (block = table_next(&catalog->by_code, &at));) {
		uint8_t learnt = (block->owner ? LEARNT_OWNER : 0) |
				 (block->is_entry ? LEARNT_ENTRY : 0) |
				 (block->returned_to ? LEARNT_RETURN : 0);

		if (learnt == block->saved || location_of(block)->symbol)
			continue;
		block->saved = learnt;
		codec_number(&saver->codec, cut);
		codec_number(&saver->codec, catalog_hash(catalog, block));
		codec_number(&saver->codec, learnt);
		code_once(saver, SAVED_FUNCTIONS, block->owner, code_function);
	}
	return codec_error(&saver->codec);
}

int load_lessons(struct saver *saver, size_t cut)
{
	struct catalog *catalog = saver->stacks->catalog;
	struct codec *codec = &saver->codec;

	while (codec->in.at != codec->in.end && codec_ok(codec) && codec_number(codec, 0) <= cut) {
		uint64_t hash = codec_number(codec, 0), learnt = codec_number(codec, 0);
		const struct function *owner = code_once(saver, SAVED_FUNCTIONS, NULL, code_function);
		struct lesson *lesson = itrace_table_get(&catalog->lessons, &hash, sizeof(hash),
							 sizeof(*lesson));

		if (codec_need(codec, lesson))
			*lesson = (struct lesson){ hash, owner, learnt & LEARNT_ENTRY,
						   learnt & LEARNT_RETURN };
	}
	catalog_relearn(catalog);
	return codec_error(codec);
}
