/* SPDX-License-Identifier: LGPL-2.1 */
/* Names for data addresses. Part of <itrace/itrace.h>. */
#ifndef ITRACE_DATA_H
#define ITRACE_DATA_H

#include <itrace/names.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Where a process has loaded an object, from its first segment to the end of its bss */
struct itrace_image {
	uint64_t start;
	uint64_t length;
	uint64_t bias;		/* an address in the process, less that address as linked */
};

/* Of the object that holds @insn, of the current event. False if there is none to be read. */
bool itrace_image_of(struct itrace_reader *reader, const struct itrace_insn *insn,
		     struct itrace_image *image);
/* Likewise of the object whose code @mapping holds. That loads its symbols. */
bool itrace_image_in(struct itrace_reader *reader, const struct itrace_mapping *mapping,
		     struct itrace_image *image);

/*
 * The global and static variables of @object, or of the core kernel if that is
 * NULL. They live as long as the reader. Thread-local ones are not among them,
 * and an object has none until one of its instructions has been located.
 * itrace_variable_at() counts from 0 in order of address, and gives NULL past
 * the last. itrace_find_variable() takes an address as linked.
 */
const struct itrace_symbol *itrace_variable_at(struct itrace_reader *reader,
					       const struct itrace_object *object, size_t index);
const struct itrace_symbol *itrace_find_variable(struct itrace_reader *reader,
						 const struct itrace_object *object,
						 uint64_t address);

#ifdef __cplusplus
}
#endif

#endif /* ITRACE_DATA_H */
