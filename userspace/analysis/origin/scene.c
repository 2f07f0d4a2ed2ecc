// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>

#include "analysis/origin/scene.h"
#include "analysis/origin/search.h"
#include "analysis/query/sites.h"
#include "formats/frames.h"

#define FRAMES_KEPT	64
#define STACK_REACH	(256 * 1024)
#define RED_ZONE	128

static bool matches(const char *text, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, text, 0))
		patterns++;
	return *patterns;
}

static bool is_of_library(const struct scene_frame *frame)
{
	static const char *const objects[] = {
		"libc.so*", "libc-[0-9]*", "libm.so*", "libpthread*", "ld-*.so*", "libgcc_s.so*",
		"libstdc++.so*", "libc++*.so*", "\\[*]", NULL
	};
	static const char *const files[] = {
		"/usr/include/*", "*/include/c++/*", "/usr/lib/*", "/rustc/*", "/usr/src/rustc-*", NULL
	};
	static const char *const functions[] = { "runtime.*", "*@plt", "_start", NULL };
	const struct itrace_object *object = frame->function->object;

	return !object || matches(basename(object->path), objects) ||
	       (frame->line && matches(frame->line->file, files)) ||
	       matches(frame->function->name, functions);
}

/* The compiler gives some instructions no line, but a function's first always has one. */
static bool has_lines(struct itrace_reader *reader, const struct scene_frame *frame)
{
	const struct itrace_function *function = frame->function;

	return frame->line ||
	       (function->object && itrace_line_at(reader, function->object, function->address));
}

/* A library that is linked in statically, or is another's, shows by having no lines. */
static void find_own(struct scene *scene, struct itrace_reader *reader)
{
	bool some_have_lines = false;

	for (size_t i = 0; i < scene->count && !some_have_lines; i++)
		some_have_lines = !scene->frames[i].is_library && has_lines(reader, &scene->frames[i]);
	for (size_t i = scene->count; i--;) {
		struct scene_frame *frame = &scene->frames[i];

		frame->is_library |= some_have_lines && !has_lines(reader, frame);
		if (!frame->is_library)
			scene->own = i;
	}
}

static void take_frames(struct scene *scene, struct stage *stage, const struct itrace_insn *insn,
			size_t limit)
{
	struct itrace_reader *reader = stage->reader;
	const struct itrace_frame *frame = itrace_stack(reader);
	struct scene_frame next = { .line = itrace_line_of(reader, insn) };

	scene->depth = frame ? frame->depth + 1 : 0;
	scene->frames = new_items(struct scene_frame, MIN(scene->depth, limit));
	for (; frame && scene->count < limit; frame = frame->caller) {
		next.function = frame->function;
		next.by_signal = frame->kind == ITRACE_FRAME_SIGNAL;
		next.is_allocator = role_of(&stage->roles, frame->function).in_allocator;
		next.is_library = next.is_allocator || is_of_library(&next);
		scene->frames[scene->count++] = next;
		next.line = call_line(reader, frame);
		next.site = frame->site;
		next.site_ip = frame->site_ip;
	}
	find_own(scene, reader);
}

static const struct itrace_event *take(struct scene *scene, struct stage *stage, struct instant at,
				       size_t limit)
{
	const struct itrace_event *event = stage_go(stage, at);
	const struct itrace_regs *regs;
	const struct itrace_insn *insn;

	*scene = (struct scene){ .at = at };
	if (!event)
		return NULL;
	insn = insn_of(event);
	regs = itrace_regs_before(stage->reader);
	scene->ip = insn->ip;
	scene->sp = regs && regs->known >> ITRACE_X86_RSP & 1 ? regs->values[ITRACE_X86_RSP] : 0;
	scene->place = insn_place(stage->reader, insn);
	if (!at.at_fault)
		scene->instruction = text_of("%s", itrace_disassemble(stage->reader, insn) ?: "?");
	take_frames(scene, stage, insn, limit);
	return event;
}

const struct itrace_event *scene_take(struct scene *scene, struct stage *stage, struct instant at)
{
	return take(scene, stage, at, FRAMES_KEPT);
}

const struct itrace_event *scene_take_whole(struct scene *scene, struct stage *stage,
					    struct instant at)
{
	return take(scene, stage, at, SIZE_MAX);
}

void scene_clear(struct scene *scene)
{
	free(scene->place);
	free(scene->instruction);
	free(scene->frames);
	*scene = (struct scene){};
}

uint64_t scene_call_position(const struct scene *scene, struct stage *stage, size_t frame)
{
	struct itrace_hit hit = {};

	if (frame < scene->count && scene->frames[frame].site)
		hit = find_hit(stage->history, (struct itrace_search){
			.what = ITRACE_FIND_INSN,
			.backwards = true,
			.from = scene->at.position,
			.tid = scene->at.tid,
			.addresses = &scene->frames[frame].site_ip,
			.address_count = 1,
		});
	return hit.what ? hit.position : ITRACE_NOWHERE;
}

struct instant scene_entry(const struct scene *scene, struct stage *stage, size_t frame)
{
	while (frame < scene->count && ++frame < scene->count && !scene->frames[frame].site)
		;
	return instant_at(scene->at, scene_call_position(scene, stage, frame));
}

/* What runs is memcpy's variant for the processor, or has no name. The stub has the true one. */
static char *stub_called(const struct scene *scene, struct stage *stage)
{
	struct instant at = instant_at(scene->at, scene_call_position(scene, stage, scene->own));
	const struct itrace_symbol *symbol;
	const struct itrace_event *event;
	const char *name, *suffix;

	if (at.position++ == ITRACE_NOWHERE)
		return NULL;
	event = stage_go(stage, at);
	symbol = event ? itrace_locate(stage->reader, event->insn.code)->symbol : NULL;
	name = symbol ? itrace_demangle(stage->reader, symbol->name) : "";
	suffix = strstr(name, "@plt");
	return suffix ? need(strndup(name, suffix - name)) : NULL;
}

char *scene_callee(const struct scene *scene, struct stage *stage)
{
	if (!scene->own || !scene->frames[scene->own - 1].function->object)
		return NULL;
	return stub_called(scene, stage) ?: text_of("%s", scene->frames[scene->own - 1].function->name);
}

/* How many frames may be above the program's own code, which without lines is hard to tell */
static size_t library_frames(const struct scene *scene)
{
	return scene->own ?: scene->count && scene->frames[0].line && !scene->frames[0].is_library ?
			     0 : scene->count;
}

size_t scene_find(const struct scene *scene, const char *word)
{
	for (size_t i = library_frames(scene); i--;) {
		if (strstr(scene->frames[i].function->name, word))
			return i;
	}
	return SIZE_MAX;
}

size_t scene_allocator(const struct scene *scene)
{
	for (size_t i = library_frames(scene); i--;) {
		if (scene->frames[i].is_allocator)
			return i;
	}
	return SIZE_MAX;
}

bool scene_has_on_stack(const struct scene *scene, struct slot slot)
{
	return slot.kind == SLOT_MEMORY && slot.start + RED_ZONE - scene->sp < STACK_REACH;
}
