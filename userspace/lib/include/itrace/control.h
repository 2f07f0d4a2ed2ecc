/* SPDX-License-Identifier: LGPL-2.1 */
/* Controlling the module, which needs debugfs and CAP_SYS_ADMIN. Part of <itrace/itrace.h>. */
#ifndef ITRACE_CONTROL_H
#define ITRACE_CONTROL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A group of its own, which the module deletes when it is closed or the process dies. */
struct itrace_session;

int itrace_session_open(struct itrace_session **session);
void itrace_session_close(struct itrace_session *session);
const char *itrace_session_name(const struct itrace_session *session);

/* Writes one of the group's sysfs files, such as "mode". */
int itrace_session_set(struct itrace_session *session, const char *setting, const char *value);
/* @targets as for the sysfs files. Disabling may be called from any thread. */
int itrace_session_enable(struct itrace_session *session, const char *targets);
int itrace_session_disable(struct itrace_session *session, const char *targets);
/* Reads a file of stats/, such as "instructions". */
int itrace_session_stat(struct itrace_session *session, const char *name, uint64_t *value);
/* Opens a sysfs file such as "held" for reading. The caller closes the descriptor. */
int itrace_session_open_file(struct itrace_session *session, const char *name);

/* Buffers are numbered from 0. Opening one gives a descriptor for the caller to close. */
unsigned int itrace_session_buffers(const struct itrace_session *session);
int itrace_session_open_buffer(struct itrace_session *session, unsigned int buffer);

#ifdef __cplusplus
}
#endif

#endif /* ITRACE_CONTROL_H */
