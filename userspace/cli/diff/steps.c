// SPDX-License-Identifier: GPL-2.0
/*
 * The first place where two runs part. One pass over each trace pairs their
 * threads, one or more compare them, and a last one finds the call stack.
 */
#include "cli/common/backtrace.h"
#include "cli/common/progress.h"
#include "cli/diff/diff.h"

struct comparison {
	struct diff *diff;
	struct family families[2];
	struct pair *pairs;
	size_t count;

	/* The earliest difference so far */
	const struct pair *first;
	char *description;
	char *doubt;		/* the first thing that could not be compared */
};

static const char side_names[] = "AB";

static void survey(struct comparison *comparison, int side)
{
	const struct diff *diff = comparison->diff;
	struct family *family = &comparison->families[side];
	uint64_t flags = diff->rules.data ? ITRACE_READ_BLOCKS : ITRACE_READ_NO_INSNS;
	struct itrace_reader *reader = open_side(diff, side, flags, false);
	const struct itrace_event *event;

	while (check(itrace_next(reader, &event)))
		family_add(family, reader, event);
	family->has_gaps = side_has_gaps(diff, side, reader);
	if (diff->rules.data && family->lacks_accesses)
		die("%s is a branch trace, which has no data addresses; record with --mode step",
		    diff->names[side]);
	if (diff->tids[side] && !family_find(family, diff->tids[side]))
		die("%s has no thread %u; 'itrace info' lists its threads", diff->names[side],
		    diff->tids[side]);
	check_side(diff, side, reader);
	itrace_close(reader);
}

static void make_pairs(struct comparison *comparison)
{
	const uint32_t *tids = comparison->diff->tids;
	struct vector couples = {};

	if (tids[0])
		*append(&couples, struct couple) = (struct couple){ .threads = {
			family_find(&comparison->families[0], tids[0])->index,
			family_find(&comparison->families[1], tids[1])->index,
		} };
	else
		couples = family_couples(comparison->families);
	comparison->count = couples.count;
	comparison->pairs = new_items(struct pair, couples.count);
	for (size_t i = 0; i < couples.count; i++)
		comparison->pairs[i].couple = ((struct couple *)couples.items)[i];
	free(couples.items);
}

static void print_site(FILE *out, struct stepper *side, const struct site *site)
{
	char *place = insn_place(side->reader, site->insn);
	char *text = site_disassembly(&side->sites, site);

	print_name(out, place);
	print(out, "  ");
	print_name(out, text);
	print(out, itrace_line_of(side->reader, site->insn) ? " " : "");
	print_at_line(out, itrace_line_of(side->reader, site->insn));
	print(out, "\n");
	free(place);
	free(text);
}

static void print_step(FILE *out, struct stepper *side, const struct step *step, bool in_data)
{
	char *spot;

	if (step->kind == STEP_ACCESS) {
		spot = spot_text(side->reader, &step->touch.spot);
		fprintf(out, "%s %" PRIu64 " byte%s at %#" PRIx64 "  ",
			step->touch.store ? "stored" : "loaded", step->touch.size,
			step->touch.size == 1 ? "" : "s", step->touch.address);
		print_name(out, spot);
		print(out, "\n");
		free(spot);
	} else if (in_data) {
		print(out, "made no further access\n");
	} else if (step->kind == STEP_INSN) {
		print(out, "went to ");
		print_site(out, side, step->site);
	} else {
		print(out, "ran no more\n");
	}
}

static void print_threads(FILE *out, const struct diff *diff, struct stepper sides[2],
			  const struct pair *pair)
{
	for (int side = 0; side < 2; side++) {
		const struct itrace_thread *thread = itrace_thread_at(sides[side].reader,
								      pair->couple.threads[side]);

		fprintf(out, "  %c is ", side_names[side]);
		print_name(out, diff->names[side]);
		if (thread) {
			fprintf(out, ", thread %u/%u ", thread->pid, thread->tid);
			print_name(out, thread->name);
		}
		print(out, thread ? "\n" : ", which has no such thread\n");
	}
}

static void print_other_builds(FILE *out, const struct pair *pair)
{
	const struct itrace_object *a = pair->last_sites[0]->key.object;
	const struct itrace_object *b = pair->last_sites[1]->key.object;

	if (!a || !b || bytes_equal((struct bytes){ a->build_id, a->build_id_size },
				    (struct bytes){ b->build_id, b->build_id_size }))
		return;
	print(out, "  They ran different builds of ");
	print_name(out, basename(a->path));
	print(out, ", which --counts suits better.\n");
}

static bool is_string_routine(const struct itrace_symbol *symbol)
{
	return symbol && (!strncmp(symbol->name, "__str", 5) || !strncmp(symbol->name, "__mem", 5));
}

