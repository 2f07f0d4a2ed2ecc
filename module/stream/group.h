/* SPDX-License-Identifier: GPL-2.0 */
/* A group: how its threads are traced, which of their code is, and where that is recorded. */
#ifndef ITRACE_GROUP_H
#define ITRACE_GROUP_H

#include <linux/kobject.h>
#include <linux/ktime.h>
#include <linux/workqueue.h>

#include "buffer/channel.h"
#include "stream/counters.h"

enum itrace_mode { ITRACE_MODE_STEP, ITRACE_MODE_BRANCH, ITRACE_MODE_COUNT };
enum itrace_engine { ITRACE_ENGINE_FAST, ITRACE_ENGINE_INTERPRET, ITRACE_ENGINE_TRAP };
enum itrace_on_full { ITRACE_ON_FULL_DROP, ITRACE_ON_FULL_WAIT, ITRACE_ON_FULL_OVERWRITE };

/* Each may change at any moment, so a hook reads it once. */
enum itrace_setting {
	ITRACE_SET_MODE,
	ITRACE_SET_ENGINE,
	ITRACE_SET_ON_FULL,
	ITRACE_SET_VALUES,
	ITRACE_SET_INHERIT,
	ITRACE_SET_KERNEL,
	ITRACE_SET_WAIT_FOR_START,
	ITRACE_SET_FREEZE,
	ITRACE_SET_GS_TAG,
	ITRACE_SET_HOLD_CONTAINERS,
	ITRACE_SET_HOLD_NEW,
	ITRACE_SET_STOP_AFTER_NTH,
	ITRACE_NR_SETTINGS
};

/* Read when a window opens. 0 is no limit. */
enum itrace_limit {
	ITRACE_LIMIT_SKIP,
	ITRACE_LIMIT_COUNT,
	ITRACE_LIMIT_PERIOD,
	ITRACE_LIMIT_NTH,
	ITRACE_NR_LIMITS
};

#define ITRACE_FILTER_CALLS	1024

/* All zeros passes everything. A call that races with a change sees either side of it. */
struct itrace_syscall_filter {
	DECLARE_BITMAP(blocked, ITRACE_FILTER_CALLS);
};

struct itrace_settings {
	u8 choices[ITRACE_NR_SETTINGS];
	struct itrace_syscall_filter syscalls;
	u64 limits[ITRACE_NR_LIMITS];
};

#define ITRACE_WATCHES_MAX	16
#define ITRACE_WATCH_NAME_MAX	128

struct itrace_watch {
	char name[ITRACE_WATCH_NAME_MAX + 1];
	u8 size;
	u64 addr;	/* in a process that has been given no other */
};

/* What was written to "ranges", "events" and "watches". Changed under the control lock. */
struct itrace_rules {
	struct itrace_ranges __rcu *ranges;
	unsigned int nr_triggers, nr_inline_triggers;	/* all, and those of inlined copies */
	unsigned int nr_starts, nr_stops;	/* among its events */
	unsigned int nr_watches, watch_changes;
	struct itrace_watch watches[ITRACE_WATCHES_MAX];
};

/* See stream/stream.h. */
struct itrace_stream {
	struct itrace_channel *channel;
	struct itrace_output __percpu *outputs;
	struct itrace_ledger ledger;
	struct itrace_object_files *object_files;
	atomic_t threads;
	atomic64_t clock ____cacheline_aligned;	/* the newest chunk's time */
};

struct itrace_group;

/* See control/watchdog.h. */
struct itrace_watchdog {
	u64 duration_ms;	/* 0 is no limit */
	ktime_t deadline;	/* 0 is none */
	struct pid *owner;	/* the process that opened the session, or NULL */
	bool owner_was_stuck;	/* at the last look */
	unsigned int looks_while_stopped;
	void (*stop)(struct itrace_group *group);
	struct delayed_work work;
};

struct itrace_group {
	struct itrace_settings settings;
	struct itrace_rules rules;
	struct itrace_stream stream;

	u32 id;
	bool frozen;		/* records nothing more, and is about to be disabled */
	struct itrace_watchdog watchdog;
	atomic_t membership;	/* changes when breakpoints may have to move */
	atomic64_t windows;

	/* See files/groups.h. */
	struct kobject kobj;
	struct list_head node;	/* empty once the group is deleted */
	struct dentry *dir;
	struct kernfs_node *held_files[2];
};

static inline unsigned int itrace_setting(const struct itrace_group *group,
					  enum itrace_setting setting)
{
	return READ_ONCE(group->settings.choices[setting]);
}

#endif /* ITRACE_GROUP_H */
