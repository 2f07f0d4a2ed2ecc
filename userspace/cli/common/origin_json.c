// SPDX-License-Identifier: GPL-2.0
/* A value's history as JSON. */
#include <elf.h>

#include "cli/common/origin.h"
#include "formats/frames.h"

static const char *const kinds[] = {
	[STEP_MOVE] = "move",
	[STEP_LOAD] = "load",
	[STEP_STORE] = "store",
	[STEP_COPY] = "copy",
	[STEP_ARITHMETIC] = "arithmetic",
	[STEP_COMPARISON] = "comparison",
	[STEP_SIGNAL_SAVE] = "signal-save",
	[STEP_SIGNAL_RESTORE] = "signal-restore",
	[STEP_FORK] = "fork",
	[STEP_REMAP] = "remap",
	[STEP_CONSTANT] = "constant",
	[STEP_ADDRESS] = "address",
	[STEP_RETURN_ADDRESS] = "return-address",
	[STEP_COMPUTED] = "computed",
	[STEP_ALLOCATED] = "allocated",
	[STEP_SYSCALL] = "syscall",
	[STEP_MAPPING] = "mapping",
	[STEP_KERNEL] = "kernel",
};

static void json_text(struct json *json, const char *key, const char *text)
{
	if (text)
		json_string(json, key, text);
	else
		json_null(json, key);
}

/* Frees @text, and leaves the key out if that is NULL. */
static void json_optional(struct json *json, const char *key, char *text)
{
	if (text)
		json_string(json, key, text);
	free(text);
}

void scene_json(struct json *json, const struct scene *scene, size_t frame)
{
	const struct itrace_line *line = frame < scene->count ? scene->frames[frame].line : NULL;

	json_text(json, "function", frame < scene->count ? scene->frames[frame].function->name : NULL);
	json_text(json, "file", line ? line->file : NULL);
	if (line)
		json_unsigned(json, "line", line->number);
	else
		json_null(json, "line");
}

static void open_step(struct json *json, const char *kind, const struct scene *scene, size_t frame,
		      uint64_t position)
{
	json_open(json, NULL, '{');
	json_string(json, "kind", kind);
	json_unsigned(json, "pos", position);
	json_unsigned(json, "pid", scene->at.pid);
	json_unsigned(json, "tid", scene->at.tid);
	scene_json(json, scene, frame);
}

static void close_step(struct json *json, const struct scene *scene, size_t frame, const char *after)
{
	json_open(json, "stack", '[');
	for (; frame < scene->count; frame++)
		json_frame(json, scene->frames[frame].function, scene->frames[frame].line);
	json_close(json, "]}");
	print(json->out, after);
	json->needs_comma = !*after;
}

static void step_json(struct json *json, const struct step *step, const char *after)
{
	bool of_syscall = step->kind == STEP_SYSCALL || step->kind == STEP_MAPPING;

	open_step(json, kinds[step->kind], &step->scene, 0, step->at.position);
	json_optional(json, "to", slot_text(step->to));
	json_optional(json, "from", slot_text(step->from));
	json_unsigned(json, "size", step->to.size);
	if (step->held.known)
		json_hex(json, "value", step->held.number);
	if (of_syscall)
		json_text(json, "syscall", itrace_syscall_name(EM_X86_64, false, step->number));
	if (step->omitted)
		json_unsigned(json, "omitted", step->omitted);
	json_optional(json, "doubt", step_doubt(step));
	close_step(json, &step->scene, 0, after);
}

/* After the steps in a library function comes its call, which has the program's own line. */
void origin_json(struct json *json, struct stage *stage, const struct origin *origin,
		 const char *after)
{
	uint64_t call = ITRACE_NOWHERE;
	const struct scene *caller = NULL;

	for (size_t i = 0; i < origin->steps.count; i++) {
		const struct step *step = origin_step(origin, i);

		if (call != ITRACE_NOWHERE && step->at.position < call) {
			open_step(json, "call", caller, caller->own, call);
			close_step(json, caller, caller->own, after);
			call = ITRACE_NOWHERE;
		}
		step_json(json, step, after);
		if (call == ITRACE_NOWHERE && step->scene.own && !step->is_save) {
			caller = &step->scene;
			call = scene_call_position(caller, stage, caller->own);
		}
	}
}
