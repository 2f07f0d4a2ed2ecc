// SPDX-License-Identifier: GPL-2.0
/*
 * Each thread gets events of its own. Inherited ones would give only a sum:
 * from Linux 5.13 on, inherit_stat reports nothing when a child exits.
 */
#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>

#include "cli/common/cli.h"
#include "cli/stat/events.h"

/* Ended threads keep their descriptors until this many more are open. */
#define SPARE_THREADS 32

/* Relocating libpfm's tables of events would slow the start of every command, so -e loads it. */
#define LIBPFM		"libpfm.so.4"
#define PFM(function)	((typeof(&function))pfm_symbol(#function))

struct counted {
	uint64_t number;
	int *fds;		/* for each column, or -1; NULL once they are read */
	uint64_t *values;
};

static void *pfm_symbol(const char *name)
{
	void *library = dlopen(LIBPFM, RTLD_LAZY);
	void *symbol = library ? dlsym(library, name) : NULL;

	if (!symbol)
		die("cannot look up perf events: %s", dlerror());
	return symbol;
}

static void add_event(struct stat_events *events, struct stat_table *table, const char *name)
{
	pfm_perf_encode_arg_t encoding = { .size = sizeof(encoding) };
	int result;

	for (size_t i = 0; i < table->column_count; i++) {
		if (!strcasecmp(table->columns[i].name, name))
			return;
	}
	if (table->column_count == STAT_COLUMNS_MAX)
		usage_error("-e takes at most %d events", STAT_COLUMNS_MAX);
	encoding.attr = &events->kinds[table->column_count];
	result = PFM(pfm_get_os_event_encoding)(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
						PFM_OS_PERF_EVENT, &encoding);
	if (result != PFM_SUCCESS)
		usage_error("-e %s: %s; events have names such as cycles, page-faults or task-clock:u",
			    name, PFM(pfm_strerror)(result));
	encoding.attr->size = sizeof(*encoding.attr);
	encoding.attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	table->columns[table->column_count++].name = name;
}

void stat_events_add(struct stat_events *events, struct stat_table *table, char *list)
{
	char *name = strtok_r(list, SEPARATORS, &list);
	int result = PFM(pfm_initialize)();

	if (result != PFM_SUCCESS)
		die("cannot look up perf events: %s", PFM(pfm_strerror)(result));
	if (!name)
		usage_error("-e was given an empty list");
	events->kinds = events->kinds ?: need(calloc(STAT_COLUMNS_MAX, sizeof(*events->kinds)));
	for (; name; name = strtok_r(NULL, SEPARATORS, &list))
		add_event(events, table, name);
}

static uint64_t read_event(int fd, struct stat_column *column)
{
	struct {
		uint64_t value, enabled, running;
	} reading;

	if (read(fd, &reading, sizeof(reading)) != sizeof(reading))
		die("cannot read %s: %m", column->name);
	if (reading.running >= reading.enabled)
		return reading.value;
	column->note = "estimated, as it had a counter only part of the time";
	return reading.running ? (long double)reading.value * reading.enabled / reading.running : 0;
}

static void close_thread(struct stat_events *events, struct stat_table *table, struct counted *thread)
{
	if (!thread->fds)
		return;
	for (size_t i = 0; i < table->column_count; i++) {
		if (thread->fds[i] < 0)
			continue;
		thread->values[i] = read_event(thread->fds[i], &table->columns[i]);
		close(thread->fds[i]);
	}
	free(thread->fds);
	thread->fds = NULL;
	events->open_count--;
}

/* A build may start more processes than there can be descriptors. */
static void close_ended(struct stat_events *events, struct stat_table *table,
			struct itrace_session *session)
{
	const struct itrace_thread_counters *listed;
	struct itrace_counters *counters;
	struct vector live = {};
	struct counted *thread;

	check(itrace_counters_read(&counters, itrace_session_name(session)));
	for (size_t i = 0; (listed = itrace_counters_at(counters, i)); i++) {
		if (!listed->ended)
			*append(&live, uint64_t) = listed->number;
	}
	for_each_item(thread, &events->threads) {
		if (thread->fds &&
		    !bsearch(&thread->number, live.items, live.count, sizeof(uint64_t), compare_addresses))
			close_thread(events, table, thread);
	}
	/* Looking takes longer as the list grows, so it is done less often. */
	events->open_limit = 2 * events->open_count + MIN(events->threads.count / 8, 1024);
	itrace_counters_free(counters);
	free(live.items);
}

/* Returns a descriptor, or -1 if the thread has ended or the machine lacks the event. */
static int open_event(struct perf_event_attr kind, struct stat_column *column, pid_t tid,
		      bool is_command)
{
	int fd;

	if (column->missing)
		return -1;
	kind.disabled = is_command;
	kind.enable_on_exec = is_command;
	fd = perf_event_open(&kind, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd >= 0 || errno == ESRCH)
		return fd;
	if (errno != ENOENT && errno != ENODEV && errno != EOPNOTSUPP)
		die("cannot count %s: %m", column->name);
	column->missing = true;
	column->note = "not supported by this machine";
	say("warning: this machine cannot count %s; a virtual machine often lacks hardware counters, and 'itrace stat' without -e needs none",
	    column->name);
	return -1;
}

void stat_events_open(struct stat_events *events, struct stat_table *table,
		      struct itrace_session *session, pid_t tid, uint64_t number, bool is_command)
{
	struct counted *thread;

	if (events->open_count >= events->open_limit + SPARE_THREADS)
		close_ended(events, table, session);
	thread = append(&events->threads, struct counted);
	thread->number = number;
	thread->fds = need(calloc(table->column_count, sizeof(*thread->fds)));
	thread->values = need(calloc(table->column_count, sizeof(*thread->values)));
	for (size_t i = 0; i < table->column_count; i++)
		thread->fds[i] = open_event(events->kinds[i], &table->columns[i], tid, is_command);
	events->open_count++;
}

void stat_events_fill(struct stat_events *events, struct stat_table *table)
{
	struct stat_thread *rows = table->threads.items;
	struct counted *thread;

	for_each_item(thread, &events->threads) {
		struct stat_thread *row = stat_find_thread(table, thread->number);

		close_thread(events, table, thread);
		for (size_t i = 0; i < table->column_count; i++)
			table->columns[i].sum += thread->values[i];
		if (row)
			memcpy(row->own, thread->values, table->column_count * sizeof(*row->own));
	}
	for (size_t row = table->threads.count; row--;) {
		for (size_t i = 0; i < table->column_count; i++) {
			rows[row].total[i] += rows[row].own[i];
			if (rows[row].parent)
				rows[row].parent->total[i] += rows[row].total[i];
		}
	}
}
