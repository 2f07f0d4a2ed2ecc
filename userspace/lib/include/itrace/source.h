/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Source lines, and what else an object's files tell. Part of <itrace/itrace.h>.
 *
 * Symbols and segments come from the trace if it holds them. Lines come from the
 * object's own file or its separate debug file, if they can be found and are
 * the very ones that ran. All answers last as long as the reader.
 */
#ifndef ITRACE_SOURCE_H
#define ITRACE_SOURCE_H

#include <itrace/names.h>

#ifdef __cplusplus
extern "C" {
#endif

/* There is one for each pair of file and number, so its address can serve as a key. */
struct itrace_line {
	size_t size;
	size_t index;		/* counts from 0 in order of appearance */
	const char *file;	/* equal paths have the same address */
	uint32_t number;	/* from 1 */
};

/* A loadable part of an object's file */
struct itrace_segment {
	size_t size;
	uint64_t file_offset;
	uint64_t length;
	uint64_t address;	/* as linked */
};

/*
 * Both return NULL if the line is unknown. For inlined code it is the inlined
 * function's own. The first keeps its answer with the instruction.
 */
const struct itrace_line *itrace_line_of(struct itrace_reader *reader,
					 const struct itrace_insn *insn);
const struct itrace_line *itrace_line_at(struct itrace_reader *reader,
					 const struct itrace_object *object, uint64_t address);

/*
 * Visits every stretch of linked addresses that has a line, whether it ran or
 * not, in no order. Stops at a visit that returns other than 0, and returns that.
 * Fails with -ENODATA, giving the cause, if the object has no lines.
 */
int itrace_object_lines(struct itrace_reader *reader, const struct itrace_object *object,
			int (*visit)(void *context, const struct itrace_line *line,
				     uint64_t address, uint64_t length),
			void *context);

/* An object's functions in order of address, and its segments; NULL past the last. */
const struct itrace_symbol *itrace_object_symbol(struct itrace_reader *reader,
						 const struct itrace_object *object, size_t index);
const struct itrace_segment *itrace_object_segment(struct itrace_reader *reader,
						   const struct itrace_object *object,
						   size_t index);

/*
 * The path of the object's ELF file, which may be under the sysroot or in debuginfod's
 * cache; or NULL with the cause in itrace_error().
 */
const char *itrace_object_file(struct itrace_reader *reader, const struct itrace_object *object);
/* Likewise for its separate debug file, found by build id or .gnu_debuglink, or vmlinux. */
const char *itrace_object_debug_file(struct itrace_reader *reader,
				     const struct itrace_object *object);

#ifdef __cplusplus
}
#endif

#endif /* ITRACE_SOURCE_H */
