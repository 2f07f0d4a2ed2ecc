// SPDX-License-Identifier: LGPL-2.1
/* The reader's public face: opening a trace, and giving its events one by one. */
#include "lib/decode/crew.h"
#include "lib/read/reader.h"

/* For fewer instructions, reading ahead costs more than it gains. */
#define CREW_COUNT_MIN	10000000

#define REFINING_FLAGS	(ITRACE_READ_BLOCKS | ITRACE_READ_STACKS)
#define KNOWN_FLAGS	(ITRACE_READ_EVERY_INSN | ITRACE_READ_NO_INSNS | ITRACE_READ_NO_INLINED | \
			 ITRACE_READ_REGISTERS | ITRACE_READ_MEMORY | ITRACE_READ_PARALLEL | \
			 ITRACE_READ_REPEATS | REFINING_FLAGS)

int itrace_set_flags(struct itrace_reader *reader, uint64_t flags)
{
	if (flags & ~(uint64_t)KNOWN_FLAGS)
		return fail(EOPNOTSUPP, "a flag needs a newer libitrace");
	if (reader->started)
		return fail(EBUSY, "flags cannot change once reading has begun");
	reader->flags = flags;
	reader->decoder.replay.enabled = flags & ITRACE_READ_REGISTERS;
	reader->decoder.finds_callers = flags & ITRACE_READ_STACKS;
	reader->decoder.gives_memory = flags & ITRACE_READ_MEMORY;
	reader->catalog.inlined_of = flags & ITRACE_READ_STACKS && !(flags & ITRACE_READ_NO_INLINED) ?
				     itrace_inlined_of : NULL;
	return 0;
}

static int copy_option(char **copy, const char *text)
{
	*copy = text ? strdup(text) : NULL;
	return text && !*copy ? out_of_memory() : 0;
}

/* Opens all but the decoder. @result must be closed even if this fails. */
static int create_reader(struct itrace_reader **result, const struct itrace_options *options)
{
	struct itrace_reader *reader = calloc(1, sizeof(*reader));

	*result = reader;
	if (!reader)
		return out_of_memory();
	reader->catalog.reader = reader;
	reader->catalog.decoder = &reader->decoder;
	reader->stacks.catalog = &reader->catalog;
	reader->stacks.unwinder = &reader->unwinder;
	reader->unwinder.file_of = sources_file;
	reader->unwinder.dwarf_of = sources_dwarf;
	return itrace_set_flags(reader, options->flags) ?:
	       copy_option(&reader->kallsyms, options->kallsyms) ?:
	       copy_option(&reader->sysroot, options->sysroot) ?:
	       copy_option(&reader->vmlinux, options->vmlinux) ?:
	       sources_init(&reader->sources, reader->vmlinux);
}

static int close_if_failed(struct itrace_reader **reader, int err)
{
	if (err) {
		itrace_close(*reader);
		*reader = NULL;
	}
	return err;
}

int itrace_open(struct itrace_reader **reader, const char *const *paths, size_t count,
		const struct itrace_options *options)
{
	struct itrace_options known = {};
	int err = options ? copy_sized(&known, sizeof(known), options,
				       offsetof(struct itrace_options, kallsyms)) : 0;

	*reader = NULL;
	err = err ?: create_reader(reader, &known) ?:
	      decoder_open(&(*reader)->decoder, paths, count, &known);
	return close_if_failed(reader, err);
}

int itrace_open_again(struct itrace_reader **reader, const struct itrace_reader *first,
		      uint64_t flags)
{
	struct itrace_options options = {
		.flags = flags,
		.kallsyms = first->kallsyms,
		.sysroot = first->sysroot,
		.vmlinux = first->vmlinux,
	};
	int err = create_reader(reader, &options) ?:
		  decoder_open_again(&(*reader)->decoder, &first->decoder, &options);

	return close_if_failed(reader, err);
}

void itrace_close(struct itrace_reader *reader)
{
	if (!reader)
		return;
	selector_destroy(&reader->selector);
	stacks_destroy(&reader->stacks);
	unwinder_destroy(&reader->unwinder);
	catalog_destroy(&reader->catalog);
	inlining_destroy(&reader->inlining);
	sources_destroy(&reader->sources);
	decoder_close(&reader->decoder);
	free(reader->kallsyms);
	free(reader->sysroot);
	free(reader->vmlinux);
	free(reader);
}

static inline int emit_insn(struct itrace_reader *reader)
{
	struct itrace_event *event = &reader->decoder.event;
	struct run *run = &reader->decoder.run;
	const struct insn *insn = run->next++;
	unsigned int access_end = run->has_sites ? insn->site_end : run->access_count;
	bool taken = insn == run->branch;

	event->type = run->type;
	event->insn.code = &insn->public;
	event->insn.accesses = run->accesses + run->next_access;
	event->insn.access_count = access_end - run->next_access;
	event->insn.accesses_unknown = run->accesses_unknown;
	event->insn.taken = taken;
	event->insn.target = taken ? run->target : 0;
	run->next_access = access_end;
	return 1;
}

