// SPDX-License-Identifier: GPL-2.0
/* A value's history as a table, with a row for each source line that did something of note. */
#include <elf.h>
#include <inttypes.h>

#include "cli/common/origin.h"
#include "support/list.h"

#define PLACE_WIDTH_MAX	36
/* So many printable bytes are hardly chance. */
#define TEXT_MIN	6U

struct row {
	const struct step *step;
	bool repeats;
	char *place;
};

char *slot_text(struct slot slot)
{
	if (slot.kind == SLOT_REGISTER)
		return text_of("%%%s", itrace_reg_name(slot.number));
	if (slot.kind == SLOT_VECTOR)
		return text_of("%%%cmm%u", "xyzz"[(slot.start + slot.size - 1) / 16 % 4], slot.number);
	return slot.kind == SLOT_MEMORY ? text_of("0x%" PRIx64, slot.start) : NULL;
}

void held_print(FILE *out, struct held held, uint64_t size)
{
	char text[sizeof(held.number) + 1] = "";
	size_t length = 0;

	if (!held.known) {
		print(out, "an unknown value");
		return;
	}
	fprintf(out, held.number < 10 ? "%" PRIu64 : "0x%" PRIx64, held.number);
	for (; held.number && (uint8_t)held.number >= ' ' && (uint8_t)held.number <= '~'; held.number >>= 8)
		text[length++] = held.number;
	/* A pointer has six bytes, and some of them are printable all through. */
	if (!held.number && length >= TEXT_MIN + (text[5] == 'U' || text[5] == 'V'))
		fprintf(out, " (\"%s\")", text);
	if (size > sizeof(held.number))
		fprintf(out, " and %" PRIu64 " more bytes", size - sizeof(held.number));
}

static char *name_of(struct stage *stage, struct instant at, struct slot slot)
{
	return (slot.kind == SLOT_MEMORY ? stage_name(stage, at, slot) : NULL) ?: slot_text(slot);
}

static void print_slot(FILE *out, struct stage *stage, const struct step *step, struct slot slot)
{
	/* A parameter is not yet in its place when it is stored there. */
	bool is_parameter = step_writes_memory(step) && slots_overlap(slot, step->to) &&
			    !step->is_piecemeal && scene_has_on_stack(&step->scene, slot);
	char *name = slot.kind == SLOT_MEMORY ? stage_name(stage, step->at, slot) : NULL;

	if (!name && is_parameter)
		name = stage_name(stage, instant_at(step->at, step->needed_at), slot);
	name = name ?: slot_text(slot);
	print_name(out, name ?: "it");
	free(name);
}

/* In a wording, V is the value, T and F are where to and from, I the instruction, S the call. */
static const char *wording_of(const struct step *step)
{
	bool in_memory = step->to.kind == SLOT_MEMORY;

	switch (step->kind) {
	case STEP_MOVE:
	case STEP_COPY:
		return "copied V from F to T";
	case STEP_LOAD:
		return "loaded V from F";
	case STEP_STORE:
		return "stored V in T";
	case STEP_ARITHMETIC:
		return in_memory ? "changed T to V by I" : "changed it to V by I";
	case STEP_COMPARISON:
		return step->from.kind == SLOT_MEMORY ? "tested V in F" : "tested V by I";
	case STEP_SIGNAL_SAVE:
		return "had F saved for a signal";
	case STEP_SIGNAL_RESTORE:
		return "had T restored after a signal";
	case STEP_FORK:
		return "handed T on to its child";
	case STEP_REMAP:
		return "moved F to T by the system call S";
	case STEP_CONSTANT:
		return in_memory ? "set T to the constant V" : "made the constant V";
	case STEP_ADDRESS:
		return in_memory ? "set T to the address V" : "took the address V";
	case STEP_RETURN_ADDRESS:
		return "pushed the return address V";
	case STEP_COMPUTED:
		return in_memory ? "computed V in T by I" : "computed V by I";
	case STEP_ALLOCATED:
		return "got V from the allocator";
	case STEP_SYSCALL:
		return in_memory ? "got V in T from the system call S" : "got V from the system call S";
	case STEP_MAPPING:
		return "got V in T, as the system call S mapped that";
	case STEP_KERNEL:
		return step->number < 0 ? "got V in T from the kernel" : "got V in T with a signal";
	}
	return "";
}

