// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "support/console.h"
#include "support/message.h"

#define CLEAR_LINE	"\r\033[K"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t news = PTHREAD_COND_INITIALIZER;
static pthread_t writer;
static bool detached;
/* What the writer has yet to take */
static struct vector lines;
static char progress[128];
/* Without the writer */
static volatile sig_atomic_t is_drawn;

static void *write_out(void *unused)
{
	bool progress_shown = false, last = false;

	while (!last) {
		char line[sizeof(progress)];
		struct vector text;

		pthread_mutex_lock(&lock);
		while (detached && !lines.count && !*progress)
			pthread_cond_wait(&news, &lock);
		last = !detached;
		text = lines;
		lines = (struct vector){};
		strcpy(line, last ? "" : progress);
		*progress = '\0';
		pthread_mutex_unlock(&lock);

		if (progress_shown && (text.count || last))
			fputs(CLEAR_LINE, stderr);
		if (text.count)
			fwrite(text.items, 1, text.count, stderr);
		if (*line)
			fprintf(stderr, CLEAR_LINE "%s\r", line);
		fflush(stderr);
		progress_shown = *line;
		free(text.items);
	}
	return NULL;
}

void console_detach(void)
{
	detached = true;
	errno = pthread_create(&writer, NULL, write_out, NULL);
	if (errno) {
		detached = false;
		die("cannot start a thread: %m");
	}
}

void console_attach(void)
{
	bool was_detached;

	pthread_mutex_lock(&lock);
	was_detached = detached;
	detached = false;
	pthread_cond_signal(&news);
	pthread_mutex_unlock(&lock);
	if (was_detached)
		pthread_join(writer, NULL);
}

void console_write(const char *line)
{
	bool queued;

	pthread_mutex_lock(&lock);
	queued = detached && !vector_append(&lines, line, strlen(line), 1);
	pthread_cond_signal(&news);
	pthread_mutex_unlock(&lock);
	if (queued)
		return;
	console_erase();
	fputs(line, stderr);
}

void console_erase(void)
{
	if (is_drawn && write(STDERR_FILENO, CLEAR_LINE, strlen(CLEAR_LINE)) > 0)
		is_drawn = false;
}

void console_progress(const char *text)
{
	pthread_mutex_lock(&lock);
	if (detached) {
		snprintf(progress, sizeof(progress), "%s", text);
	} else {
		is_drawn = true;
		fprintf(stderr, CLEAR_LINE "%s\r", text);
		fflush(stderr);
	}
	pthread_cond_signal(&news);
	pthread_mutex_unlock(&lock);
}
