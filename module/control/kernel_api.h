/* SPDX-License-Identifier: GPL-2.0 */
/* The clients of <linux/itrace.h>, as the rest of the module sees them. Under the control lock. */
#ifndef ITRACE_KERNEL_API_H
#define ITRACE_KERNEL_API_H

#include <linux/itrace.h>

#include "stream/stream.h"

struct itrace_client *itrace_clients_add(struct itrace_group *group, u64 origin);
/* Frees @client. Returns the origin of the threads that it brought in. */
u64 itrace_clients_remove(struct itrace_client *client);
/* From now on the group's clients do nothing. NULL is every group. */
void itrace_clients_cut_off(struct itrace_group *group);
bool itrace_clients_any(void);

#endif /* ITRACE_KERNEL_API_H */
