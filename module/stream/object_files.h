/* SPDX-License-Identifier: GPL-2.0 */
/* A group's "objects" file, which hands its recorder each file that code runs from. */
#ifndef ITRACE_OBJECT_FILES_H
#define ITRACE_OBJECT_FILES_H

#include "mm/mappings.h"

struct dentry;
struct itrace_object_files;

/* These two sleep. The default group has no such file, and gets NULL. */
struct itrace_object_files *itrace_object_files_create(struct dentry *dir);
void itrace_object_files_destroy(struct itrace_object_files *files);

/* Any context. Returns a reference, or NULL if no recorder has the file open. */
struct itrace_object_files *itrace_object_files_get(struct itrace_object_files *files);
/* Sleeps. */
void itrace_object_files_put(struct itrace_object_files *files);

/*
 * Offers the known mapping at @addr of process @pid, and sleeps for a bounded
 * time until the recorder is done with it. The caller holds a user of the mm.
 */
void itrace_object_files_offer(struct itrace_object_files *files, struct itrace_mappings *mappings,
			       unsigned long addr, u32 pid);

#endif /* ITRACE_OBJECT_FILES_H */
