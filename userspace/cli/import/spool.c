// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "cli/import/spool.h"
#include "lib/file/input.h"
#include "support/list.h"

struct spool_page {
	uint64_t next;
	uint8_t items[2040];
};

/* All spools share it. */
static int file = -1;
static uint64_t file_pages;

static _Noreturn void scratch_failed(int err)
{
	die("cannot use a temporary file in %s: %s; set TMPDIR to another place",
	    temporary_directory(), strerror(-err));
}

int scratch_open(void)
{
	int fd = open_nameless_file(temporary_directory());

	if (fd < 0)
		scratch_failed(fd);
	return fd;
}

void scratch_write(int fd, const void *data, size_t size, uint64_t offset)
{
	int err = lseek(fd, offset, SEEK_SET) < 0 ? -errno : write_all(fd, data, size);

	if (err)
		scratch_failed(err);
}

static void put_page_away(struct spool *spool)
{
	if (file < 0)
		file = scratch_open();
	if (!spool->first_page) {
		spool->first_page = ++file_pages;
		spool->last_page = spool->first_page;
	}
	spool->last->next = ++file_pages;
	scratch_write(file, spool->last, sizeof(*spool->last),
		      spool->last_page * sizeof(*spool->last));
	spool->last_page = spool->last->next;
}

void spool_add(struct spool *spool, const void *item, size_t size)
{
	size_t place = spool->count++ % (sizeof(spool->last->items) / size);

	if (!spool->last)
		spool->last = new_items(struct spool_page, 1);
	else if (!place)
		put_page_away(spool);
	memcpy(spool->last->items + place * size, item, size);
}

bool spool_next(const struct spool *spool, struct spool_cursor *cursor, void *item, size_t size)
{
	size_t per_page = sizeof(spool->last->items) / size, place = cursor->index % per_page;
	const struct spool_page *page = spool->last;

	if (cursor->index == spool->count)
		return false;
	if (cursor->index / per_page != (spool->count - 1) / per_page) {
		int err = 0;

		if (!cursor->page) {
			cursor->page = new_items(struct spool_page, 1);
			cursor->page->next = spool->first_page;
		}
		if (!place)
			err = read_at(file, cursor->page, sizeof(*page),
				      cursor->page->next * sizeof(*page));
		if (err)
			scratch_failed(err);
		page = cursor->page;
	}
	memcpy(item, page->items + place * size, size);
	cursor->index++;
	return true;
}
