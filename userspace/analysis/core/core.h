/* SPDX-License-Identifier: GPL-2.0 */
/* A core file from the end of a recording, for the memory and the threads that the trace lacks. */
#ifndef ANALYSIS_CORE_CORE_H
#define ANALYSIS_CORE_CORE_H

#include "lib/symbols/elf_file.h"

struct core_thread {
	uint32_t tid;
	struct itrace_regs regs;	/* without vectors: that pointer is NULL */
};

struct core_segment {
	uint64_t address;
	uint64_t length;	/* that the file holds */
	uint64_t file_offset;
};

struct core_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	const char *path;
};

struct core {
	struct elf_file file;
	uint32_t pid;
	struct vector threads;	/* of struct core_thread */
	struct vector segments;	/* of struct core_segment, in order */
	struct vector mappings;	/* of struct core_mapping, in order: those of files */
};

/* Dies unless @path is a core file of a 64-bit x86 process, by the kernel or by gcore. */
struct core *core_open(const char *path);
/* Not before the history that it is attached to. @core may be NULL. */
void core_close(struct core *core);

/* Returns how many of the first bytes it has. */
size_t core_read(const struct core *core, uint64_t address, size_t size, uint8_t *bytes);
/* NULL if it has none */
const struct core_thread *core_thread(const struct core *core, uint32_t tid);

/*
 * Makes @history answer from @core where it can. Dies if that is of another process, run or
 * build than the trace's, and warns if it is of another moment than the process's last.
 */
void core_attach(struct core *core, struct itrace_reader *reader, struct itrace_history *history);

#endif
