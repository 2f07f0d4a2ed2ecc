// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "../../workloads/check.h"
#include "machine.h"
#include "util.h"

void set_cpu_online(int cpu, bool online)
{
	check_equal(write_file(format("/sys/devices/system/cpu/cpu%d/online", cpu),
			       online ? "1" : "0"), 0);
}

void reload_module(void)
{
	int module = open(getenv("ITRACE_MODULE") ?: "", O_RDONLY | O_CLOEXEC);

	/* A reader that was just killed may not have closed its file yet. */
	check(eventually(!syscall(SYS_delete_module, "itrace", O_NONBLOCK)));
	check(!syscall(SYS_finit_module, module, "", 0));
	close(module);
}
