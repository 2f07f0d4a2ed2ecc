// SPDX-License-Identifier: GPL-2.0
/*
 * walk FLAGS STEPS FILE...: takes the STEPS, which have commas between them, and prints a
 * line for each. A number seeks, "+N" gives N events, "length" tells that, "ends" and
 * "accesses" add to events, and "again" leaves the rest to another reader and thread.
 */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <itrace/itrace.h>

static uint64_t flags;
static char *steps;
static bool with_ends, with_accesses;

static int check(int result)
{
	if (result < 0)
		errx(1, "%s", itrace_error());
	return result;
}

static void print_accesses(const struct itrace_event *event)
{
	for (size_t i = 0; with_accesses && i < event->insn.access_count; i++) {
		const struct itrace_access *access = &event->insn.accesses[i];

		printf(",%c%" PRIu64 "@%" PRIx64 ":", "rw"[access->store], access->size,
		       access->address);
		for (size_t k = 0; access->bytes && k < access->size; k++)
			printf("%02x", access->bytes[k]);
	}
}

static void print_detail(struct itrace_reader *reader, const struct itrace_event *event)
{
	const struct itrace_symbol *symbol;
	const struct itrace_regs *regs;

	switch (event->type) {
	case ITRACE_EVENT_INSN:
		symbol = itrace_locate(reader, event->insn.code)->symbol;
		printf("%" PRIx64 "=%" PRIu64 "%s", event->insn.code->ip,
		       event->insn.access_count ? event->insn.accesses->value : 0,
		       symbol ? symbol->name : "");
		print_accesses(event);
		regs = itrace_regs_before(reader);
		if (regs && regs->known >> ITRACE_X86_R15 & 1)
			printf(",r15=%" PRIu64, regs->values[ITRACE_X86_R15]);
		break;
	case ITRACE_EVENT_BLOCK:
	case ITRACE_EVENT_REPEATS:
		printf("%" PRIx64 "+%zu*%" PRIu64, event->block.code->insns[0]->ip,
		       event->block.code->insn_count, event->block.repeats);
		break;
	case ITRACE_EVENT_SYSRET:
		printf("%" PRId64, event->syscall.nr);
		break;
	default:
		printf("-");
	}
}

static void print_event(struct itrace_reader *reader, const struct itrace_event *event)
{
	const struct itrace_thread *thread = event->thread;
	uint64_t end = 0;

	if (with_ends)
		check(itrace_stretch_end(reader, &end));
	printf("%" PRIu64 " %s %u ", itrace_position(reader), itrace_event_name(event->type),
	       event->tid);
	print_detail(reader, event);
	printf(" %s/%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " /", thread ? thread->name : "",
	       thread ? thread->tag : 0, event->time, itrace_stretch_begin(reader), end);
	for (const struct itrace_frame *frame = itrace_stack(reader); frame; frame = frame->caller)
		printf("%s/", frame->function->name);
	printf("\n");
}

static void seek(struct itrace_reader *reader, uint64_t position)
{
	int err = itrace_seek(reader, position);

	if (err == -ERANGE)
		printf("# beyond\n");
	else if (!check(err))
		printf("# at %" PRIu64 " after %" PRIu64 "\n", itrace_position(reader),
		       itrace_totals(reader)->instructions);
}

static void *walk(void *reader);

static void walk_again(struct itrace_reader *first)
{
	struct itrace_reader *second;
	pthread_t thread;

	check(itrace_open_again(&second, first, flags));
	if (pthread_create(&thread, NULL, walk, second) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
}

static void *walk(void *reader)
{
	const struct itrace_event *event;
	uint64_t number;

	for (const char *step; (step = strsep(&steps, ","));) {
		number = strtoull(step, NULL, 0);
		if (!strcmp(step, "again")) {
			walk_again(reader);
		} else if (!strcmp(step, "ends")) {
			with_ends = true;
		} else if (!strcmp(step, "accesses")) {
			with_accesses = true;
		} else if (!strcmp(step, "length")) {
			check(itrace_length(reader, &number));
			printf("# length %" PRIu64 "\n", number);
		} else if (*step != '+') {
			seek(reader, number);
		} else {
			while (number-- && check(itrace_next(reader, &event)))
				print_event(reader, event);
		}
	}
	itrace_close(reader);
	return NULL;
}

static void print_warning(void *context, const char *message)
{
	warnx("%s", message);
}

int main(int argc, char **argv)
{
	struct itrace_options options = { .size = sizeof(options), .warn = print_warning };
	struct itrace_reader *reader;

	flags = strtoull(argv[1], NULL, 0);
	steps = argv[2];
	options.flags = flags;
	check(itrace_open(&reader, (const char *const *)argv + 3, argc - 3, &options));
	walk(reader);
	return 0;
}
