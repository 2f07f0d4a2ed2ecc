// SPDX-License-Identifier: GPL-2.0
/* A range in a file follows it wherever, and whenever, a process maps it. */

#include <linux/file.h>
#include <linux/slab.h>

#include "filter/ranges.h"
#include "filter/rule_text.h"

bool itrace_ranges_admit(const struct itrace_ranges *ranges, const struct itrace_mapping *mapping,
			 u64 ip, u64 *reach)
{
	bool included = !ranges->any_include, excluded = false;
	const struct itrace_range *range;

	for (range = ranges->list; range < ranges->list + ranges->count; range++) {
		u64 at = ip;

		if (range->inode && (!mapping || mapping->inode != range->inode))
			continue;
		if (range->inode)
			at = ip - mapping->range.start + mapping->offset;
		if (at >= range->end)
			continue;
		if (reach)
			*reach = min(*reach, (at < range->start ? range->start : range->end) - at);
		if (at >= range->start && range->exclude)
			excluded = true;
		else if (at >= range->start)
			included = true;
	}
	return included && !excluded;
}

int itrace_range_parse(struct itrace_range *range, char *line)
{
	const char *verb = itrace_next_word(&line);
	char *path = itrace_next_word(&line);
	char *end = strsep(&path, "@");
	const char *start = strsep(&end, "-");

	*range = (struct itrace_range) { .end = U64_MAX, .exclude = !strcasecmp(verb, "exclude") };
	if ((!range->exclude && strcasecmp(verb, "include")) || *itrace_next_word(&line))
		return -EINVAL;
	if ((*start || end || !path) &&
	    (!end || kstrtou64(start, 16, &range->start) || kstrtou64(end, 16, &range->end) ||
	     range->start >= range->end))
		return -EINVAL;
	if (!path)
		return 0;

	range->file = itrace_open_object(path);
	if (IS_ERR(range->file))
		return PTR_ERR(range->file);
	range->inode = itrace_object_inode(range->file);
	return 0;
}

struct itrace_ranges *itrace_ranges_add(const struct itrace_ranges *old,
					const struct itrace_range *range)
{
	unsigned int i, count = old ? old->count : 0;
	struct itrace_ranges *ranges;
	static atomic64_t last_id;

	if (count == ITRACE_RANGES_MAX)
		return ERR_PTR(-ENOSPC);
	ranges = kzalloc(struct_size(ranges, list, count + 1), GFP_KERNEL);
	if (!ranges)
		return ERR_PTR(-ENOMEM);

	for (i = 0; i <= count; i++) {
		ranges->list[i] = i < count ? old->list[i] : *range;
		if (ranges->list[i].file)
			get_file(ranges->list[i].file);
	}
	ranges->id = atomic64_inc_return(&last_id);
	ranges->count = count + 1;
	ranges->any_include = (old && old->any_include) || !range->exclude;
	return ranges;
}

void itrace_ranges_free(struct itrace_ranges *ranges)
{
	unsigned int i;

	for (i = 0; ranges && i < ranges->count; i++)
		if (ranges->list[i].file)
			fput(ranges->list[i].file);
	kfree(ranges);
}

void itrace_ranges_show(const struct itrace_ranges *ranges, struct seq_buf *text)
{
	unsigned int i;

	for (i = 0; ranges && i < ranges->count; i++) {
		const struct itrace_range *range = &ranges->list[i];

		seq_buf_printf(text, "%s %#llx-%#llx", range->exclude ? "exclude" : "include",
			       range->start, range->end);
		if (range->file)
			itrace_show_object(text, range->file);
		seq_buf_printf(text, "\n");
	}
}
