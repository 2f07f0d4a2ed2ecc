// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "cli/calls/line.h"
#include "cli/calls/listing.h"
#include "lib/file/input.h"
#include "support/message.h"

/* A line of the spool that gives the offset of a late one. No line of JSON begins so. */
#define HOLE		"@%016" PRIx64 "\n"
#define HOLE_SIZE	18

static void insist(bool succeeded)
{
	if (!succeeded)
		die("cannot use a temporary file in %s: %m; set TMPDIR to another place",
		    temporary_directory());
}

static FILE *open_temporary(void)
{
	char *path = text_of("%s/itrace-XXXXXX", temporary_directory());
	int fd = mkostemp(path, O_CLOEXEC);

	insist(fd >= 0 && !unlink(path));
	free(path);
	return need(fdopen(fd, "w+"));
}

static void free_call(struct call *call)
{
	for (size_t i = 0; i < call->argument_count; i++)
		free(call->arguments[i].text);
	free(call->arguments);
	free(call->returned);
	free(call);
}

static void leave_hole(struct listing *listing, struct call *call)
{
	if (!listing->spool) {
		listing->spool = open_temporary();
		listing->late = open_temporary();
	}
	call->hole = ftello(listing->spool);
	insist(fprintf(listing->spool, HOLE, UINT64_C(0)) > 0);
	listing->holes++;
}

static void close_spool(struct listing *listing)
{
	if (listing->spool) {
		fclose(listing->spool);
		fclose(listing->late);
	}
	listing->spool = NULL;
}

static void empty_spool(struct listing *listing)
{
	size_t capacity = 0;
	char *line = NULL;
	ssize_t length;

	rewind(listing->spool);
	while (!ferror(listing->out) && (length = getline(&line, &capacity, listing->spool)) > 0) {
		if (line[0] == '@') {
			insist(!fseeko(listing->late, strtoull(line + 1, NULL, 16), SEEK_SET));
			length = getline(&line, &capacity, listing->late);
			insist(length > 0);
		}
		fwrite_unlocked(line, 1, length, listing->out);
	}
	insist(!ferror(listing->spool));
	free(line);
	close_spool(listing);
}

static void fill_hole(struct listing *listing, struct call *call)
{
	char hole[HOLE_SIZE + 1];

	snprintf(hole, sizeof(hole), HOLE, (uint64_t)ftello(listing->late));
	line_print_json(listing->late, listing, call);
	insist(!fflush(listing->late) && !fflush(listing->spool) &&
	       pwrite(fileno(listing->spool), hole, HOLE_SIZE, call->hole) == HOLE_SIZE);
	free_call(call);
	if (!--listing->holes)
		empty_spool(listing);
}

static void write_first(struct listing *listing)
{
	struct call *call = listing->waiting[listing->first++ % WAITING_MAX];

	if (!listing->is_json) {
		if (!listing->has_heading)
			line_print_heading(listing->out, listing);
		listing->has_heading = true;
		line_print_text(listing->out, listing, call);
	} else if (!call->is_over) {
		leave_hole(listing, call);
	} else {
		line_print_json(listing->spool ?: listing->out, listing, call);
		insist(!listing->spool || !ferror_unlocked(listing->spool));
	}
	if (call->is_over)
		free_call(call);
	else
		call->is_overdue = true;
}

static void write_finished(struct listing *listing)
{
	while (listing->first < listing->end && listing->waiting[listing->first % WAITING_MAX]->is_over)
		write_first(listing);
}

struct call *listing_due(const struct listing *listing)
{
	return listing->end - listing->first == WAITING_MAX ?
	       listing->waiting[listing->first % WAITING_MAX] : NULL;
}

void listing_add(struct listing *listing, struct call *call)
{
	if (listing_due(listing))
		write_first(listing);
	listing->waiting[listing->end++ % WAITING_MAX] = call;
	write_finished(listing);
}

void listing_end(struct listing *listing, struct call *call)
{
	call->is_over = true;
	if (!call->is_overdue)
		write_finished(listing);
	else if (listing->is_json)
		fill_hole(listing, call);
	else
		listing_add(listing, call);
}

void listing_destroy(struct listing *listing)
{
	while (listing->first < listing->end)
		free_call(listing->waiting[listing->first++ % WAITING_MAX]);
	close_spool(listing);
}
