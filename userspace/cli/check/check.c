// SPDX-License-Identifier: GPL-2.0
#include "cli/common/heap_error.h"
#include "cli/common/progress.h"

#define EXIT_ERRORS	1
#define EXIT_TROUBLE	2

static const char help[] =
	"Usage: itrace check [OPTION...] [FILE...]\n"
	"Find uses after free, double frees and stores outside a heap block, in programs that use\n"
	"glibc's allocator, jemalloc or tcmalloc. It needs a step trace with values, of x86-64 code.\n"
	"It cannot see an access that lands in another live block, nor loads beyond a block.\n"
	"The exit status is 0 if it finds no error, 1 if it finds one, and 2 on trouble.\n"
	"\n"
	"      --json            print an array with a row for each error\n"
	"      --unordered       also list what is an error only in one possible order of threads\n"
	READING_HELP
	"\n"
	"Example:\n"
	"  sudo itrace record -- ./app; sudo itrace check\n";

enum { OPTION_JSON = OPTION_OWN, OPTION_UNORDERED };

static void read_trace(struct heap *heap, struct itrace_reader *reader)
{
	const struct itrace_event *event;

	while (check(itrace_next(reader, &event))) {
		heap_follow(heap, event);
		if (event->type == ITRACE_EVENT_BLOCK && !(event->chunk_flags & ITRACE_CHUNK_VALUES) &&
		    heap_obstacle(heap))
			break;
	}
	progress_give_way();
	if (heap_obstacle(heap))
		die("cannot follow the heap: %s", heap_obstacle(heap));
}

/* Returns how many are certain. */
static size_t print_errors(struct heap *heap, bool json, bool with_unordered)
{
	size_t count, printed = 0, certain = 0;
	const struct heap_error *const *errors = heap_errors(heap, &count);

	for (size_t i = 0; i < count; i++) {
		certain += !errors[i]->unordered;
		if (errors[i]->unordered && !with_unordered)
			continue;
		if (json) {
			print(stdout, printed ? ",\n" : "[");
			heap_error_print_json(errors[i], heap_reader(heap), stdout);
		} else {
			heap_error_print(errors[i], heap_reader(heap), stdout);
			print(stdout, "\n");
		}
		printed++;
	}
	if (json)
		print(stdout, printed ? "]\n" : "[]\n");
	else if (certain)
		printf("%zu heap error%s\n", certain, certain == 1 ? "" : "s");
	fflush(stdout);
	if (printed < count)
		say("at %zu place%s, nothing orders an access with another thread's allocation or free, as in correct lock-free code; --unordered lists them",
		    count - printed, count - printed == 1 ? "" : "s");
	return certain;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "unordered", no_argument, NULL, OPTION_UNORDERED },
		READING_OPTIONS,
		{}
	};
	bool json = false, with_unordered = false, complete;
	struct itrace_reader *reader;
	struct heap *heap;
	size_t errors;
	int option;

	failure_status = EXIT_TROUBLE;
	while ((option = next_option(argc, argv, ":h", options)) != -1) {
		json |= option == OPTION_JSON;
		with_unordered |= option == OPTION_UNORDERED;
	}
	reader = open_trace(argc, argv, HEAP_READ_FLAGS | ITRACE_READ_NO_INLINED | ITRACE_READ_PARALLEL);
	heap = heap_create(reader, true);
	read_trace(heap, reader);
	errors = print_errors(heap, json, with_unordered);
	heap_warn(heap);
	complete = itrace_complete(reader);
	heap_destroy(heap);
	itrace_close(reader);
	if (errors)
		return EXIT_ERRORS;
	if (!complete)
		die("the trace is damaged or cut short, so only a part of it was checked");
	if (!json)
		say("no heap errors found");
	return EXIT_SUCCESS;
}

const struct command command_check = { "check", "find heap errors", help, run };
