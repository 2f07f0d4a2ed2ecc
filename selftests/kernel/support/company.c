// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "company.h"
#include "subject.h"
#include "util.h"

#define TRACING "/sys/kernel/tracing/"
#define CPUS 2

static void set_tracing(const char *file, const char *text)
{
	int fd = open(format(TRACING "%s", file), O_WRONLY | O_TRUNC);
	FILE *stream = fdopen(fd, "w");

	if (!stream || fputs(text, stream) < 0 || fclose(stream))
		err(1, "writing '%s' to %s", text, file);
}

static uint64_t events_in_ftrace(void)
{
	uint64_t sum = 0;

	for (int cpu = 0; cpu < CPUS; cpu++)
		sum += atol(read_file(format(TRACING "per_cpu/cpu%d/stats", cpu), NULL) +
			    strlen("entries:"));
	return sum;
}

/* Past ftrace's call, a probe is a breakpoint. The kernel refuses one within an instruction. */
static void probe_inside(const char *function)
{
	int offset = 10;

	while (write_file(TRACING "kprobe_events",
			  format("p:beside/in_%s %s+%d", function, function, offset)))
		check(++offset < 40);
}

static void start_kprobes(void)
{
	check(!write_file("/proc/sys/debug/kprobes-optimization", "0"));
	set_tracing("trace", "");
	set_tracing("kprobe_events",
		    "p:beside/a vfs_read\nr:beside/b vfs_write\nr:beside/c do_nanosleep\n");
	probe_inside("vfs_write");
	probe_inside("do_futex");
	probe_inside("kernel_clone");
	set_tracing("events/beside/enable", "1");
}

static uint64_t stop_kprobes(void)
{
	char *profile = read_file(TRACING "kprobe_profile", NULL);
	uint64_t events = 0;

	/* A line has a probe's name, its hits and its misses. */
	for (char *line = strtok(profile, "\n"); line; line = strtok(NULL, "\n"))
		events += atol(strchr(line + strspn(line, " "), ' '));
	set_tracing("events/beside/enable", "0");
	set_tracing("kprobe_events", "");
	check(!write_file("/proc/sys/debug/kprobes-optimization", "1"));
	return events;
}

const struct company with_kprobes = { start_kprobes, stop_kprobes, TRACING "kprobe_events" };

#define PERF_FILE	"/proc/sys/kernel/perf_event_paranoid"
#define RING_SIZE	(9 * 4096)

static struct {
	int fd;
	struct perf_event_mmap_page *ring;
} samplers[2 * CPUS];

static void start_perf(void)
{
	/* On the debug kernel a sample takes over 5 ms. */
	uint64_t period = on_debug_kernel() ? 200000000 : 10000000;
	struct perf_event_attr kinds[] = {
		{ PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK, .sample_period = period },
		{ PERF_TYPE_TRACEPOINT, .sample_period = 1,
		  .config = atol(read_file(TRACING "events/raw_syscalls/sys_exit/id", NULL)) },
	};

	for (int i = 0; i < 2 * CPUS; i++) {
		struct perf_event_attr *kind = &kinds[i / CPUS];

		kind->size = sizeof(*kind);
		kind->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN;
		samplers[i].fd = syscall(SYS_perf_event_open, kind, -1, i % CPUS, -1, 0);
		/* A ring that is mapped read-only is overwritten, and so never full. */
		samplers[i].ring = mmap(NULL, RING_SIZE, PROT_READ, MAP_SHARED, samplers[i].fd, 0);
		check(samplers[i].ring != MAP_FAILED);
	}
}

/* The bytes of the kind that has fewer. */
static uint64_t stop_perf(void)
{
	uint64_t bytes[2] = {};

	for (int i = 0; i < 2 * CPUS; i++) {
		bytes[i / CPUS] += samplers[i].ring->data_head;
		check(!munmap(samplers[i].ring, RING_SIZE) && !close(samplers[i].fd));
	}
	return bytes[0] < bytes[1] ? bytes[0] : bytes[1];
}

const struct company with_perf = { start_perf, stop_perf, PERF_FILE };

#define FILTER_FILE	TRACING "set_ftrace_filter"
#define GRAPH_FILE	TRACING "set_graph_function"
#define CALL_FUNCTIONS	"__x64_sys_* vfs_* schedule finish_task_switch*"
/* The last are on the path of every step, which the debug kernel cannot afford. */
#define SOME_FUNCTIONS	(on_debug_kernel() ? CALL_FUNCTIONS "\n" : \
					     CALL_FUNCTIONS " *notifier_call_chain\n")

static void start_ftrace(const char *tracer, const char *functions)
{
	set_tracing("set_ftrace_filter", functions);
	set_tracing("current_tracer", tracer);
}

static void start_function_tracer(void)
{
	start_ftrace("function", SOME_FUNCTIONS);
}

static void start_graph_tracer(void)
{
	start_ftrace("function_graph", SOME_FUNCTIONS);
}

static void start_all_functions(void)
{
	start_ftrace("function", "");
}

static void start_whole_graph(void)
{
	start_ftrace("function_graph", "");
}

static uint64_t stop_ftrace(void)
{
	uint64_t events = events_in_ftrace();

	set_tracing("current_tracer", "nop");
	return events;
}

const struct company with_function_tracer = { start_function_tracer, stop_ftrace, FILTER_FILE };
const struct company with_graph_tracer = { start_graph_tracer, stop_ftrace, GRAPH_FILE };
const struct company with_all_functions = { start_all_functions, stop_ftrace, FILTER_FILE };
const struct company with_whole_graph = { start_whole_graph, stop_ftrace, GRAPH_FILE };
