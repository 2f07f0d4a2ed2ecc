// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "cli/common/cli.h"
#include "cli/record/drain.h"

#define DISCARD_SIZE	(64 * 1024)
#define STACK_SIZE	(512 * 1024)
/* The most that a recorder loses if it is killed outright */
#define FLUSH_SECONDS	1.0

double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

/* A @deadline of 0 is none. */
static bool readable_before(int fd, double deadline)
{
	struct pollfd request = { .fd = fd, .events = POLLIN };
	double left = deadline - seconds_now();

	if (!deadline)
		return TEMP_FAILURE_RETRY(poll(&request, 1, -1)) > 0;
	return left > 0 && poll(&request, 1, left * 1000 + 1) > 0;
}

/* Both return NULL at the buffer's end, or a message to free. */
static char *discard(const struct drain_thread *thread)
{
	char data[DISCARD_SIZE];
	ssize_t size;

	do {
		size = TEMP_FAILURE_RETRY(read(thread->fd, data, sizeof(data)));
	} while (size > 0);
	return size ? text_of("cannot read a buffer: %m") : NULL;
}

static char *copy(struct drain_thread *thread)
{
	struct itrace_writer *writer = thread->drain->writer;
	double flush_time = 0;

	for (;;) {
		bool flush = !readable_before(thread->fd, flush_time);
		int result;

		activity_begin(&thread->activity);
		result = flush ? itrace_writer_flush(writer, thread->buffer) :
				 itrace_writer_read(writer, thread->buffer, thread->fd);
		activity_end(&thread->activity);
		if (result < 0)
			return need(strdup(itrace_error()));
		if (!flush && !result)
			return NULL;
		flush_time = flush ? 0 : flush_time ?: seconds_now() + FLUSH_SECONDS;
	}
}

static void *drain_buffer(void *argument)
{
	struct drain_thread *thread = argument;
	struct drain *drain = thread->drain;
	char *error = drain->writer ? copy(thread) : discard(thread), *none = NULL;

	if (!atomic_compare_exchange_strong(&drain->error, &none, error))
		free(error);
	drain->running--;
	eventfd_write(drain->wakeup, 1);
	return NULL;
}

void drain_open(struct drain *drain, struct itrace_session *session, struct itrace_writer *writer)
{
	drain->writer = writer;
	drain->count = itrace_session_buffers(session);
	drain->threads = need(calloc(drain->count + 1, sizeof(*drain->threads)));
	drain->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (drain->wakeup < 0)
		die("cannot make an eventfd: %m");
	for (unsigned int i = 0; i < drain->count; i++) {
		drain->threads[i] = (struct drain_thread){
			.drain = drain,
			.buffer = i,
			.fd = check(itrace_session_open_buffer(session, i)),
		};
	}
}

void drain_start(struct drain *drain)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	drain->running = drain->count;
	for (unsigned int i = 0; i < drain->count; i++) {
		struct drain_thread *thread = &drain->threads[i];

		errno = pthread_create(&thread->id, &attributes, drain_buffer, thread);
		if (errno)
			die("cannot start a thread for each CPU: %m");
	}
	pthread_attr_destroy(&attributes);
}

bool drain_has_ended(const struct drain *drain)
{
	struct pollfd request = { .fd = drain->threads[0].fd, .events = POLLRDHUP };

	return poll(&request, 1, 0) > 0;
}

void drain_finish(struct drain *drain)
{
	for (unsigned int i = 0; i < drain->count; i++) {
		pthread_join(drain->threads[i].id, NULL);
		close(drain->threads[i].fd);
	}
	free(drain->threads);
}