/* The sites go with the pass's readers, so the text is made now. */
static char *describe(const struct diff *diff, struct stepper sides[2], const struct pair *pair)
{
	bool in_data = pair->parting[0].kind == STEP_ACCESS || pair->parting[1].kind == STEP_ACCESS;
	size_t size;
	char *text;
	FILE *out = need(open_memstream(&text, &size));

	fprintf(out, "The runs part in %s after %" PRIu64 " instructions.\n",
		in_data ? "data addresses" : "control flow", pair->instructions);
	print_threads(out, diff, sides, pair);
	if (pair->instructions) {
		print_other_builds(out, pair);
		print(out, "  Both ran  ");
		print_site(out, &sides[0], pair->last_sites[0]);
	}
	for (int side = 0; side < 2; side++) {
		fprintf(out, "  %c ", side_names[side]);
		print_step(out, &sides[side], &pair->parting[side], in_data);
	}
	if (pair->instructions && is_string_routine(pair->last_sites[0]->key.symbol))
		print(out, "  String routines also branch on alignment; try 'setarch -R'.\n");
	return need(fclose(out) ? NULL : text);
}

static char *explain(const struct diff *diff, struct stepper *side, const struct pair *pair)
{
	const struct doubt *doubt = &pair->layout.doubt;
	char *place, *code, *text;

	if (doubt->kind == DOUBT_STOP)
		return text_of("%s ends before its thread does, and the other goes on",
			       diff->names[pair->parting[0].kind < STEP_STOP]);
	place = insn_place(side->reader, doubt->site->insn);
	code = site_disassembly(&side->sites, doubt->site);
	if (doubt->kind == DOUBT_ACCESSES)
		text = text_of("the accesses of %s (%s) were not recorded", place, code);
	else
		text = text_of("%s (%s) accessed %#" PRIx64 " in A and %#" PRIx64 " in B, and the traces do not tell whether that is one place; %s",
			       place, code, doubt->addresses[0], doubt->addresses[1],
			       is_kernel_address(doubt->addresses[0]) ?
			       "the kernel's allocations cannot be compared" :
			       "record the whole runs, or under 'setarch -R'");
	free(place);
	free(code);
	return text;
}

static char *explain_unseen(const struct diff *diff, struct stepper sides[2], int side)
{
	char *place, *text;

	if (sides[side].syscall_cut)
		return text_of("a system call in %s was not followed to its end", diff->names[side]);
	if (!sides[side].skipped_call)
		return NULL;
	place = insn_place(sides[side].reader, sides[side].skipped_call->insn);
	text = text_of("the filters of %s left out what %s calls", diff->names[side], place);
	free(place);
	return text;
}

/* By A's clock. A thread that only B has comes last. */
static bool is_earlier(const struct pair *pair, const struct pair *than)
{
	return !than ||
	       (pair->parting[0].time ?: UINT64_MAX) < (than->parting[0].time ?: UINT64_MAX);
}

static void check_names_ran(struct stepper sides[2])
{
	const struct pattern *others = sides[1].scope.patterns.items;
	struct pattern *patterns = sides[0].scope.patterns.items;

	for (size_t i = 0; i < sides[0].scope.patterns.count; i++)
		patterns[i].matched |= others[i].matched;
	check_scope(&sides[0].scope);
}

static void open_stepper(struct stepper *stepper, const struct comparison *comparison, int side,
			 uint64_t flags, bool told)
{
	const struct diff *diff = comparison->diff;

	stepper_init(stepper, open_side(diff, side, ITRACE_READ_BLOCKS | flags, told), &diff->rules,
		     &comparison->families[side]);
	if (diff->windows[side].number)
		stepper->window = &diff->windows[side];
}

/* Returns whether a pair was put off. */
static bool run_pass(struct comparison *comparison, bool is_first)
{
	struct diff *diff = comparison->diff;
	uint64_t flags = scope_flags(&diff->rules.scope) | (diff->rules.data ? ITRACE_READ_MEMORY : 0);
	struct stepper *sides = new_items(struct stepper, 2);
	const struct pair *before = comparison->first;
	bool again = false, all_same = true;

	for (int side = 0; side < 2; side++)
		open_stepper(&sides[side], comparison, side, flags, is_first);
	check(lockstep_pass(sides, comparison->pairs, comparison->count));

	for (size_t i = 0; i < comparison->count; i++) {
		struct pair *pair = &comparison->pairs[i];

		all_same &= pair->verdict == VERDICT_SAME;
		if (pair->layout.doubt.kind && pair->verdict != VERDICT_PUT_OFF && !comparison->doubt)
			comparison->doubt = explain(diff, sides, pair);
		if (pair->verdict == VERDICT_PUT_OFF) {
			pair->verdict = VERDICT_OPEN;
			again = true;
		} else if (pair->verdict == VERDICT_DIFFERENT && is_earlier(pair, comparison->first)) {
			comparison->first = pair;
		}
	}
	if (comparison->first != before) {
		free(comparison->description);
		comparison->description = describe(diff, sides, comparison->first);
	}
	if (is_first && all_same) {
		check(itrace_check_selection(sides[0].reader));
		check_names_ran(sides);
	}
	for (int side = 0; side < 2 && !comparison->doubt; side++)
		comparison->doubt = explain_unseen(diff, sides, side);
	stepper_close(&sides[0]);
	stepper_close(&sides[1]);
	free(sides);
	return again;
}

