/* SPDX-License-Identifier: GPL-2.0 */
/* Changes to the guest as a whole. Each must succeed. */
#ifndef MACHINE_H
#define MACHINE_H

#include <stdbool.h>
#include <sys/types.h>

void set_cpu_online(int cpu, bool online);
void reload_module(void);

#endif
