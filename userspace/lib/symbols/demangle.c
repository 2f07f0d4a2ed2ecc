// SPDX-License-Identifier: LGPL-2.1
/* A few hundred mangled bytes can stand for terabytes, so libiberty is kept within bounds. */
/* It has its own of these two. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#undef ARRAY_SIZE

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <time.h>

#include "lib/base/util.h"
#include "lib/symbols/demangle.h"

#define TEXT_MAX	(16 * 1024)
#define NS_PER_SECOND	1000000000L
/* Of processor time. The longest text takes about a thousandth of it. */
#define TIME_MAX_NS	(NS_PER_SECOND / 10)
/* A C++ name of this length has too few levels to be slow. */
#define SHORT_NAME	64

struct demangling {
	const char *mangled;
	int style;
	bool done;
	jmp_buf too_long;
	size_t length;
	char text[TEXT_MAX];
};

static void append_text(const char *text, size_t length, void *context)
{
	struct demangling *job = context;

	if (length > sizeof(job->text) - job->length)
		longjmp(job->too_long, 1);
	memcpy(job->text + job->length, text, length);
	job->length += length;
}

/* The demanglers that call back work on the stack, so they can be left halfway. */
static void run(struct demangling *job)
{
	if (setjmp(job->too_long))
		return;
	/* Rust's older names are valid C++ too. */
	job->done = rust_demangle_callback(job->mangled, job->style, append_text, job);
	if (job->done)
		return;
	job->length = 0;
	job->done = cplus_demangle_v3_callback(job->mangled, job->style, append_text, job);
}

/*
 * Some work gives no text by which to stop it: searching a type for a parameter pack,
 * parsing a conversion operator twice, and counting the lifetimes of a Rust binder.
 */
static bool may_stall(const char *mangled)
{
	static const char *const codes[] = { "Dp", "sp", "sZ", "sP", "cv" };

	if (mangled[1] == 'R')
		return strstr(mangled, "FG") || strstr(mangled, "DG");
	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		if (strstr(mangled, codes[i]))
			return strlen(mangled) > SHORT_NAME;
	}
	return false;
}

static void *run_until_cancelled(void *job)
{
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	run(job);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	return NULL;
}

static bool is_overdue(pthread_t thread)
{
	struct timespec used;
	clockid_t clock;

	return !pthread_getcpuclockid(thread, &clock) && !clock_gettime(clock, &used) &&
	       (used.tv_sec || used.tv_nsec >= TIME_MAX_NS);
}

static void run_watched(struct demangling *job)
{
	struct timespec next;
	sigset_t all, before;
	pthread_t thread;
	int err;

	/* The caller's signals are not for this thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(&thread, NULL, run_until_cancelled, job);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (err)
		return;
	do {
		if (is_overdue(thread))
			pthread_cancel(thread);
		clock_gettime(CLOCK_REALTIME, &next);
		next.tv_nsec += TIME_MAX_NS / 4;
		next.tv_sec += next.tv_nsec / NS_PER_SECOND;
		next.tv_nsec %= NS_PER_SECOND;
	} while (pthread_timedjoin_np(thread, NULL, &next) == ETIMEDOUT);
}

char *demangle(const char *name, bool parameters)
{
	const char *suffix = strchrnul(name, '@');
	char *mangled = looks_mangled(name) ? strndup(name, suffix - name) : NULL, *text;
	struct demangling job;

	if (!mangled)
		return NULL;
	job.mangled = mangled;
	job.style = DMGL_ANSI | (parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0);
	job.done = false;
	job.length = 0;
	if (may_stall(mangled))
		run_watched(&job);
	else
		run(&job);
	free(mangled);
	if (!job.done || asprintf(&text, "%.*s%s", (int)job.length, job.text, suffix) < 0)
		return NULL;
	return text;
}

struct demangled {
	struct bytes key;
	char *text;		/* NULL if the name stays as it is */
};

const char *demangle_cached(struct table *demangled, const char *name)
{
	struct demangled *entry;

	if (!looks_mangled(name))
		return name;
	entry = table_find(demangled, name, strlen(name));
	if (!entry) {
		entry = table_add(demangled, name, strlen(name), sizeof(*entry));
		if (!entry)
			return name;
		entry->text = demangle(name, true);
	}
	return entry->text ?: name;
}

static void free_demangled(void *entry)
{
	struct demangled *demangled = entry;

	free(demangled->text);
	free(demangled);
}

void demangled_destroy(struct table *demangled)
{
	table_clear(demangled, free_demangled);
}
