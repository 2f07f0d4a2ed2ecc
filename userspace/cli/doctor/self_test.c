// SPDX-License-Identifier: GPL-2.0
/*
 * One child does the same work again and again, and stops itself after each
 * round. So two rounds agree in every address and value, ASLR notwithstanding.
 */
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/doctor/findings.h"
#include "cli/doctor/self_test.h"
#include "cli/record/drain.h"

#define TOPIC "self-test"

/* Enough for the fast engine to have compiled all that it will. */
#define WARM_UP_ROUNDS 48

#ifndef MFD_NOEXEC_SEAL
#define MFD_NOEXEC_SEAL 8U
#endif

struct subject {
	pid_t pid;
	uint64_t *digest;	/* of its last round, in shared memory */
};

struct round {
	const char *engine;
	const char *tier;	/* the statistic that counts what is under test */
	unsigned int warm_ups;	/* rounds before it, which are traced but not recorded */
	int file;
	uint64_t digest;
	uint64_t instructions, untrapped;
};

static _Noreturn void work(uint64_t *digest, pid_t parent)
{
	cpu_set_t here = {};

	/* Code is compiled for one CPU. */
	CPU_SET(sched_getcpu(), &here);
	sched_setaffinity(0, sizeof(here), &here);
	/* Job control must not start a round. */
	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (getppid() == parent) {
		*digest = exercise();
		raise(SIGSTOP);
	}
	_exit(EXIT_FAILURE);
}

static void await_round(const struct subject *subject, const char *engine)
{
	int status;

	if (waitpid(subject->pid, &status, WUNTRACED) < 0)
		die("cannot wait for the self-test: %m");
	if (!WIFSTOPPED(status))
		die("the self-test died of signal %d under %s engine", WTERMSIG(status), engine);
}

static void run_round(const struct subject *subject, const char *engine)
{
	kill(subject->pid, SIGCONT);
	await_round(subject, engine);
}

static struct subject start_subject(void)
{
	struct subject subject = {
		.digest = mmap(NULL, sizeof(*subject.digest), PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS, -1, 0),
	};
	pid_t self = getpid();

	signal(SIGCHLD, SIG_DFL);
	subject.pid = subject.digest == MAP_FAILED ? -1 : fork();
	if (subject.pid < 0)
		die("cannot start the self-test: %m");
	if (!subject.pid)
		work(subject.digest, self);
	/* The first round binds symbols, and the second overwrites what that left on the stack. */
	await_round(&subject, "no");
	run_round(&subject, "no");
	return subject;
}

static uint64_t stat_of(struct itrace_session *session, const char *name)
{
	uint64_t value;

	check(itrace_session_stat(session, name, &value));
	return value;
}

/* @length is that of a round, in instructions, once that is known. */
static void trace_round(struct round *round, const struct subject *subject, uint64_t length)
{
	char *target = text_of("%d", subject->pid);
	char *skip = text_of("%" PRIu64, round->warm_ups * length);
	struct itrace_session *session;
	struct itrace_writer *writer;
	struct drain drain = {};

	/* Under vm.memfd_noexec some kernels demand this flag, which older ones do not know. */
	round->file = memfd_create(round->engine, MFD_CLOEXEC | MFD_NOEXEC_SEAL);
	if (round->file < 0)
		round->file = memfd_create(round->engine, MFD_CLOEXEC);
	if (round->file < 0)
		die("cannot make a file in memory: %m");
	check(itrace_session_open(&session));
	check(itrace_session_set(session, "engine", round->engine));
	check(itrace_session_set(session, "on_full", "wait"));
	check(itrace_session_set(session, "buffer_size_kb", "4096"));
	check(itrace_session_set(session, "skip", skip));
	check(itrace_writer_open(&writer, round->file, itrace_session_buffers(session)));
	drain_open(&drain, session, writer);
	check(itrace_session_enable(session, target));
	drain_start(&drain);

	for (unsigned int i = 0; i < round->warm_ups; i++)
		run_round(subject, round->engine);
	round->untrapped = stat_of(session, round->tier);
	run_round(subject, round->engine);
	round->digest = *subject->digest;

	check(itrace_session_disable(session, target));
	drain_finish(&drain);
	if (drain.error)
		die("%s", drain.error);
	check(itrace_writer_close(writer, true));
	round->instructions = stat_of(session, "instructions");
	round->untrapped = stat_of(session, round->tier) - round->untrapped;
	itrace_session_close(session);
	free(skip);
	free(target);
}

