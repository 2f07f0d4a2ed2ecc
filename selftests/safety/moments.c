// SPDX-License-Identifier: GPL-2.0
/*
 * Tracing starts and stops wherever a task happens to be. A puppet dies if it
 * is left with the trap flag, so living on is half of each test.
 *
 * selftest: repeat races
 */
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "support/audit.h"
#include "support/machine.h"
#include "support/puppet.h"
#include "test.h"

#define ROUNDS 50

ENGINE_FIXTURE(moment);

/* A job waits at some place until the test opens the gate. */
static struct {
	int arrived, open;
} *gate;

static long spin(long unused)
{
	__atomic_store_n(&gate->arrived, 1, __ATOMIC_RELEASE);
	while (!__atomic_load_n(&gate->open, __ATOMIC_ACQUIRE))
		;
	work(ROUNDS);
	return 0;
}

static long sleep_in_syscall(long unused)
{
	__atomic_store_n(&gate->arrived, 1, __ATOMIC_RELEASE);
	while (!__atomic_load_n(&gate->open, __ATOMIC_ACQUIRE))
		usleep(20000);
	return spin(0);
}

static long stop_self(long unused)
{
	__atomic_store_n(&gate->arrived, 1, __ATOMIC_RELEASE);
	raise(SIGSTOP);
	return spin(0);
}

static void spin_in_handler(int signal)
{
	spin(0);
}

/* sigreturn brings back flags that were saved before the change. */
static long inside_handler(long unused)
{
	signal(SIGUSR1, spin_in_handler);
	return raise(SIGUSR1);
}

#ifdef __x86_64__
static long between_pushf_and_popf(long unused)
{
	unsigned long flags = __builtin_ia32_readeflags_u64();

	spin(0);
	__builtin_ia32_writeeflags_u64(flags);
	return 0;
}
#endif

static long inside_vfork(long unused)
{
	pid_t child = vfork();

	if (!child) {
		__atomic_store_n(&gate->arrived, 1, __ATOMIC_RELEASE);
		while (!__atomic_load_n(&gate->open, __ATOMIC_ACQUIRE))
			;
		_exit(0);
	}
	return wait_child(child) ?: spin(0);
}

static const struct place {
	const char *name;
	puppet_job *job;
	char state;
} places[] = {
	{ "running", spin, 'R' }, { "asleep", sleep_in_syscall, 'S' },
	{ "stopped", stop_self, 'T' }, { "in a handler", inside_handler, 'R' },
#ifdef __x86_64__
	{ "between pushf and popf", between_pushf_and_popf, 'R' },
#endif
	{ "in vfork", inside_vfork, 'D' },
};

/* Writes the task to @file while it is at each place, and expects @rounds in the trace. */
static void visit_places(struct __test_metadata *_metadata, struct group *group, const char *file,
			 unsigned long rounds)
{
	gate = shared_memory(sizeof(*gate));
	group_set(group, "inherit", "0");
	move_to_cpu(0, 0);
	for (const struct place *place = places; place < places + ARRAY_SIZE(places); place++) {
		struct puppet *task = puppet_fork(NULL);
		char *pid = format("%d", task->pid);
		struct audit audit;

		gate->arrived = gate->open = 0;
		move_to_cpu(task->pid, 1);
		if (!rounds) {
			group_set(group, "enable", pid);
			group_drain_start(group);
		}
		puppet_start(task, place->job, 0);
		ASSERT_TRUE(eventually(__atomic_load_n(&gate->arrived, __ATOMIC_ACQUIRE) &&
				       process_state(task->pid) == place->state));
		group_set(group, file, pid);
		if (rounds)
			group_drain_start(group);
		__atomic_store_n(&gate->open, 1, __ATOMIC_RELEASE);
		kill(task->pid, SIGCONT);
		EXPECT_EQ(0, puppet_finish(task));
		EXPECT_EQ(0, puppet_end(task));
		audit = audit_group(group);
		EXPECT_TRUE(audit_exact(&audit) && audit.work == rounds)
			TH_LOG("%s, with %lu rounds", place->name, audit.work);
	}
}

TEST_F(moment, enabled_anywhere)
{
	visit_places(_metadata, self->group, "enable", ROUNDS);
}

TEST_F(moment, disabled_anywhere)
{
	visit_places(_metadata, self->group, "disable", 0);
}

TEST_F(moment, settings_change_while_tracing)
{
	struct puppet *task = puppet_fork(NULL);
	unsigned int changes = 0;
	struct audit audit;

	group_set(self->group, "enable", format("%d", task->pid));
	group_drain_start(self->group);
	puppet_start(task, work, 20000);
	for (; puppet_busy(task); changes++) {
		group_set(self->group, "engine", changes & 1 ? "fast" : "trap");
		group_set(self->group, "values", changes & 2 ? "1" : "0");
		group_set(self->group, "mode", changes & 4 ? "step" : "branch");
	}
	audit = audit_group(self->group);
	EXPECT_TRUE(audit_exact(&audit));
	EXPECT_EQ(20000, audit.work);
}

TEST_F(moment, cpu_comes_and_goes)
{
	struct puppet *task = puppet_fork(NULL);
	struct audit audit;

	set_cpu_online(1, false);
	group_set(self->group, "enable", format("%d", task->pid));
	group_drain_start(self->group);
	set_cpu_online(1, true);
	move_to_cpu(task->pid, 1);
	puppet_do(task, work, ROUNDS);
	puppet_start(task, work, 20000);
	set_cpu_online(1, false);
	puppet_finish(task);
	audit = audit_group(self->group);
	set_cpu_online(1, true);
	EXPECT_TRUE(audit_exact(&audit));
	EXPECT_EQ(ROUNDS + 20000, audit.work);
}

TEST(module_removed_under_running_and_waiting_tasks)
{
	struct puppet *running = puppet_fork(NULL), *waiting = puppet_fork(NULL);
	struct group *counting = group_at(NULL), *full = group_at("full");

	group_set(counting, "new_group", "full");
	group_set(counting, "mode", "count");
	group_set(counting, "enable", format("%d", running->pid));
	group_set(full, "on_full", "wait");
	group_set(full, "buffer_size_kb", "64");
	group_set(full, "enable", format("%d", waiting->pid));
	puppet_start(running, work, 50000000);
	puppet_start(waiting, work, 50000000);
	ASSERT_TRUE(eventually(group_stat(full, "waits") && group_stat(counting, "instructions")));
	reload_module();
	EXPECT_EQ(puppet_finish(running), puppet_finish(waiting));
	EXPECT_EQ(0, puppet_end(running) | puppet_end(waiting));
}

TEST_HARNESS_MAIN
