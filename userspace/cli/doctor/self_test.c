// SPDX-License-Identifier: GPL-2.0
/*
 * One child does the same work again and again, and stops itself after each
 * round. So two rounds agree in every address and value, ASLR notwithstanding.
 */
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/doctor/findings.h"
#include "cli/doctor/self_test.h"
#include "cli/record/drain.h"

#define TOPIC "self-test"

#ifndef MFD_NOEXEC_SEAL
#define MFD_NOEXEC_SEAL 8U
#endif

struct subject {
	pid_t pid;
	uint64_t *digest;	/* of its last round, in shared memory */
};

struct round {
	const char *engine;
	int file;
	struct itrace_reader *reader;
	uint64_t digest;
	uint64_t interpreted;
};

static _Noreturn void work(uint64_t *digest, pid_t parent)
{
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
	kill(subject.pid, SIGCONT);
	await_round(&subject, "no");
	return subject;
}

static void trace_round(struct round *round, const struct subject *subject)
{
	char *target = text_of("%d", subject->pid), *path;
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
	check(itrace_session_set(session, "buffer_size_kb", "1024"));
	check(itrace_writer_open(&writer, round->file, itrace_session_buffers(session)));
	drain_open(&drain, session, writer);
	check(itrace_session_enable(session, target));
	drain_start(&drain);

	kill(subject->pid, SIGCONT);
	await_round(subject, round->engine);
	round->digest = *subject->digest;

	check(itrace_session_disable(session, target));
	drain_finish(&drain);
	if (drain.error)
		die("%s", drain.error);
	check(itrace_writer_close(writer, true));
	check(itrace_session_stat(session, "interpreted", &round->interpreted));
	itrace_session_close(session);

	path = text_of("/proc/self/fd/%d", round->file);
	check(itrace_open(&round->reader, (const char *const *)&path, 1, NULL));
	free(path);
	free(target);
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

static bool is_whole(const struct round *round)
{
	return itrace_complete(round->reader) && !itrace_totals(round->reader)->lost;
}

static void judge(const struct round *trap, const struct round *fast, uint64_t untraced_digest)
{
	const struct itrace_event *wanted;
	const char *what = NULL;
	uint64_t count = 0;

	while (!what && (wanted = next_instruction(trap->reader))) {
		what = difference(wanted, next_instruction(fast->reader));
		count++;
	}
	if (what)
		finding(GRADE_PROBLEM, TOPIC, "the engines' %s differ at instruction %" PRIu64 ": %s",
			what, count, itrace_disassemble(trap->reader, wanted->insn.code) ?: "?");
	else if (next_instruction(fast->reader) || !is_whole(trap) || !is_whole(fast))
		finding(GRADE_PROBLEM, TOPIC, "a trace is cut short, or has gaps");
	else if (trap->digest != untraced_digest || fast->digest != untraced_digest)
		finding(GRADE_PROBLEM, TOPIC, "tracing changed the results of the work");
	else if (!fast->interpreted)
		finding(GRADE_PROBLEM, TOPIC, "the fast engine interpreted nothing");
	else
		finding(GRADE_OK, TOPIC,
			"both engines agree on %" PRIu64 " instructions, %.1f%% of them interpreted",
			count, percent(fast->interpreted, count));
}

void self_test(void)
{
	struct round rounds[] = { { .engine = "trap" }, { .engine = "fast" } };
	struct subject subject = start_subject();
	uint64_t untraced_digest = *subject.digest;

	raise_file_limit();
	for (size_t i = 0; i < ARRAY_SIZE(rounds); i++)
		trace_round(&rounds[i], &subject);
	kill(subject.pid, SIGKILL);
	waitpid(subject.pid, NULL, 0);

	judge(&rounds[0], &rounds[1], untraced_digest);
	if (problems_found())
		advise("record with --engine trap, and report this output with /proc/cpuinfo");
	for (size_t i = 0; i < ARRAY_SIZE(rounds); i++) {
		itrace_close(rounds[i].reader);
		close(rounds[i].file);
	}
}
