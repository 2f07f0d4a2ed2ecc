// SPDX-License-Identifier: GPL-2.0
/* A stack with its arguments, cut down to what fits on a screen. */
#include <sys/stat.h>

#include "analysis/profile/sources.h"
#include "analysis/query/sites.h"
#include "cli/common/backtrace.h"
#include "cli/crash/report.h"

#define NAME_WIDTH	100
#define ARGUMENTS_WIDTH	100
#define SOURCE_WIDTH	120
/* Of a longer run of library frames, only the outermost is shown. */
#define LIBRARY_FRAMES	3
#define OUTERMOST_SHOWN	2

static void print_cut(FILE *out, char *text, size_t width)
{
	bool is_long = strlen(text) > width;

	/* Not within a character */
	while (is_long && (text[width] & 0xc0) == 0x80 && width)
		width--;
	if (is_long)
		text[width] = '\0';
	print_name(out, text);
	print(out, is_long ? "..." : "");
}

static bool is_newer_than_build(struct itrace_reader *reader, const struct source *source,
				const struct itrace_object *object)
{
	const char *path = object ? itrace_object_file(reader, object) : NULL;
	struct stat built;

	return path && !stat(path, &built) && source->changed > built.st_mtime;
}

void print_source(FILE *out, struct itrace_reader *reader, const struct scene_frame *frame)
{
	const struct source *source;
	struct sources sources = {};
	char *text;

	if (!frame || !frame->line)
		return;
	source = source_of(&sources, frame->line->file);
	text = source_line(source, frame->line->number);
	if (text) {
		fprintf(out, "    %6u | ", frame->line->number);
		print_cut(out, text + strspn(text, " "), SOURCE_WIDTH);
		if (is_newer_than_build(reader, source, frame->function->object))
			print(out, "    (the file is newer than the program)");
		putc('\n', out);
	}
	free(text);
	sources_clear(&sources);
}

static void print_frame_arguments(FILE *out, struct stack_view *view, size_t index)
{
	char *text;
	size_t size;
	FILE *memory = need(open_memstream(&text, &size));
	bool has_some = view && stack_view_print_arguments(view, index, memory);

	need(fclose(memory) ? NULL : text);
	if (has_some) {
		print(out, " (");
		print_cut(out, text, ARGUMENTS_WIDTH);
		putc(')', out);
	}
	free(text);
}

static void print_frame(FILE *out, struct stage *stage, const struct scene *scene, size_t index,
			struct stack_view *view)
{
	const struct scene_frame *frame = &scene->frames[index];
	char *place;

	if (frame->line || frame->function->inlined || (index && !frame->site))
		place = text_of("%s", frame->function->name);
	else
		place = index ? insn_place(stage->reader, frame->site) : text_of("%s", scene->place);
	fprintf(out, "    #%-2zu ", index);
	print_cut(out, place, NAME_WIDTH);
	print_frame_arguments(out, view, index);
	print_at_line(out, frame->line);
	print(out, frame->function->inlined ? ", inlined" : "");
	print(out, frame->by_signal ? ", on a signal\n" : "\n");
	free(place);
}

static bool is_library(const struct scene *scene, size_t index)
{
	return index < scene->count && scene->frames[index].is_library;
}

/* Returns the frame with which to go on after @index, having said what is left out. */
static size_t fold_after(FILE *out, const struct scene *scene, size_t index, size_t rows_left,
			 const struct cause *recursion)
{
	size_t next = index + 1, end = next;

	while (is_library(scene, end))
		end++;
	/* What calls main() or a thread's function is of no interest. */
	if (end == scene->count && !is_library(scene, index))
		return end;
	if (!index && scene->count >= ITRACE_STACK_MAX)
		fprintf(out, "        ... the calls beyond a depth of %d\n", ITRACE_STACK_MAX);
	if (end - next > LIBRARY_FRAMES && end < scene->count) {
		fprintf(out, "        ... %zu more in libraries\n", end - next - 1);
		return end - 1;
	}
	if (recursion && recursion->period && next == recursion->frame + 2 * recursion->period) {
		fprintf(out, "        ... and so on\n");
		return recursion->frame + recursion->rounds * recursion->period;
	}
	if (rows_left <= OUTERMOST_SHOWN && scene->count - next > OUTERMOST_SHOWN + 1) {
		fprintf(out, "        ... %zu more\n", scene->count - next - OUTERMOST_SHOWN);
		return scene->count - OUTERMOST_SHOWN;
	}
	return next;
}

void print_stack(FILE *out, struct stage *stage, const struct scene *scene, size_t rows,
		 const struct cause *recursion)
{
	const struct itrace_event *event = scene->count ? stage_go(stage, scene->at) : NULL;
	struct stack_view *view = NULL;

	if (event && itrace_regs_before(stage->reader))
		view = stack_view_open(&stage->inspector, stage->history, event);
	for (size_t i = 0; i < scene->count; i = fold_after(out, scene, i, rows, recursion)) {
		print_frame(out, stage, scene, i, view);
		if (i == scene->own)
			print_source(out, stage->reader, &scene->frames[i]);
		rows -= !!rows;
	}
	if (view)
		stack_view_close(view);
}
