// SPDX-License-Identifier: GPL-2.0
/* A diagnosis on one screen. */
#include <elf.h>
#include <inttypes.h>
#include <sys/wait.h>

#include "cli/common/backtrace.h"
#include "cli/crash/report.h"
#include "support/list.h"

#define STACK_ROWS	10
#define CAUSE_ROWS	3
#define HISTORY_ROWS	10
#define WORDS_LINES	3
#define OTHERS_SHOWN	5

static const char *signal_name(const struct crash *crash, int number)
{
	return itrace_signal_name(crash->machine, number) ?: "a signal";
}

static void print_thread(struct stage *stage, struct instant at)
{
	const struct itrace_live_thread *threads;
	size_t count;

	printf("%u/%u", at.pid, at.tid);
	check(itrace_threads_at(stage->history, at.position, &threads, &count));
	for (size_t i = 0; i < count; i++) {
		if (threads[i].tid != at.tid || !*threads[i].name)
			continue;
		print(stdout, " (");
		print_name(stdout, threads[i].name);
		putchar(')');
	}
}

static void print_last_words(const char *words)
{
	const char *start = words + strlen(words);
	char *copy;

	while (start > words && start[-1] == '\n')
		start--;
	for (int lines = 0; start > words && (start[-1] != '\n' || ++lines < WORDS_LINES);)
		start--;
	copy = need(strdup(start));
	for (char *line = strtok(copy, "\n"); line; line = strtok(NULL, "\n")) {
		print(stdout, "    > ");
		print_name(stdout, line);
		putchar('\n');
	}
	free(copy);
}

static void print_headline(const struct diagnosis *diagnosis)
{
	const struct crash *crash = diagnosis->crash;

	printf("%s in thread ", signal_name(crash, crash->signal));
	print_thread(diagnosis->stage, crash->at);
	print(stdout, ": it ");
	print_mishap(stdout, diagnosis);
	print(stdout, ".\n");
	if (diagnosis->last_words)
		print_last_words(diagnosis->last_words);
	if (crash->was_handled && WIFSIGNALED(crash->status))
		printf("Its handler ran, and the process then died of %s.\n",
		       signal_name(crash, WTERMSIG(crash->status)));
	else if (crash->was_handled)
		printf("Its handler ran, and the process then exited with status %d.\n",
		       WEXITSTATUS(crash->status));
}

static const char *subject_of(const struct diagnosis *diagnosis)
{
	switch (diagnosis->mishap) {
	case MISHAP_SMASHED_RETURN:
		return "return address";
	case MISHAP_SMASHED_CANARY:
		return "stack protector's canary";
	case MISHAP_STACK_OVERFLOW:
		return "stack pointer";
	case MISHAP_DIVISION_BY_ZERO:
	case MISHAP_DIVISION_OVERFLOW:
		return "divisor";
	case MISHAP_ASSERTION:
	case MISHAP_TRAP:
		return "value that it tested last";
	case MISHAP_HEAP:
		return diagnosis->origin.slot.kind == SLOT_MEMORY ? "allocator's damaged word" : "pointer";
	default:
		return diagnosis->origin.role == ROLE_BAD_OFFSET ? "index" : "pointer";
	}
}

static void print_callers(const struct scene *scene)
{
	for (size_t i = scene->own + 1; i < MIN(scene->count, scene->own + CAUSE_ROWS); i++) {
		const struct scene_frame *frame = &scene->frames[i];

		if (frame->is_library)
			break;
		print(stdout, "    called from ");
		print_name(stdout, frame->function->name);
		print_at_line(stdout, frame->line);
		putchar('\n');
	}
}

static void print_step(const struct diagnosis *diagnosis, const struct step *step)
{
	char *callee = step->kind < STEP_SYSCALL && !step_writes_memory(step) ?
		       scene_callee(&step->scene, diagnosis->stage) : NULL;

	if (callee) {
		print(stdout, "got ");
		held_print(stdout, step->held, 0);
		print(stdout, " from ");
		print_name(stdout, callee);
	} else {
		step_print(stdout, diagnosis->stage, step, (struct held){});
	}
	if (diagnosis->mishap == MISHAP_SMASHED_RETURN || diagnosis->mishap == MISHAP_SMASHED_CANARY)
		printf(", over the %s", subject_of(diagnosis));
	free(callee);
}

static void print_moment(struct stage *stage, const char *deed, const struct heap_moment *moment)
{
	struct scene scene;

	if (!moment->stack)
		return;
	scene_take(&scene, stage, (struct instant){
		moment->position, moment->thread->pid, moment->thread->tid, false
	});
	printf("      %s by ", deed);
	scene_print_place(stdout, &scene, true);
	printf(", at position %" PRIu64 " in thread %u\n", moment->position, moment->thread->tid);
	scene_clear(&scene);
}

static void print_block(struct stage *stage, const struct heap_block *block, uint64_t address)
{
	uint64_t offset = address - block->start;

	if (address < block->start)
		printf("    That is %" PRIu64 " bytes before", -offset);
	else if (offset == block->size)
		print(stdout, "    That is just past the end of");
	else if (offset > block->size)
		printf("    That is %" PRIu64 " bytes past the end of", offset - block->size);
	else
		printf("    That is at offset %" PRIu64 " in", offset);
	printf(" a heap block of %" PRIu64 " bytes,\n", block->size);
	print_moment(stage, "freed", &block->freed);
	print_moment(stage, "allocated", &block->allocated);
}

