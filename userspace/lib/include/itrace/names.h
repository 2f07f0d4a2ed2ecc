/* SPDX-License-Identifier: LGPL-2.1 */
/* Names for what a trace holds. Part of <itrace/itrace.h>. */
#ifndef ITRACE_NAMES_H
#define ITRACE_NAMES_H

#include <stdio.h>

#include <itrace/read.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A function. Lives as long as the reader, so its address can serve as a key. */
struct itrace_symbol {
	size_t size;
	const char *name;
	uint64_t address;	/* as linked */
	uint64_t length;
};

struct itrace_location {
	size_t size;
	const struct itrace_object *object;	/* NULL if none */
	const struct itrace_symbol *symbol;	/* NULL if none */
	uint64_t offset;	/* from the symbol, else in the object's file, else the ip */
	uint64_t address;	/* as linked; 0 if the object cannot be read */
};

/*
 * Both take an instruction of the current event, and keep their answer with
 * it, so asking at every event is cheap. itrace_locate() never returns NULL;
 * itrace_disassemble() does for bytes that it cannot decode.
 */
const struct itrace_location *itrace_locate(struct itrace_reader *reader,
					    const struct itrace_insn *insn);
const char *itrace_disassemble(struct itrace_reader *reader, const struct itrace_insn *insn);

/* A C++, Rust or D name as in the source, or else @name itself. Lasts as long as the reader. */
const char *itrace_demangle(struct itrace_reader *reader, const char *name);

/*
 * Prints a name so that it stays text on one line. Control characters, bytes that
 * are not UTF-8 and the ASCII characters in @reserved, which may be NULL, become \xNN.
 */
void itrace_print_name(FILE *out, const char *name, const char *reserved);
/* Prints a JSON string, with its quotes. Bytes that are not UTF-8 become the text \xNN. */
void itrace_print_json(FILE *out, const char *name);

/* Static strings, or NULL for an unknown number. */
const char *itrace_event_name(enum itrace_event_type type);
const char *itrace_lost_name(uint32_t reason);
const char *itrace_memory_name(uint32_t cause);
const char *itrace_passed_name(uint32_t reason);
const char *itrace_syscall_name(uint32_t machine, bool compat, int64_t nr);
const char *itrace_signal_name(uint32_t machine, int number);
/* The number of one of this machine's own system calls, or -ENOENT. */
int itrace_syscall_number(const char *name);

#ifdef __cplusplus
}
#endif

#endif /* ITRACE_NAMES_H */
