// SPDX-License-Identifier: GPL-2.0
#include <limits.h>

#include "cli/import/sideband.h"

static struct dated date_of(const struct capture *capture, const struct perf_record *record)
{
	return (struct dated){ record->time, capture->file.number };
}

static void take_mapping(struct capture *capture, struct perf_record *record)
{
	struct mapped mapping = { .at = date_of(capture, record) };
	struct cursor *body = &record->body;
	struct bytes build_id = { body->at, 0 }, path;
	uint32_t pid = get_fixed(body, 4);
	uint64_t inode = 0;

	get_fixed(body, 4);
	mapping.start = get_fixed(body, 8);
	mapping.end = mapping.start + get_fixed(body, 8);
	mapping.offset = get_fixed(body, 8);
	if (record->type == PERF_RECORD_MMAP2) {
		struct cursor file = cursor_over(get_bytes(body, 24));
		size_t size = get_fixed(&file, 4) & UINT8_MAX;

		if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
			build_id = get_bytes(&file, size);
		} else {
			get_fixed(&file, 4);
			inode = get_fixed(&file, 8);
		}
		/* The protection and flags */
		get_fixed(body, 8);
	}
	path = get_name(body);
	if (body->bad || mapping.end <= mapping.start || is_kernel_address(mapping.start) ||
	    record->misc & PERF_RECORD_MISC_MMAP_DATA || path.size >= PATH_MAX)
		return;
	if (path.size == strlen("[vdso]") && !memcmp(path.data, "[vdso]", path.size))
		mapping.offset = 0;
	else if (path.size < 2 || path.data[0] != '/' || path.data[1] == '/')
		path.size = 0;
	if (path.size)
		mapping.binary = binaries_get(&capture->system.binaries, path, build_id, inode,
					      mapping.start);
	mapped_add(&capture->system.spaces, pid, &mapping);
}

static void take_name(struct capture *capture, struct perf_record *record)
{
	bool execs = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	struct task_event event = {
		.at = date_of(capture, record),
		.kind = execs ? TASK_EXECS : TASK_IS_NAMED,
		.pid = get_fixed(&record->body, 4),
	};
	uint32_t tid = get_fixed(&record->body, 4);
	struct bytes name = get_name(&record->body);

	if (record->body.bad)
		return;
	memcpy(event.name, name.data, MIN(name.size, sizeof(event.name) - 1));
	tasks_add(&capture->system.tasks, tid, &event);
	if (execs)
		mapped_add(&capture->system.spaces, event.pid,
			   &(struct mapped){ .at = event.at, .kind = MAPPED_EXEC });
}

static void take_fork_or_exit(struct capture *capture, struct perf_record *record)
{
	struct traced_system *system = &capture->system;
	struct cursor *body = &record->body;
	struct dated at = date_of(capture, record);
	uint32_t pid = get_fixed(body, 4), parent_pid = get_fixed(body, 4);
	uint32_t tid = get_fixed(body, 4), parent_tid = get_fixed(body, 4);

	if (body->bad)
		return;
	if (record->type == PERF_RECORD_EXIT) {
		tasks_add(&system->tasks, tid, &(struct task_event){ at, TASK_EXITS, pid, 0, 0, "" });
		return;
	}
	/* perf makes one up for each thread that was there before it. */
	if (!record->time || record->misc & PERF_RECORD_MISC_FORK_EXEC)
		return;
	tasks_add(&system->tasks, tid,
		  &(struct task_event){ at, TASK_IS_BORN, pid, parent_pid, parent_tid, "" });
	tasks_add(&system->tasks, parent_tid,
		  &(struct task_event){ at, TASK_FORKS, parent_pid, pid, tid, "" });
	if (pid != parent_pid)
		mapped_add(&system->spaces, pid,
			   &(struct mapped){ .at = at, .kind = MAPPED_FORK, .parent = parent_pid });
}

static void take_poke(struct capture *capture, struct perf_record *record)
{
	struct cursor *body = &record->body;
	uint64_t address = get_fixed(body, 8), old_size = get_fixed(body, 2);
	uint64_t size = get_fixed(body, 2);

	get_bytes(body, old_size);
	kcore_add_poke(&capture->system.kcore, date_of(capture, record), address, get_bytes(body, size));
}

void sideband_take(struct capture *capture, struct perf_record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		take_mapping(capture, record);
		break;
	case PERF_RECORD_COMM:
		take_name(capture, record);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		take_fork_or_exit(capture, record);
		break;
	case PERF_RECORD_TEXT_POKE:
		take_poke(capture, record);
		break;
	}
}
