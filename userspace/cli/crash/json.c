// SPDX-License-Identifier: GPL-2.0
/* A diagnosis as one JSON object. */
#include "cli/common/heap_error.h"
#include "cli/crash/report.h"
#include "formats/frames.h"
#include "support/list.h"

static void add_identity(struct json *json, const struct crash *crash)
{
	json_unsigned(json, "signal", crash->signal);
	json_unsigned(json, "pid", crash->at.pid);
	json_unsigned(json, "tid", crash->at.tid);
	json_unsigned(json, "pos", crash->position);
}

static void add_cause(struct json *json, const struct diagnosis *diagnosis)
{
	const struct cause *cause = &diagnosis->cause;
	const struct scene *scene = scene_of_cause(cause);

	if (!scene && cause->kind != CAUSE_RECURSION) {
		json_null(json, "cause");
		return;
	}
	json_open(json, "cause", '{');
	json_unsigned(json, "pos", scene ? scene->at.position : diagnosis->crash->position);
	json_unsigned(json, "tid", scene ? scene->at.tid : diagnosis->crash->at.tid);
	scene_json(json, scene ?: &diagnosis->scene, scene ? scene->own : cause->frame);
	json_close(json, "}");
}

static void add_origin(struct json *json, const struct diagnosis *diagnosis)
{
	static const char *const ends[] = {
		[END_MADE] = "made",
		[END_INITIAL] = "initial",
		[END_BEFORE_TRACE] = "before-trace",
		[END_UNRECORDED] = "unrecorded",
		[END_UNSEEN_WRITER] = "unseen-writer",
		[END_UNKNOWN] = "unknown",
		[END_TOO_LONG] = "too-long",
	};
	const struct origin *origin = &diagnosis->origin;

	json_open(json, "origin", '[');
	origin_json(json, diagnosis->stage, origin, "");
	json_close(json, "]");
	if (origin->slot.kind)
		json_string(json, "origin_end", ends[origin->end]);
	else
		json_null(json, "origin_end");
}

void print_crash_json(const struct diagnosis *diagnosis, const struct vector *crashes)
{
	const struct scene *scene = &diagnosis->scene;
	struct json json = { stdout, false };
	const struct crash *other;

	json_open(&json, NULL, '{');
	add_identity(&json, diagnosis->crash);
	json_string(&json, "kind", mishap_name(diagnosis->mishap));
	if (diagnosis->address.known || diagnosis->crash->at.at_fault)
		json_hex(&json, "address", diagnosis->address.known ? diagnosis->address.number :
								      diagnosis->crash->address);
	else
		json_null(&json, "address");
	if (scene->instruction)
		json_string(&json, "instruction", scene->instruction);
	if (diagnosis->last_words && *diagnosis->last_words)
		json_string(&json, "message", diagnosis->last_words);
	add_cause(&json, diagnosis);

	json_open(&json, "stack", '[');
	for (size_t i = 0; i < scene->count; i++)
		json_frame(&json, scene->frames[i].function, scene->frames[i].line);
	json_close(&json, "]");
	add_origin(&json, diagnosis);
	if (diagnosis->heap_error) {
		json_next(&json, "heap_error");
		heap_error_print_json(diagnosis->heap_error, heap_reader(diagnosis->heap), stdout);
	}
	json_open(&json, "others", '[');
	for_each_item(other, crashes) {
		if (other == diagnosis->crash)
			continue;
		json_open(&json, NULL, '{');
		add_identity(&json, other);
		json_close(&json, "}");
	}
	json_close(&json, "]}\n");
	if (diagnosis->obstacle)
		say("warning: values have no history here: %s", diagnosis->obstacle);
}
