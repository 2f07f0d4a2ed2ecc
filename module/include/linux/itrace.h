/* SPDX-License-Identifier: GPL-2.0 */
/* For other kernel tracers: turns instruction tracing on and off from a probe. */
#ifndef _LINUX_ITRACE_H
#define _LINUX_ITRACE_H

struct itrace_client;
struct task_struct;

/**
 * itrace_client_open() - prepare to trace into a group
 * @group: its name, or NULL for the default group
 *
 * The client is a target of the group, so readers wait while it is open.
 *
 * Context: Sleeps.
 * Return: The client, or an ERR_PTR(): -ENOENT, -ENOSPC, -ENOMEM or -EPERM.
 */
struct itrace_client *itrace_client_open(const char *group);

/**
 * itrace_client_close() - stop tracing the threads that a client brought in
 * @client: on which no call is under way
 *
 * Context: Sleeps.
 */
void itrace_client_close(struct itrace_client *client);

/**
 * itrace_task_start() - open a thread's window
 * @client: from itrace_client_open()
 * @task: a user thread, to which the caller has a reference
 *
 * Puts the thread into the group if need be. The current task is traced from
 * its next instruction in user mode, another one shortly afterwards. Nothing
 * happens if the thread is in another group, or "disable" was given "all".
 *
 * Context: Any, NMI included.
 * Return: 0, -EINVAL for a kernel thread, or -EAGAIN with 64 requests pending.
 */
int itrace_task_start(struct itrace_client *client, struct task_struct *task);

/**
 * itrace_task_stop() - close a thread's window
 * @client: from itrace_client_open()
 * @task: as for itrace_task_start()
 *
 * The thread stays in the group, and runs at full speed.
 *
 * Context: Any, NMI included.
 * Return: As itrace_task_start().
 */
int itrace_task_stop(struct itrace_client *client, struct task_struct *task);

#endif /* _LINUX_ITRACE_H */
