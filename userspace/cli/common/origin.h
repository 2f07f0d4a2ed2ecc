/* SPDX-License-Identifier: GPL-2.0 */
/* A value's history as dump and crash ask for it and show it. */
#ifndef CLI_COMMON_ORIGIN_H
#define CLI_COMMON_ORIGIN_H

#include "analysis/origin/origin.h"
#include "cli/common/cli.h"
#include "formats/json.h"

/*
 * origin_query.c: all of "dump --origin". @what is %REGISTER, ADDRESS[+LENGTH] or a variable.
 * It is that of thread @tid, or if that is 0 of the instruction or fault at @position.
 * @reader is @history's, and has STAGE_READ_FLAGS and no selection. Dies if it cannot answer.
 */
void show_origin(struct itrace_reader *reader, struct itrace_history *history, const char *what,
		 uint64_t position, uint32_t tid, bool as_json);

/* origin_text.c: a table of at most about @rows, in which @marked, if not NULL, has its own row */
void origin_print(FILE *out, struct stage *stage, const struct origin *origin, size_t rows,
		  const struct step *marked);
/* What @step did, such as "stored 0 in job.counter"; with "it" for a value that was @mentioned */
void step_print(FILE *out, struct stage *stage, const struct step *step, struct held mentioned);
/* Such as "forget at jobs.c:12": the scene's own frame, with its file's whole @path or not */
void scene_print_place(FILE *out, const struct scene *scene, bool path);
/* With the text that it looks like, if any */
void held_print(FILE *out, struct held held, uint64_t size);
/* A sentence without its end on why the history stops short, to be freed; or NULL if it does not */
char *origin_ending(struct stage *stage, const struct origin *origin);
/* Why a step may not be the last write, to be freed; or NULL */
char *step_doubt(const struct step *step);
/* Such as "%rdi" or "0x4040", to be freed */
char *slot_text(struct slot slot);

/* origin_json.c: the steps as objects, each followed by @after */
void origin_json(struct json *json, struct stage *stage, const struct origin *origin,
		 const char *after);
/* The members that say where @frame of @scene is */
void scene_json(struct json *json, const struct scene *scene, size_t frame);

#endif
