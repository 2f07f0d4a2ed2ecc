// SPDX-License-Identifier: LGPL-2.1
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/record/offers.h"

/* Maps beyond this are passed over. Their files were offered, and they recur in the stream. */
#define BACKLOG_MAX	(16 * MIB)

struct offers {
	int objects;		/* the group's file */
	int wakeup;		/* an eventfd */
	take_map_fn *take;
	void *context;
	pthread_t thread;

	pthread_mutex_t lock;	/* for the next two */
	struct vector backlog;	/* bytes: for each map, its pid and b:payload */
	bool finishing;
};

/* Returns false if the group is gone. A failure to write is the writer's to remember. */
static bool take_offered(struct offers *offers)
{
	union {
		struct itrace_object_offer header;
		uint8_t bytes[ITRACE_OBJECT_OFFER_MAX];
	} offer;
	ssize_t size;

	while ((size = read(offers->objects, &offer, sizeof(offer))) > 0) {
		struct cursor map = { offer.bytes + sizeof(offer.header), offer.bytes + size, false };

		offers->take(offers->context, offer.header.pid, &map, offer.header.fd);
		if (offer.header.fd >= 0)
			close(offer.header.fd);
	}
	return size < 0 && errno == EAGAIN;
}

static void take_maps(struct offers *offers, struct cursor maps)
{
	while (maps.at != maps.end) {
		uint32_t pid = get_number(&maps);
		struct cursor map = cursor_over(get_string(&maps));

		offers->take(offers->context, pid, &map, -1);
	}
}

/* Returns whether more may come. */
static bool take_backlog(struct offers *offers)
{
	struct vector backlog;
	bool finishing;

	pthread_mutex_lock(&offers->lock);
	backlog = offers->backlog;
	offers->backlog = (struct vector){};
	finishing = offers->finishing;
	pthread_mutex_unlock(&offers->lock);

	/* A map's file was offered before it was written, and that is the surer way to it. */
	if (offers->objects >= 0 && !take_offered(offers)) {
		close(offers->objects);
		offers->objects = -1;
	}
	if (backlog.count)
		take_maps(offers, cursor_over((struct bytes){ backlog.items, backlog.count }));
	free(backlog.items);
	return !finishing;
}

static void *serve(void *argument)
{
	struct offers *offers = argument;

	while (take_backlog(offers)) {
		struct pollfd sources[] = {
			{ .fd = offers->objects, .events = POLLIN },
			{ .fd = offers->wakeup, .events = POLLIN },
		};
		eventfd_t count;

		poll(sources, ARRAY_SIZE(sources), -1);
		eventfd_read(offers->wakeup, &count);
	}
	return NULL;
}

void offers_add(struct offers *offers, uint32_t pid, const struct cursor *map)
{
	struct vector *backlog = &offers->backlog;
	size_t before;

	pthread_mutex_lock(&offers->lock);
	before = backlog->count;
	if (before > BACKLOG_MAX || put_number(backlog, pid) ||
	    put_string(backlog, (struct bytes){ map->at, map->end - map->at }))
		backlog->count = before;
	pthread_mutex_unlock(&offers->lock);
	if (!before)
		eventfd_write(offers->wakeup, 1);
}

static void free_offers(struct offers *offers)
{
	if (offers->objects >= 0)
		close(offers->objects);
	if (offers->wakeup >= 0)
		close(offers->wakeup);
	pthread_mutex_destroy(&offers->lock);
	free(offers);
}

/* Signals are for the caller's threads. */
static int start_thread(struct offers *offers)
{
	sigset_t all, before;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(&offers->thread, NULL, serve, offers);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error ? fail(error, "cannot start a thread for symbols: %m") : 0;
}

int offers_start(struct offers **result, const char *group, take_map_fn *take, void *context)
{
	struct offers *offers = calloc(1, sizeof(*offers));
	char path[PATH_MAX];
	int err;

	if (!offers)
		return out_of_memory();
	offers->take = take;
	offers->context = context;
	pthread_mutex_init(&offers->lock, NULL);
	snprintf(path, sizeof(path), "/sys/kernel/debug/itrace/%s/objects", group);
	offers->objects = open(path, O_RDONLY | O_CLOEXEC);
	offers->wakeup = offers->objects < 0 ? -1 : eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (offers->objects < 0 && errno == ENOENT)
		err = fail(ENOENT, "%s is missing; is the loaded module older than the tools?", path);
	else if (offers->wakeup < 0)
		err = fail(errno, "cannot watch %s: %m", path);
	else
		err = start_thread(offers);
	if (err)
		free_offers(offers);
	else
		*result = offers;
	return err;
}

void offers_finish(struct offers *offers)
{
	if (!offers)
		return;
	pthread_mutex_lock(&offers->lock);
	offers->finishing = true;
	pthread_mutex_unlock(&offers->lock);
	eventfd_write(offers->wakeup, 1);
	pthread_join(offers->thread, NULL);
	free_offers(offers);
}
