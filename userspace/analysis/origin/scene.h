/* SPDX-License-Identifier: GPL-2.0 */
/* Where a thread was at an instant, in a form that lasts as long as the stage's reader. */
#ifndef ANALYSIS_ORIGIN_SCENE_H
#define ANALYSIS_ORIGIN_SCENE_H

#include "analysis/origin/stage.h"

struct scene_frame {
	const struct itrace_function *function;
	const struct itrace_line *line;
	const struct itrace_insn *site;	/* its open call, or NULL */
	uint64_t site_ip;
	bool by_signal;		/* the function is a handler */
	bool is_library;	/* such as libc, as opposed to the program's own code */
	bool is_allocator;
};

struct scene {
	struct instant at;
	uint64_t ip;
	uint64_t sp;		/* 0 if it is unknown */
	char *place;		/* such as "main+0x1c" */
	char *instruction;	/* NULL at a fault */
	struct scene_frame *frames;	/* the innermost first */
	size_t count;		/* 0 if the thread has no instruction in the trace */
	size_t depth;		/* of the stack, which may be more */
	/* The innermost frame of the program's own code, or 0 if there is none */
	size_t own;
};

/* Keeps the innermost frames. It leaves the stage there, and returns the event or NULL. */
const struct itrace_event *scene_take(struct scene *scene, struct stage *stage, struct instant at);
/* Likewise with all of them */
const struct itrace_event *scene_take_whole(struct scene *scene, struct stage *stage,
					    struct instant at);
void scene_clear(struct scene *scene);

/* Where @frame made its open call, or ITRACE_NOWHERE if that is not in the trace */
uint64_t scene_call_position(const struct scene *scene, struct stage *stage, size_t frame);
/* That of the call that led to @frame, which may be SIZE_MAX; its position is as above. */
struct instant scene_entry(const struct scene *scene, struct stage *stage, size_t frame);
/* The library function that the own frame has called, as its source names it, to free; or NULL */
char *scene_callee(const struct scene *scene, struct stage *stage);
/* The outermost frame below the own one whose function's name holds @word, or SIZE_MAX */
size_t scene_find(const struct scene *scene, const char *word);
/* The outermost frame of the allocator up to the own one, or SIZE_MAX */
size_t scene_allocator(const struct scene *scene);
/* Whether @slot is memory that is near the top of the thread's stack */
bool scene_has_on_stack(const struct scene *scene, struct slot slot);

static inline const struct scene_frame *own_frame(const struct scene *scene)
{
	return scene->count ? &scene->frames[scene->own] : NULL;
}

/* Whether the instruction is a library's, whoever called that */
static inline bool scene_in_library(const struct scene *scene)
{
	return scene->count && scene->frames[0].is_library;
}

#endif
