/* SPDX-License-Identifier: LGPL-2.1 */
/* Writing a recorded file. Part of <itrace/itrace.h>. */
#ifndef ITRACE_WRITE_H
#define ITRACE_WRITE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct itrace_session;
struct itrace_writer;

/* Writes to @fd, which may be a pipe and stays the caller's, from @buffers streams. */
int itrace_writer_open(struct itrace_writer **writer, int fd, unsigned int buffers);
/*
 * Starts a thread that takes each file from @session's group as code first runs
 * in it, and embeds its symbols. Call it before enabling. Without it, files are
 * sought by their paths when their maps are written, which may be too late.
 */
int itrace_writer_follow(struct itrace_writer *writer, struct itrace_session *session);
/* Remembers a process's root directory, to seek paths there even after it has exited. */
void itrace_writer_add_root(struct itrace_writer *writer, uint32_t pid);
/*
 * Embeds the running kernel's symbols. Called again, it embeds those of modules
 * and BPF programs if any were loaded meanwhile. Returns whether it wrote some.
 */
int itrace_writer_add_kernel(struct itrace_writer *writer);
/*
 * Appends bytes of one buffer's stream, cut anywhere, and embeds the symbols of
 * the objects that they map. The bytes reach the file when enough have gathered,
 * or on a flush. Different buffers may be written and flushed in parallel.
 */
int itrace_writer_write(struct itrace_writer *writer, unsigned int buffer, const void *data,
			size_t size);
/*
 * The same with one read() of @fd, which saves a copy. Returns the number of
 * bytes, which is 0 at the end of the stream.
 */
int itrace_writer_read(struct itrace_writer *writer, unsigned int buffer, int fd);
int itrace_writer_flush(struct itrace_writer *writer, unsigned int buffer);
/* The size of the file so far. May be called from any thread. */
uint64_t itrace_writer_size(struct itrace_writer *writer);
/* Flushes and frees. The file is marked as ended if @complete and no write has failed. */
int itrace_writer_close(struct itrace_writer *writer, bool complete);

#ifdef __cplusplus
}
#endif

#endif /* ITRACE_WRITE_H */