static void print_heap_error(const struct heap_error *error)
{
	static const char *const wordings[] = {
		[HEAP_USE_AFTER_FREE] = "used memory that had been freed, at",
		[HEAP_OVERFLOW] = "wrote outside a block, at",
		[HEAP_DOUBLE_FREE] = "freed what had been freed before,",
		[HEAP_INVALID_FREE] = "freed what is not the start of a block,",
	};

	printf("%s 0x%" PRIx64, wordings[error->kind], error->address);
}

static void print_deed(const struct diagnosis *diagnosis, const struct scene *scene)
{
	const struct heap_error *error = diagnosis->heap_error;
	const struct cause *cause = &diagnosis->cause;
	uint64_t distance = diagnosis->crash->position - scene->at.position;
	char *doubt = cause->step ? step_doubt(cause->step) : NULL;

	print(stdout, "\nLikely cause: ");
	scene_print_place(stdout, scene, true);
	putchar('\n');
	print_source(stdout, diagnosis->stage->reader, own_frame(scene));
	print_callers(scene);
	if ((int64_t)distance > 1)
		printf("    %" PRIu64 " instructions earlier, ", distance);
	else
		print(stdout, "    Just then, ");
	if (scene->at.tid == diagnosis->crash->at.tid) {
		print(stdout, "it");
	} else {
		print(stdout, "thread ");
		print_thread(diagnosis->stage, scene->at);
	}
	putchar(' ');
	if (cause->step)
		print_step(diagnosis, cause->step);
	else if (cause->kind == CAUSE_HEAP_ERROR)
		print_heap_error(error);
	else
		printf("gave up that memory by the system call %s",
		       itrace_syscall_name(EM_X86_64, false, cause->syscall) ?: "that was under way");
	print(stdout, ".\n");
	if (doubt)
		printf("    That is in doubt: %s.\n", doubt);
	if (error && error->block && cause->kind != CAUSE_UNMAPPING)
		print_block(diagnosis->stage, error->block,
			    cause->step ? cause->step->to.start : error->address);
	free(doubt);
}

static void print_recursion(const struct diagnosis *diagnosis)
{
	const struct scene *scene = &diagnosis->scene;
	const struct scene_frame *frame = &scene->frames[diagnosis->cause.frame];

	print(stdout, "\nLikely cause: the recursion of ");
	print_name(stdout, frame->function->name);
	print_at_line(stdout, frame->line);
	printf(", %s%zu calls deep\n", scene->count >= ITRACE_STACK_MAX ? "at least " : "",
	       diagnosis->cause.rounds);
	print_source(stdout, diagnosis->stage->reader, frame);
}

static void print_cause(const struct diagnosis *diagnosis)
{
	const struct scene *scene = scene_of_cause(&diagnosis->cause);

	if (scene)
		print_deed(diagnosis, scene);
	else if (diagnosis->cause.kind == CAUSE_RECURSION)
		print_recursion(diagnosis);
	else if (diagnosis->origin.end == END_BEFORE_TRACE)
		print(stdout, "\nThe cause is not in the trace. Start recording earlier, or with a larger --ring.\n");
}

static void print_site(const struct diagnosis *diagnosis)
{
	const struct scene *scene = &diagnosis->scene;
	const struct cause *cause = &diagnosis->cause;

	if (!scene->count)
		return;
	printf("\nIt crashed at position %" PRIu64 ", in ", diagnosis->crash->position);
	print_name(stdout, scene->place);
	if (scene->instruction)
		printf(": %s", scene->instruction);
	putchar('\n');
	print_stack(stdout, diagnosis->stage, scene, STACK_ROWS,
		    cause->kind == CAUSE_RECURSION ? cause : NULL);
}

static void print_history(const struct diagnosis *diagnosis)
{
	const struct origin *origin = &diagnosis->origin;

	if (diagnosis->obstacle) {
		print(stdout, "\nValues have no history here: ");
		print_name(stdout, diagnosis->obstacle);
		print(stdout, ".\n");
	}
	if (!origin->slot.kind || (diagnosis->mishap == MISHAP_HEAP &&
				   diagnosis->cause.kind == CAUSE_HEAP_ERROR))
		return;
	printf("\nHistory of the %s%s, newest first:\n", subject_of(diagnosis),
	       origin->last_role != origin->role ? " and of what was added to it" : "");
	origin_print(stdout, diagnosis->stage, origin, HISTORY_ROWS, diagnosis->cause.step);
}

static void print_others(const struct crash *shown, const struct vector *crashes)
{
	const struct crash *crash;
	size_t count = 0;

	for_each_item(crash, crashes) {
		if (crash != shown && count++ < OTHERS_SHOWN)
			printf("Process %u crashed too, of %s at position %" PRIu64 ": see --pid %u.\n",
			       crash->at.pid, signal_name(crash, crash->signal), crash->position,
			       crash->at.pid);
	}
	if (count > OTHERS_SHOWN)
		printf("So did %zu more, which --json lists.\n", count - OTHERS_SHOWN);
}

void print_crash(const struct diagnosis *diagnosis, const struct vector *crashes)
{
	const struct scene *cause = scene_of_cause(&diagnosis->cause);

	print_headline(diagnosis);
	print_cause(diagnosis);
	print_site(diagnosis);
	print_history(diagnosis);
	if (cause || crashes->count > 1)
		putchar('\n');
	if (cause)
		printf("'itrace debug --at %" PRIu64 "' opens gdb at the likely cause.\n",
		       cause->at.position);
	print_others(diagnosis->crash, crashes);
}
