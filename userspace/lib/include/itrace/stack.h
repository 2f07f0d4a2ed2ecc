/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Call stacks, for step and branch traces alike. Part of <itrace/itrace.h>.
 *
 * With ITRACE_READ_STACKS, a frame's ENTER event comes before the first
 * instruction that is given in it or under it, and its LEAVE after the last.
 * In each thread they nest, and by the end of the trace all have been left.
 * A coroutine's frames are left when it gives way, and entered again, as
 * resumed ones, when it goes on.
 */
#ifndef ITRACE_STACK_H
#define ITRACE_STACK_H

#include <itrace/source.h>

#ifdef __cplusplus
extern "C" {
#endif

/* At this depth a further call takes the place of the innermost frame. */
#define ITRACE_STACK_MAX	4096
#define ITRACE_FRAME_NOTES	8

/*
 * A symbol, or else code without one from where it was called, or else all the
 * inlined copies of a function in one object. Lives as long as the reader.
 */
struct itrace_function {
	size_t size;
	size_t index;		/* counts from 0 in order of appearance */
	const char *name;	/* demangled, or like "gzip+0x4a30" */
	const struct itrace_object *object;	/* NULL if none */
	const struct itrace_symbol *symbol;	/* NULL if none */
	uint64_t address;	/* of its entry: as linked if that is known, else as it ran */
	const char *linkage_name;	/* @name before it was demangled */
	const struct itrace_line *declared;	/* of an inlined one, if known; else NULL */
	bool inlined;		/* then it has no symbol, and @address is in one of the copies */
	bool cold;		/* a part that the compiler has moved out of its caller */
};

/* One copy of an inlined function. Lives as long as the reader. */
struct itrace_inlined {
	size_t size;
	const struct itrace_inlined *caller;	/* NULL if its caller is not inlined */
	const struct itrace_function *function;
	const struct itrace_line *line;		/* of the call, or NULL */
	uint64_t entry;		/* as linked */
	uint32_t depth;		/* 0 if it has no @caller */
};

/*
 * The innermost inlined call that holds some code, or NULL. They need no stacks,
 * but the files that lines need. The first keeps its answer with the instruction.
 */
const struct itrace_inlined *itrace_inlined_of(struct itrace_reader *reader,
					       const struct itrace_insn *insn);
const struct itrace_inlined *itrace_inlined_at(struct itrace_reader *reader,
					       const struct itrace_object *object,
					       uint64_t address);

enum itrace_frame_kind {
	ITRACE_FRAME_CALL,
	ITRACE_FRAME_TAIL,	/* jumped to by its caller, with which it returns */
	ITRACE_FRAME_SIGNAL,	/* a handler, and then the code that returns from it */
	ITRACE_FRAME_KERNEL,	/* the outermost that is known of a system call */
	ITRACE_FRAME_FOUND,	/* what led to it is not in the trace */
	ITRACE_FRAME_INLINED,	/* it has no site */
};

/* Lasts from its ENTER event to its LEAVE. */
struct itrace_frame {
	size_t size;
	const struct itrace_frame *caller;	/* NULL for the outermost that is known */
	const struct itrace_function *function;
	enum itrace_frame_kind kind;
	uint32_t depth;		/* 0 if it has no caller */
	/*
	 * No call of its own began it: it was running already, was inherited in a
	 * fork, or is inlined and was not reached at its entry.
	 */
	bool resumed;
	/* The caller's last instruction before it, as from itrace_block_at(), or NULL */
	const struct itrace_insn *site;
	uint64_t site_ip;	/* where that instruction is in this process */
	/* ITRACE_FRAME_NOTES words for your own use, such as costs at ENTER. At first 0. */
	uint64_t *notes;
	const struct itrace_inlined *inlined;	/* NULL unless it is ITRACE_FRAME_INLINED */
};

/* The innermost frame of the current event's thread, or NULL. Never NULL at an instruction. */
const struct itrace_frame *itrace_stack(const struct itrace_reader *reader);
/* At an event that is no instruction: the last that ran in that frame, or NULL. It lasts. */
const struct itrace_insn *itrace_last_insn(const struct itrace_reader *reader);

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