void reader_begin(struct itrace_reader *reader)
{
	reader->refined = (reader->flags & REFINING_FLAGS) || reader->selector.active;
	reader->started = true;
}

static enum digest_kind digest_for(const struct itrace_reader *reader)
{
	const struct itrace_selection *wanted = &reader->selector.wanted;
	uint64_t flags = reader->flags;

	if (!(flags & ITRACE_READ_REPEATS) || wanted->skip || wanted->count)
		return DIGEST_ALL;
	if (flags & ITRACE_READ_NO_INSNS)
		return flags & ITRACE_READ_STACKS ? DIGEST_PATH : DIGEST_COUNTS;
	return flags & ITRACE_READ_BLOCKS ? DIGEST_PATH : DIGEST_ALL;
}

static int start_reading(struct itrace_reader *reader)
{
	const struct itrace_selection *wanted = &reader->selector.wanted;
	int err;

	reader_begin(reader);
	selector_begin(&reader->selector);
	err = reader_seek_for_skip(reader);
	/* A digest lacks what replay needs. */
	if (err || reader->decoder.replay.enabled || reader->decoder.merge.pause ||
	    (wanted->count && wanted->count < CREW_COUNT_MIN))
		return err;
	return crew_start(&reader->decoder, digest_for(reader), reader->flags & ITRACE_READ_PARALLEL);
}

/* Apart from itrace_next(), so that the common case there needs no stack frame. */
static __attribute__((noinline)) int decode_next(struct itrace_reader *reader)
{
	int result = reader->error;

	if (!reader->started)
		result = start_reading(reader);
	while (!result || result == DECODED_RUN) {
		if (reader->decoder.run.next != reader->decoder.run.end)
			return emit_insn(reader);
		result = reader->refined ? refine_next(reader) : decode_item(&reader->decoder);
		if (!result)
			return 0;
		if (result == DECODED_RUN && !reader->refined &&
		    !(reader->flags & ITRACE_READ_NO_INSNS))
			queue_insns(reader, 0, reader->decoder.run.count);
	}
	reader->error = MIN(result, 0);
	return result;
}

int itrace_next(struct itrace_reader *reader, const struct itrace_event **event)
{
	*event = &reader->decoder.event;
	if (reader->decoder.run.next != reader->decoder.run.end)
		return emit_insn(reader);
	return decode_next(reader);
}

bool itrace_stepped(const struct itrace_reader *reader)
{
	enum itrace_event_type type = reader->decoder.event.type;

	return reader->decoder.run.stepped &&
	       (type == ITRACE_EVENT_INSN || type == ITRACE_EVENT_BRANCH ||
		type == ITRACE_EVENT_BLOCK);
}

bool itrace_complete(const struct itrace_reader *reader)
{
	return !reader->decoder.log.damages && !reader->error;
}

const struct itrace_thread *itrace_thread_at(const struct itrace_reader *reader, size_t index)
{
	struct thread *const *threads = reader->decoder.threads.list.items;

	return index < reader->decoder.threads.list.count ? &threads[index]->public : NULL;
}

const struct itrace_object *itrace_object_at(const struct itrace_reader *reader, size_t index)
{
	return objects_at(&reader->decoder.objects, index);
}

const struct itrace_gap *itrace_gap_at(const struct itrace_reader *reader, size_t index)
{
	const struct itrace_gap *gaps = reader->decoder.gaps.list.items;

	return index < reader->decoder.gaps.list.count ? &gaps[index] : NULL;
}

const struct itrace_gap *itrace_gap_ended(const struct itrace_reader *reader)
{
	const struct itrace_event *event = &reader->decoder.event;

	if (!reader->decoder.gaps.ended || (event->type != ITRACE_EVENT_LOST && !ends_gap(event)))
		return NULL;
	return itrace_gap_at(reader, reader->decoder.gaps.ended - 1);
}

const struct itrace_counts *itrace_totals(struct itrace_reader *reader)
{
	struct itrace_counts *sum = &reader->totals;

	*sum = reader->decoder.cpu_counts;
	sum->size = sizeof(*sum);
	for (size_t i = 0; i < reader->decoder.threads.list.count; i++) {
		const struct itrace_counts *counts = itrace_thread_at(reader, i)->counts;

		sum->instructions += counts->instructions;
		sum->kernel_instructions += counts->kernel_instructions;
		sum->branches += counts->branches;
		sum->loads += counts->loads;
		sum->stores += counts->stores;
		sum->syscalls += counts->syscalls;
		sum->lost += counts->lost;
		sum->skipped += counts->skipped;
		sum->windows += counts->windows;
		sum->markers += counts->markers;
		sum->lost_ns += counts->lost_ns;
		sum->overwritten += counts->overwritten;
		sum->cycles += counts->cycles;
		sum->cycle_counts += counts->cycle_counts;
		sum->measured += counts->measured;
	}
	return sum;
}