static struct itrace_reader *open_round(const struct round *round)
{
	char *path = text_of("/proc/self/fd/%d", round->file);
	struct itrace_reader *reader;

	check(itrace_open(&reader, (const char *const *)&path, 1, NULL));
	free(path);
	return reader;
}

static const struct itrace_event *next_instruction(struct itrace_reader *reader)
{
	const struct itrace_event *event;

	while (check(itrace_next(reader, &event))) {
		if (event->type == ITRACE_EVENT_INSN)
			return event;
	}
	return NULL;
}

/* Returns what differs, or NULL. */
static const char *difference(const struct itrace_event *a, const struct itrace_event *b)
{
	if (!b || a->insn.code->ip != b->insn.code->ip || a->insn.taken != b->insn.taken)
		return "path";
	if (a->insn.access_count != b->insn.access_count)
		return "accesses";
	for (size_t i = 0; i < a->insn.access_count; i++) {
		const struct itrace_access *x = &a->insn.accesses[i], *y = &b->insn.accesses[i];

		if (x->address != y->address || x->size != y->size || x->store != y->store)
			return "accesses";
		if (!x->bytes != !y->bytes || (x->bytes && memcmp(x->bytes, y->bytes, x->size)))
			return "values";
	}
	return NULL;
}

static bool is_whole(struct itrace_reader *reader)
{
	return itrace_complete(reader) && !itrace_totals(reader)->lost;
}

static void judge(const struct round *trap, const struct round *other, uint64_t untraced_digest)
{
	struct itrace_reader *stepped = open_round(trap), *got = open_round(other);
	const struct itrace_event *wanted;
	const char *what = NULL;
	uint64_t count = 0;

	while (!what && (wanted = next_instruction(stepped))) {
		what = difference(wanted, next_instruction(got));
		count++;
	}
	if (what)
		finding(GRADE_PROBLEM, TOPIC,
			"the %s and trap engines' %s differ at instruction %" PRIu64 ": %s", other->engine,
			what, count, itrace_disassemble(stepped, wanted->insn.code) ?: "?");
	else if (next_instruction(got) || !is_whole(stepped) || !is_whole(got))
		finding(GRADE_PROBLEM, TOPIC, "a trace is cut short, or has gaps");
	else if (trap->digest != untraced_digest || other->digest != untraced_digest)
		finding(GRADE_PROBLEM, TOPIC, "tracing changed the results of the work");
	else if (!other->untrapped)
		/* A limit or a policy may rule out compiled code. */
		finding(other->warm_ups ? GRADE_NOTE : GRADE_PROBLEM, TOPIC, "the %s engine %s nothing",
			other->engine, other->tier);
	else
		finding(GRADE_OK, TOPIC,
			"the %s and trap engines agree on %" PRIu64 " instructions, %.1f%% of them %s",
			other->engine, count, percent(other->untrapped, count), other->tier);
	itrace_close(stepped);
	itrace_close(got);
}

void self_test(void)
{
	struct round rounds[] = {
		{ .engine = "trap", .tier = "interpreted" },
		{ .engine = "interpret", .tier = "interpreted" },
#ifdef __x86_64__
		{ .engine = "fast", .tier = "compiled", .warm_ups = WARM_UP_ROUNDS },
#endif
	};
	struct subject subject = start_subject();
	uint64_t untraced_digest = *subject.digest;

	raise_file_limit();
	for (size_t i = 0; i < ARRAY_SIZE(rounds); i++)
		trace_round(&rounds[i], &subject, rounds[0].instructions);
	kill(subject.pid, SIGKILL);
	waitpid(subject.pid, NULL, 0);

	for (size_t i = 1; i < ARRAY_SIZE(rounds); i++) {
		judge(&rounds[0], &rounds[i], untraced_digest);
		if (problems_found()) {
			advise("record with --engine %s, and report this output with /proc/cpuinfo",
			       rounds[i - 1].engine);
			break;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(rounds); i++)
		close(rounds[i].file);
}
