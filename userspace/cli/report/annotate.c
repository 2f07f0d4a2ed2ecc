// SPDX-License-Identifier: GPL-2.0
/* The hottest functions' source and disassembly, with each line's costs. */
#include <sys/stat.h>

#include "cli/report/report.h"

#define FUNCTIONS_SHOWN	5

static void check_source(struct report *report, const struct profile *profile,
			 const struct source *source)
{
	const struct itrace_object *object = profile->function->object;
	const char *file = object ? itrace_object_file(report->reader, object) : NULL;
	struct stat built;

	/* A copy under --source-dir is as new as its checkout. */
	if (file && !report->sources.folders.count && !stat(file, &built) &&
	    built.st_mtime < source->changed)
		report_warn(report, text_of("%s is newer than %s, so its lines may not match",
					    source->file, file));
}

struct vector checked_listing(struct report *report, const struct profile *profile)
{
	size_t known = report->sources.all.count;
	struct vector listing = listing_of_source(profile, &report->tally->sites, &report->sources);

	while (known < report->sources.all.count)
		check_source(report, profile, report->sources.all.entries[known++]);
	return listing;
}

void warn_of_missing_sources(struct report *report)
{
	const struct source *first = NULL;
	size_t count = 0;

	for (size_t i = report->sources.all.count; i--;) {
		const struct source *source = report->sources.all.entries[i];

		count += !!source->problem;
		first = source->problem ? source : first;
	}
	if (first)
		report_warn(report, text_of("cannot read %s: %s (source files missing: %zu); --source-dir says where they are",
					    first->file, first->problem, count));
}

char *short_line(const struct itrace_line *line)
{
	return line ? text_of("%s:%u", basename(line->file), line->number) : text_of("%s", "");
}

static void print_entry(const struct report *report, const struct entry *entry,
			const struct itrace_line *line_before)
{
	if (entry->kind == ENTRY_FILE) {
		printf("-- ");
		print_name(stdout, entry->text);
		printf("%s\n", entry->source->problem ? " (not found)" : "");
		return;
	}
	print_columns(report, entry->costs.of[COST_INSTRUCTIONS] ? &entry->costs : NULL, NULL);
	if (entry->kind == ENTRY_GAP)
		printf("%8s", "...");
	else
		printf(entry->kind == ENTRY_INSN ? "  %#6" PRIx64 : "  %6" PRIu64, entry->number);
	if (entry->text && *entry->text) {
		printf("  ");
		print_name(stdout, entry->text);
	}
	if (entry->line && entry->line != line_before) {
		char *line = short_line(entry->line);

		printf("%*s  # ", MAX(32 - (int)strlen(entry->text), 0), "");
		print_name(stdout, line);
		free(line);
	}
	printf("\n");
}

static void print_listing(const struct report *report, struct vector listing)
{
	const struct entry *entries = listing.items;

	for (size_t i = 0; i < listing.count; i++)
		print_entry(report, &entries[i], i ? entries[i - 1].line : NULL);
	listing_clear(&listing);
}

static void print_profile(struct report *report, const struct profile *profile)
{
	struct vector source = checked_listing(report, profile);

	print_titles(report);
	printf("\n");
	print_columns(report, &profile->costs, NULL);
	printf("  ");
	print_name(stdout, profile->function->name);
	if (profile->function->object) {
		printf(" in ");
		print_name(stdout, profile->function->object->path);
	}
	printf("\n");
	print_listing(report, source);
	printf("-- instructions that ran\n");
	print_listing(report, listing_of_code(profile, &report->tally->sites));
}

void print_annotated(struct report *report)
{
	struct itrace_table profiles = profiles_find(&report->tally->sites, report->sort);

	for (size_t i = 0; i < shown_count(report, profiles.count, FUNCTIONS_SHOWN); i++) {
		printf("%s", i ? "\n" : "");
		print_profile(report, profiles.entries[i]);
	}
	warn_of_missing_sources(report);
	profiles_clear(&profiles);
}