void step_print(FILE *out, struct stage *stage, const struct step *step, struct held mentioned)
{
	bool is_same = mentioned.known && step->held.known && mentioned.number == step->held.number &&
		       (step->kind < STEP_ARITHMETIC || step->kind >= STEP_ALLOCATED);
	char *callee = scene_callee(&step->scene, stage);
	const char *call = itrace_syscall_name(EM_X86_64, false, step->number);

	for (const char *at = wording_of(step); *at; at++) {
		if (*at == 'V' && is_same)
			print(out, "it");
		else if (*at == 'V')
			held_print(out, step->held, step->kind == STEP_COMPARISON ? 0 : step->to.size);
		else if (*at == 'T' || *at == 'F')
			print_slot(out, stage, step, *at == 'T' ? step->to : step->from);
		else if (*at == 'I')
			fprintf(out, "'%s'", step->scene.instruction ?: "?");
		else if (*at == 'S')
			print(out, call ?: "that was under way");
		else
			putc(*at, out);
	}
	if (callee && (step->kind < STEP_SYSCALL || strcmp(callee, call ?: ""))) {
		print(out, ", in ");
		print_name(out, callee);
	}
	free(callee);
}

void scene_print_place(FILE *out, const struct scene *scene, bool path)
{
	const struct scene_frame *frame = own_frame(scene);

	if (!frame || !frame->line) {
		print_name(out, !frame ? "?" : scene->own ? frame->function->name : scene->place);
		return;
	}
	print_name(out, frame->function->name);
	print(out, " at ");
	print_name(out, path ? frame->line->file : basename(frame->line->file));
	fprintf(out, ":%u", frame->line->number);
}

static const char *unrecorded_text(uint32_t kinds)
{
	if (kinds & ITRACE_FIND_GAP)
		return "a gap in the trace";
	if (kinds & ITRACE_FIND_WINDOW)
		return "code outside the recording's windows";
	if (kinds & ITRACE_FIND_SKIPPED)
		return "code that the recording's filters left out";
	return "a thread that was not traced";
}

char *step_doubt(const struct step *step)
{
	const struct itrace_doubts *doubts = &step->doubts;

	if (!step->is_doubted)
		return NULL;
	if (doubts->disagreeing.what)
		return text_of("the load at position %" PRIu64 " saw another value there",
			       doubts->disagreeing.position);
	if (doubts->unordered.what)
		return text_of("thread %u wrote there at about the same time, at position %" PRIu64,
			       doubts->unordered.tid, doubts->unordered.position);
	if (doubts->unrecorded)
		return text_of("%s may hide a later write", unrecorded_text(doubts->unrecorded));
	if (doubts->perhaps.what)
		return text_of("the %s at position %" PRIu64 " may have written there too",
			       doubts->perhaps.by_insn ? "instruction" : "system call",
			       doubts->perhaps.position);
	if (doubts->shared)
		return text_of("another process or the kernel may have written there since");
	return text_of("that memory was mapped anew at position %" PRIu64, doubts->remapped.position);
}

static char *ending_for(const struct origin *origin, const char *name)
{
	uint64_t position = origin->last_seen.position;

	switch (origin->end) {
	case END_INITIAL:
		return text_of("The program started with that value in %s, and had not written there",
			       name);
	case END_BEFORE_TRACE:
		return text_of("The history leaves the trace: %s was set before the trace begins", name);
	case END_UNRECORDED:
		return text_of("The history leaves the trace: %s may have been set in %s, before position %" PRIu64,
			       name, unrecorded_text(origin->unrecorded), position);
	case END_UNSEEN_WRITER:
		return text_of("The history leaves the trace: by position %" PRIu64 ", something that it does not show may have written %s",
			       position, name);
	case END_UNKNOWN:
		return text_of("The trace does not tell where the instruction at position %" PRIu64 " took it from",
			       position);
	case END_TOO_LONG:
		return text_of("The history is too long to follow at once; it goes on with %s at position %" PRIu64 " in thread %u",
			       name, position, origin->last_seen.tid);
	case END_MADE:
		break;
	}
	return NULL;
}

char *origin_ending(struct stage *stage, const struct origin *origin)
{
	char *name = origin->end ? name_of(stage, origin->last_seen, origin->last_slot) : NULL;
	char *text = ending_for(origin, name ?: "the value");

	free(name);
	return text;
}

/* How much a step has to say. The most of a line's stands for the line, and 0 is noise. */
static int weight_of(const struct origin *origin, const struct step *step, const struct step *marked)
{
	bool is_oldest = step == origin_step(origin, origin->steps.count - 1);

	if (step == marked)
		return 7;
	if (step->kind >= STEP_CONSTANT)
		return 4;
	if (step->is_save || step->kind == STEP_MOVE)
		return is_oldest;
	if (step_writes_memory(step))
		return step->is_doubted || step->is_piecemeal ||
		       !scene_has_on_stack(&step->scene, step->to) ? 5 : 2;
	if (step->kind == STEP_LOAD)
		return !scene_has_on_stack(&step->scene, step->from) ? 3 :
		       is_oldest || !step_writes_memory(step + 1) || step[1].is_piecemeal;
	return 2;
}