/* That of the last instruction that both ran, in A */
static void print_stack(struct comparison *comparison)
{
	struct diff *diff = comparison->diff;
	struct stepper *side = new_items(struct stepper, 1);
	uint64_t left = comparison->first->instructions;
	const struct itrace_event *event;
	struct backtrace backtrace;

	diff->rules.data = false;
	open_stepper(side, comparison, 0, ITRACE_READ_STACKS, false);
	while (check(itrace_next(side->reader, &event))) {
		if (event->type != ITRACE_EVENT_BLOCK ||
		    (!side->window && event->thread->index != comparison->first->couple.threads[0]))
			continue;
		stepper_add(side, event, true);
		if (side->count >= left) {
			backtrace_take(&backtrace, side->reader, side->steps[left - 1].site->insn);
			backtrace_print(&backtrace, side->reader, stdout);
			printf("  In A, the last that both ran is at position %" PRIu64 ".\n",
			       itrace_position(side->reader) + left - 1);
			break;
		}
		left -= side->count;
	}
	stepper_close(side);
	free(side);
}

/* Whether it is known to have run nothing that is compared, while the other side did */
static bool is_empty(const struct comparison *comparison, int side)
{
	bool other_ran = false;

	for (size_t i = 0; i < comparison->count; i++) {
		const struct pair *pair = &comparison->pairs[i];

		if (pair->instructions || pair->parting[side].kind == STEP_INSN)
			return false;
		other_ran |= pair->parting[!side].kind == STEP_INSN;
	}
	return other_ran && !comparison->families[side].has_gaps;
}

static int conclude(struct comparison *comparison)
{
	uint64_t instructions = 0;
	size_t threads = 0, parted = 0;

	for (size_t i = 0; i < comparison->count; i++) {
		const struct pair *pair = &comparison->pairs[i];

		instructions += pair->instructions;
		threads += !!pair->instructions;
		parted += pair->verdict == VERDICT_DIFFERENT;
	}
	for (int side = 0; side < 2; side++) {
		if (is_empty(comparison, side))
			side_is_empty(comparison->diff, side);
	}
	if (comparison->first) {
		print(stdout, comparison->description);
		if (comparison->first->instructions)
			print_stack(comparison);
		if (parted > 1)
			printf("Other threads that part: %zu\n", parted - 1);
		return DIFF_DIFFERENT;
	}
	if (comparison->families[0].has_gaps || comparison->families[1].has_gaps)
		die("the runs are the same for %" PRIu64 " instructions, but a trace has gaps or is cut short",
		    instructions);
	for (int side = 0; side < 2 && !comparison->doubt; side++) {
		if (comparison->diff->windows[side].is_cut)
			comparison->doubt = text_of("tracing ended inside %s", comparison->diff->names[side]);
	}
	if (comparison->doubt)
		die("cannot tell whether the runs are the same: %" PRIu64 " instructions show no difference, but %s",
		    instructions, comparison->doubt);
	if (!instructions)
		die("there are no instructions to compare; the loader's and the kernel's need --loader and --kernel");
	say("the runs are the same in control flow%s: %" PRIu64 " instructions in %zu thread%s",
	    comparison->diff->rules.data ? " and data addresses" : "", instructions, threads,
	    threads == 1 ? "" : "s");
	return DIFF_SAME;
}

int diff_steps(struct diff *diff)
{
	struct comparison comparison = { .diff = diff };
	int status;

	survey(&comparison, 0);
	survey(&comparison, 1);
	make_pairs(&comparison);
	for (bool is_first = true; run_pass(&comparison, is_first);)
		is_first = false;
	progress_give_way();
	status = conclude(&comparison);

	family_clear(&comparison.families[0]);
	family_clear(&comparison.families[1]);
	free(comparison.pairs);
	free(comparison.description);
	free(comparison.doubt);
	return status;
}
