// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <sys/wait.h>

#include "symbols.h"
#include "util.h"
#include "walk.h"

struct walk walk;

void walk_prepare(void)
{
	walk.path = workload("walk");
	walk.whole = sequence_whole(ARGV(walk.path), true);
	walk.status = WEXITSTATUS(process_run(ARGV(walk.path))->status);
}

uint64_t walk_label(const char *label)
{
	return symbol_address(walk.path, label);
}

void walk_event(struct group *group, const char *verb, const char *label, const char *rest)
{
	group_set(group, "events", format("%s %s %s", verb, symbol_place(walk.path, label), rest));
}

struct sequence walk_trace(struct group *group)
{
	int status = group_run(group, ARGV(walk.path))->status;

	if (status != W_EXITCODE(walk.status, 0))
		errx(1, "walk ended with status %#x", status);
	return sequence_read(group->drained);
}

bool walk_equal(struct sequence got, struct cut cut)
{
	return sequence_equal(got, sequence_cut(walk.whole, cut), SAME_EVERYTHING);
}