static bool is_same_line(const struct step *a, const struct step *b)
{
	const struct scene_frame *first = own_frame(&a->scene), *second = own_frame(&b->scene);

	return a->at.tid == b->at.tid && first && second && first->function == second->function &&
	       first->line == second->line && (first->line || (first->site && first->site == second->site) ||
					       a->scene.ip == b->scene.ip);
}

/* The step that made the value has a row beside that which stored it, unless it is plain. */
static bool joins(const struct row *row, const struct step *step)
{
	return is_same_line(row->step, step) &&
	       (step->kind < STEP_COMPUTED || !step_writes_memory(row->step)) &&
	       !(step_writes_memory(step) && step_writes_memory(row->step) &&
		 !scene_has_on_stack(&step->scene, step->to) &&
		 !scene_has_on_stack(&row->step->scene, row->step->to));
}

static void gather_rows(struct vector *rows, const struct origin *origin, const struct step *marked)
{
	struct row *row = NULL;

	for (size_t i = 0; i < origin->steps.count; i++) {
		const struct step *step = origin_step(origin, i);
		int weight = weight_of(origin, step, marked);

		if (weight && (!row || !joins(row, step)))
			row = append(rows, struct row);
		if (weight && (!row->step || weight > weight_of(origin, row->step, marked)))
			row->step = step;
	}
}

/* A loop's rounds get one row for each line. */
static void fold_rounds(struct vector *rows, const struct step *marked)
{
	struct row *all = rows->items;
	size_t kept = 0;

	for (size_t i = 0; i < rows->count; i++) {
		const struct step *step = all[i].step;
		size_t same = 0;

		while (same < kept && !(all[same].step->scene.ip == step->scene.ip &&
					is_same_line(all[same].step, step)))
			same++;
		if (same < kept && step != marked && step->kind < STEP_CONSTANT)
			all[same].repeats = true;
		else
			all[kept++] = all[i];
	}
	rows->count = kept;
}

static char *place_of(const struct step *step)
{
	char *text;
	size_t size;
	FILE *out = need(open_memstream(&text, &size));

	scene_print_place(out, &step->scene, false);
	return need(fclose(out) ? NULL : text);
}

static void print_row(FILE *out, struct stage *stage, const struct row *row, int width,
		      struct held mentioned)
{
	char *doubt = step_doubt(row->step);

	fprintf(out, "%12" PRIu64 " %7u  %-*s  ", row->step->at.position, row->step->at.tid, width,
		row->place);
	step_print(out, stage, row->step, mentioned);
	print(out, row->repeats ? " (repeatedly)\n" : "\n");
	if (doubt)
		fprintf(out, "%*s  in doubt: %s\n", width + 22, "", doubt);
	free(doubt);
}

static void print_rows(FILE *out, struct stage *stage, const struct vector *rows, size_t limit,
		       const struct step *marked)
{
	size_t hidden = 0;
	struct row *row;
	int width = 0;

	for_each_item(row, rows) {
		row->place = place_of(row->step);
		width = MAX(width, MIN((int)strlen(row->place), PLACE_WIDTH_MAX));
	}
	fprintf(out, "%12s %7s  %-*s  %s\n", "position", "thread", width, "where", "what");
	for_each_item(row, rows) {
		size_t index = row - (struct row *)rows->items;

		if (rows->count > limit && row->step != marked &&
		    MIN(index, rows->count - 1 - index) >= limit / 2) {
			hidden++;
		} else {
			if (hidden)
				fprintf(out, "%22s... %zu more\n", "", hidden);
			print_row(out, stage, row, width, index && !hidden ? row[-1].step->held :
									     (struct held){});
			hidden = 0;
		}
		free(row->place);
	}
}

void origin_print(FILE *out, struct stage *stage, const struct origin *origin, size_t limit,
		  const struct step *marked)
{
	char *ending = origin_ending(stage, origin);
	struct vector rows = {};

	gather_rows(&rows, origin, marked);
	fold_rounds(&rows, marked);
	if (rows.count)
		print_rows(out, stage, &rows, limit, marked);
	if (ending) {
		print(out, "    ");
		print_name(out, ending);
		print(out, ".\n");
	}
	free(ending);
	free(rows.items);
}
