// SPDX-License-Identifier: LGPL-2.1
/* A few hundred mangled bytes can stand for terabytes, so libiberty is kept within bounds. */
/* It has its own of these two. */
#define HAVE_DECL_BASENAME 1
#if __has_include("libiberty/demangle.h")
#include <libiberty/demangle.h>
#else
#include <demangle.h>	/* as on Fedora */
#endif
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
/* A C++ or D name of this length has too few levels to be slow. */
#define SHORT_NAME	64

struct demangling {
	char *mangled;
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

void cut_parameters(char *name)
{
	char *at = strrchr(name, ')');

	/* Only qualifiers follow them. */
	if (!at || (at[1] && at[1] != ' ') || at[1 + strspn(at + 1, " &abcdefghijklmnopqrstuvwxyz")])
		return;
	for (int depth = 0; at > name; at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth) {
			*at = '\0';
			return;
		}
	}
}

static bool is_d(const char *mangled)
{
	return mangled[1] == 'D';
}

static void run_d(struct demangling *job)
{
	char *text = dlang_demangle(job->mangled, job->style);

	if (text && !(job->style & DMGL_PARAMS))
		cut_parameters(text);
	job->done = text && strlen(text) <= sizeof(job->text);
	if (job->done)
		append_text(text, strlen(text), job);
	free(text);
}

/* The demanglers that call back work on the stack, so they can be left halfway. */
static void run(struct demangling *job)
{
	if (is_d(job->mangled)) {
		run_d(job);
		return;
	}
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
 * D's demangler gives none until it is done.
 */
static bool may_stall(const char *mangled)
{
	static const char *const codes[] = { "Dp", "sp", "sZ", "sP", "cv" };

	if (is_d(mangled))
		return strlen(mangled) > SHORT_NAME;
	if (mangled[1] == 'R')
		return strstr(mangled, "FG") || strstr(mangled, "DG");
	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		if (strstr(mangled, codes[i]))
			return strlen(mangled) > SHORT_NAME;
	}
	return false;
}

static void *run_until_stopped(void *context)
{
	struct demangling *job = context;

	if (!is_d(job->mangled))
		pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	run(job);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	return NULL;
}

/* D's demangler allocates, so it must not be cancelled. It gives up when its input ends. */
static void stop(struct demangling *job, pthread_t thread)
{
	if (is_d(job->mangled))
		memset(job->mangled + strlen("_D"), 0, strlen(job->mangled) - strlen("_D"));
	else
		pthread_cancel(thread);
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
	bool overdue = false;
	pthread_t thread;
	int err;

	/* The caller's signals are not for this thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(&thread, NULL, run_until_stopped, job);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (err)
		return;
	do {
		if (!overdue && is_overdue(thread)) {
			overdue = true;
			stop(job, thread);
		}
		clock_gettime(CLOCK_REALTIME, &next);
		next.tv_nsec += TIME_MAX_NS / 4;
		next.tv_sec += next.tv_nsec / NS_PER_SECOND;
		next.tv_nsec %= NS_PER_SECOND;
	} while (pthread_timedjoin_np(thread, NULL, &next) == ETIMEDOUT);
	job->done &= !overdue;
}

char *demangle(const char *name, bool parameters)
{
	const char *suffix = strchrnul(name, '@');
	struct demangling job;
	char *mangled, *text;

	/* D's demangler recurses without a limit of its own. */
	if (!looks_mangled(name) || (is_d(name) && suffix - name > TEXT_MAX / 2))
		return NULL;
	mangled = strndup(name, suffix - name);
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
