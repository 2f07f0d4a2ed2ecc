/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Call stacks, for step and branch traces alike. Part of <itrace/itrace.h>.
 *
 * With ITRACE_READ_STACKS, a frame's ENTER event comes before the first
 * instruction that is given in it or under it, and its LEAVE after the last.
 * In each thread they nest, and by the end of the trace all have been left.
 */
#ifndef ITRACE_STACK_H
#define ITRACE_STACK_H

#include <itrace/names.h>

#ifdef __cplusplus
extern "C" {
#endif

/* At this depth a further call takes the place of the innermost frame. */
#define ITRACE_STACK_MAX	4096
#define ITRACE_FRAME_NOTES	8

/* A symbol, or else code without one from where it was called. Lives as long as the reader. */
struct itrace_function {
	size_t size;
	size_t index;		/* counts from 0 in order of appearance */
	const char *name;	/* demangled, or like "gzip+0x4a30" */
	const struct itrace_object *object;	/* NULL if none */
	const struct itrace_symbol *symbol;	/* NULL if none */
	uint64_t address;	/* of its entry: as linked if that is known, else as it ran */
};

enum itrace_frame_kind {
	ITRACE_FRAME_CALL,
	ITRACE_FRAME_TAIL,	/* jumped to by its caller, with which it returns */
	ITRACE_FRAME_SIGNAL,	/* a handler, and then the code that returns from it */
	ITRACE_FRAME_KERNEL,	/* the outermost that is known of a system call */
	ITRACE_FRAME_FOUND,	/* what led to it is not in the trace */
};

/* Lasts from its ENTER event to its LEAVE. */
struct itrace_frame {
	size_t size;
	const struct itrace_frame *caller;	/* NULL for the outermost that is known */
	const struct itrace_function *function;
	enum itrace_frame_kind kind;
	uint32_t depth;		/* 0 if it has no caller */
	/* No call of its own began it: it was running already, or was inherited in a fork. */
	bool resumed;
	/* The caller's last instruction before it, as from itrace_block_at(), or NULL */
	const struct itrace_insn *site;
	uint64_t site_ip;	/* where that instruction is in this process */
	/* ITRACE_FRAME_NOTES words for your own use, such as costs at ENTER. At first 0. */
	uint64_t *notes;
};

/* The innermost frame of the current event's thread, or NULL. Never NULL at an instruction. */
const struct itrace_frame *itrace_stack(const struct itrace_reader *reader);

/* A stack as a value: equal stacks give the same path. Lives as long as the reader. */
struct itrace_path {
	size_t size;
	size_t index;		/* counts from 0 in order of appearance */
	const struct itrace_path *caller;
	const struct itrace_function *function;
	uint32_t depth;
	uint64_t site_ip;	/* 0 unless sites were asked for */
};

#define ITRACE_PATHS_MAX	(1 << 19)

/*
 * The path of @frame, which keeps it, so asking at every event is cheap. With
 * @sites, calls from different addresses differ. Once there are ITRACE_PATHS_MAX,
 * there is a warning, and a new stack gives its innermost function under one
 * called "[other stacks]". NULL if out of memory.
 */
const struct itrace_path *itrace_path_of(struct itrace_reader *reader,
					 const struct itrace_frame *frame, bool sites);
/* Those made so far; NULL past the last. */
const struct itrace_path *itrace_path_at(const struct itrace_reader *reader, size_t index);
const struct itrace_function *itrace_function_at(const struct itrace_reader *reader, size_t index);

#ifdef __cplusplus
}
#endif

#endif /* ITRACE_STACK_H */
