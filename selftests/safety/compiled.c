// SPDX-License-Identifier: GPL-2.0
/*
 * Things happen to a process while a thread of it is in a copy.
 *
 * selftest: x86 races
 */
#include <elf.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "../workloads/check.h"
#include "support/areas.h"
#include "support/audit.h"
#include "support/machine.h"
#include "support/puppet.h"
#include "test.h"

#define PAGE		4096
#define MARK		0x5a5a5a5a
#define ENOUGH		200000		/* instructions */
#define SET_MDWE	65

static struct {
	unsigned long open, counter;
} *shared;

/* Until the gate opens, with MARK in the registers that a copy borrows. Returns 0 if it stayed there. */
long spin_at(unsigned long *gate);
extern const char spinning[], spinning_end[];
asm(".pushsection .text; spin_at: mov $0x5a5a5a5a, %ecx; mov %rcx, %r10; mov %rcx, %r11\n"
    "spinning: incq -8(%rsp); cmpq $0, (%rdi); je spinning\n"
    "spinning_end: lea (%r10, %r11), %rax; sub %rcx, %rax; sub %rcx, %rax; ret; .popsection");

static long spin(long unused)
{
	return spin_at(&shared->open);
}

static void check_registers(const struct user_regs_struct *regs)
{
	check(regs->rip >= (uintptr_t)spinning && regs->rip < (uintptr_t)spinning_end);
	check(regs->rcx == MARK && regs->r10 == MARK && regs->r11 == MARK);
}

static void await_growth(const struct group *group, const char *name)
{
	uint64_t before = group_stat(group, name);

	check(eventually(group_stat(group, name) > before + ENOUGH));
}

static long stop_spinning(struct puppet *puppet)
{
	__atomic_store_n(&shared->open, 1, __ATOMIC_RELAXED);
	return puppet_finish(puppet);
}

/* A process whose second thread spins in a copy, attached to as it ran, with the default thresholds. */
FIXTURE(in_copy) {
	struct group *group;
	struct puppet *leader, *spinner;
};

FIXTURE_SETUP(in_copy)
{
	shared = shared_memory(sizeof(*shared));
	ASSERT_EQ(0, chdir(dirname(scratch("core"))));
	self->leader = puppet_fork(NULL);
	self->spinner = puppet_thread(self->leader);
	move_to_cpu(0, 0);
	move_to_cpu(self->leader->tid, 0);
	move_to_cpu(self->spinner->tid, 1);
	self->group = group_open("fast");
	group_set(self->group, "on_full", "overwrite");
	group_set(self->group, "buffer_size_kb", "256");
	puppet_start(self->spinner, spin, 0);
	group_set(self->group, "enable", format("%d", self->leader->pid));
	await_growth(self->group, "compiled");
	ASSERT_GT(area_bytes(self->leader->pid), 0);
}

FIXTURE_TEARDOWN(in_copy)
{
	group_close(self->group);
}

TEST_F(in_copy, disable_leaves_no_mapping)
{
	group_set(self->group, "disable", "all");
	EXPECT_EQ(0, area_bytes(self->leader->pid));
	EXPECT_EQ(0, stop_spinning(self->spinner));
}

TEST_F(in_copy, another_engine_leaves_no_mapping)
{
	group_set(self->group, "engine", "interpret");
	await_growth(self->group, "interpreted");
	puppet_do(self->leader, work, 1);
	EXPECT_TRUE(eventually(!area_bytes(self->leader->pid)));
	EXPECT_EQ(0, stop_spinning(self->spinner));
}

TEST_F(in_copy, rmmod)
{
	const struct group *group = group_at(NULL);

	/* An open session holds the module. */
	group_set(self->group, "disable", "all");
	group_close(self->group);
	group_set(group, "mode", "count");
	group_set(group, "enable", format("%d", self->leader->pid));
	await_growth(group, "compiled");
	reload_module();
	EXPECT_EQ(0, area_bytes(self->leader->pid));
	EXPECT_EQ(0, stop_spinning(self->spinner));
}

TEST_F(in_copy, a_child_has_no_mapping)
{
	struct puppet *child;

	group_set(self->group, "inherit", "0");
	child = puppet_fork(self->leader);
	EXPECT_EQ(0, area_bytes(child->pid));
	puppet_do(child, work, 1000);
	await_growth(self->group, "compiled");
	EXPECT_EQ(0, stop_spinning(self->spinner));
}

static long run_vforked(long unused)
{
	pid_t child = vfork();

	if (!child)
		_exit(spin(0));
	return wait_child(child);
}

TEST_F(in_copy, a_vforked_child_shares_the_areas)
{
	EXPECT_EQ(0, stop_spinning(self->spinner));
	shared->open = 0;
	puppet_start(self->leader, run_vforked, 0);
	await_growth(self->group, "compiled");
	EXPECT_EQ(0, stop_spinning(self->leader));
	group_set(self->group, "disable", "all");
	EXPECT_EQ(0, area_bytes(self->leader->pid));
}

static long become_another(long unused)
{
	return execv(workload("hot_mix"), ARGV("hot_mix"));
}

TEST_F(in_copy, exec)
{
	puppet_start(self->leader, become_another, 0);
	EXPECT_EQ(0, wait_child(self->leader->pid));
	EXPECT_EQ(0, group_stat(self->group, "lost"));
}

TEST_F(in_copy, exit)
{
	struct audit audit;

	EXPECT_EQ(0, puppet_end(self->leader));
	EXPECT_EQ(0, group_stat(self->group, "lost"));
	audit = audit_group(self->group);
	EXPECT_EQ(0, audit.breaks);
	EXPECT_EQ(2, audit.ends);
}

TEST_F(in_copy, a_debugger_sees_the_original)
{
	pid_t tid = self->spinner->tid;
	struct user_regs_struct regs;

	for (int i = 0; i < 5; i++) {
		ASSERT_EQ(0, ptrace(PTRACE_SEIZE, tid, 0, 0) || ptrace(PTRACE_INTERRUPT, tid, 0, 0));
		ASSERT_EQ(tid, waitpid(tid, NULL, __WALL));
		ASSERT_EQ(0, ptrace(PTRACE_GETREGS, tid, 0, &regs));
		check_registers(&regs);
		ASSERT_EQ(0, ptrace(PTRACE_DETACH, tid, 0, 0));
		await_growth(self->group, "compiled");
	}
	EXPECT_EQ(0, stop_spinning(self->spinner));
}

static const struct user_regs_struct *registers_in_core(const char *core, pid_t tid)
{
	const Elf64_Phdr *notes = (const void *)(core + ((const Elf64_Ehdr *)core)->e_phoff);
	const char *at = core + notes->p_offset;

	while (at < core + notes->p_offset + notes->p_filesz) {
		const Elf64_Nhdr *note = (const void *)at;
		const prstatus_t *status = (const void *)(at + sizeof(*note) + ((note->n_namesz + 3) & -4));

		if (note->n_type == NT_PRSTATUS && status->pr_pid == tid)
			return (const void *)status->pr_reg;
		at = (const char *)status + ((note->n_descsz + 3) & -4);
	}
	errx(1, "the core file lacks thread %d", tid);
}

static long dump_core(long unused)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
	write_file("/proc/self/coredump_filter", "0");
	abort();
}

TEST_F(in_copy, a_core_file_has_the_original)
{
	if (strcmp(read_file("/proc/sys/kernel/core_pattern", NULL), "core\n") ||
	    *read_file("/proc/sys/kernel/core_uses_pid", NULL) != '0')
		SKIP(return, "core files have another name here");
	if (access("/proc/self/coredump_filter", F_OK))
		SKIP(return, "this kernel writes no ELF core files");
	puppet_start(self->leader, dump_core, 0);
	ASSERT_TRUE(WCOREDUMP(wait_child(self->leader->pid)));
	check_registers(registers_in_core(read_file("core", NULL), self->spinner->tid));
}

/* A process that has yet to be traced, in a group that compiles at once. */
FIXTURE(fresh) {
	struct group *group;
	struct puppet *puppet;
	bool was_at_once;
};

FIXTURE_SETUP(fresh)
{
	shared = shared_memory(sizeof(*shared));
	self->puppet = puppet_fork(NULL);
	move_to_cpu(self->puppet->tid, 1);
	self->group = group_open("fast");
	self->was_at_once = compile_at_once(true);
}

FIXTURE_TEARDOWN(fresh)
{
	compile_at_once(self->was_at_once);
	group_close(self->group);
}

static void start_tracing(FIXTURE_DATA(fresh) *self, const char *mode)
{
	group_set(self->group, "mode", mode);
	group_set(self->group, "enable", format("%d", self->puppet->pid));
	group_drain_start(self->group);
}

static void expect_nothing_compiled(FIXTURE_DATA(fresh) *self)
{
	start_tracing(self, "count");
	puppet_do(self->puppet, work, ENOUGH);
	check(group_stat(self->group, "interpreted") > ENOUGH);
	check_equal(group_stat(self->group, "compiled"), 0);
	check_equal(area_bytes(self->puppet->pid), 0);
}

TEST_F(fresh, interpret_maps_nothing)
{
	group_set(self->group, "engine", "interpret");
	expect_nothing_compiled(self);
}

TEST_F(fresh, a_limited_address_space_gets_nothing)
{
	ASSERT_EQ(0, prlimit(self->puppet->pid, RLIMIT_AS, &(struct rlimit){ 1L << 40, 1L << 40 }, NULL));
	expect_nothing_compiled(self);
}

static long deny_new_code(long unused)
{
	return prctl(SET_MDWE, 1, 0, 0, 0);
}

TEST_F(fresh, mdwe_gets_nothing)
{
	if (puppet_do(self->puppet, deny_new_code, 0))
		SKIP(return, "this kernel lacks PR_SET_MDWE");
	expect_nothing_compiled(self);
}

TEST_F(fresh, a_small_buffer_loses_nothing)
{
	struct audit audit;

	group_set(self->group, "buffer_size_kb", "256");
	group_set(self->group, "enable", format("%d", self->puppet->pid));
	puppet_start(self->puppet, work, ENOUGH / 2);
	ASSERT_TRUE(eventually(group_stat(self->group, "waits")));
	group_drain_start(self->group);
	puppet_finish(self->puppet);
	audit = audit_group(self->group);
	EXPECT_TRUE(audit_exact(&audit));
	EXPECT_EQ(ENOUGH / 2, audit.work);
	EXPECT_GT(group_stat(self->group, "compiled"), ENOUGH / 10);
}

static long work_between_calls(long rounds)
{
	for (int i = 0; i < 500; i++) {
		getppid();
		work(rounds);
	}
	return 0;
}

TEST_F(fresh, short_runs_do_not_put_a_thread_off_for_good)
{
	uint64_t before;

	start_tracing(self, "count");
	puppet_do(self->puppet, work_between_calls, 2);
	compile_at_once(false);
	before = group_stat(self->group, "compiled");
	ASSERT_GT(before, 0);
	puppet_do(self->puppet, work_between_calls, 250);
	EXPECT_GT(group_stat(self->group, "compiled") - before, 500 * 250 * WORK_ROUND_INSNS * 3 / 4);
}

#define ADDS 20000

extern const char adding[];

/* Returns the sum of what it found there. */
static long __attribute__((noipa)) add_ones(long count)
{
	long sum = 0;

	while (count--) {
		long found = 1;

		asm volatile("adding: lock xadd %0, %1" : "+r"(found), "+m"(shared->counter));
		sum += found;
	}
	return sum;
}

struct adds {
	unsigned long count, sum, last, wrong;
};

static void follow_adds(const struct itrace_event *event, void *context)
{
	const struct itrace_access *access = event->insn.accesses;
	struct adds *adds = context;

	if (event->type != ITRACE_EVENT_INSN || event->insn.code->ip != (uintptr_t)adding)
		return;
	adds->wrong += access[0].value < adds->last || access[1].value != access[0].value + 1;
	adds->last = access[1].value;
	adds->sum += access[0].value;
	adds->count++;
}

TEST_F(fresh, locked_instructions_race_with_an_untraced_thread)
{
	struct adds adds = {};
	struct audit audit = { .visit = follow_adds, .context = &adds };
	unsigned long ours = 0;

	move_to_cpu(0, 0);
	start_tracing(self, "step");
	puppet_start(self->puppet, add_ones, ADDS);
	for (; puppet_busy(self->puppet); ours += 100)
		add_ones(100);
	group_set(self->group, "disable", "all");
	audit_read(&audit, group_drain_finish(self->group));

	EXPECT_TRUE(audit_exact(&audit));
	EXPECT_EQ(ADDS + ours, shared->counter);
	EXPECT_EQ(ADDS, adds.count);
	EXPECT_EQ(puppet_finish(self->puppet), adds.sum);
	EXPECT_EQ(0, adds.wrong);
	EXPECT_GT(group_stat(self->group, "compiled"), ADDS);
}

#define SWAPS 600

extern const char comparing[], swapping[];

/* Returns the sum of what its three instructions found there. Every other comparison fails. */
static long __attribute__((noipa)) swap_in_every_way(long count)
{
	long sum = 0;

	while (count--) {
		long found = count & 1 ? shared->counter : -1, high = count << 8;

		asm volatile("comparing: lock cmpxchg %2, %1"
			     : "+&a"(found), "+m"(shared->counter) : "r"(7L));
		asm volatile("swapping: xchg %h0, %1" : "+Q"(high), "+m"(*(char *)&shared->counter));
		sum += found + (high >> 8 & 0xff) + add_ones(1);
	}
	return sum;
}

static void follow_swaps(const struct itrace_event *event, void *context)
{
	const struct itrace_access *access = event->insn.accesses;
	struct adds *swaps = context;
	const char *ip;

	if (event->type != ITRACE_EVENT_INSN)
		return;
	ip = (const char *)event->insn.code->ip;
	if (ip == adding)
		swaps->wrong += access[1].value != access[0].value + 1;
	else if (ip == comparing)
		swaps->wrong += access[1].value != 7 && access[1].value != access[0].value;
	else if (ip == swapping)
		swaps->wrong += access[1].value != (SWAPS - ++swaps->count) % 256;
	else
		return;
	swaps->sum += access[0].value;
}

TEST_F(fresh, stepped_swaps_race_with_an_untraced_thread)
{
	struct adds swaps = {};
	struct audit audit = { .visit = follow_swaps, .context = &swaps };

	move_to_cpu(0, 0);
	group_set(self->group, "engine", "trap");
	start_tracing(self, "step");
	puppet_start(self->puppet, swap_in_every_way, SWAPS);
	while (puppet_busy(self->puppet))
		add_ones(100);
	group_set(self->group, "disable", "all");
	audit_read(&audit, group_drain_finish(self->group));

	EXPECT_EQ(SWAPS, swaps.count);
	EXPECT_EQ(puppet_finish(self->puppet), swaps.sum);
	EXPECT_EQ(0, swaps.wrong);
}

/* Irregular, so that batches run out at every instruction of the loop. */
static long add_now_and_then(long count)
{
	for (unsigned long noise = 1; count--; noise = noise * 6364136223846793005 + 1) {
		work(1 + (noise >> 62));
		add_ones(1);
	}
	return 0;
}

/*
 * A step would lose that race. One comes only when the kernel has work to do just then,
 * and not because the other thread has spoilt the interpreter's attempt.
 */
TEST_F(fresh, locked_instructions_are_not_left_to_steps)
{
	struct itrace_reader *reader;
	size_t steps = 0, locked = 0;

	move_to_cpu(0, 0);
	group_set(self->group, "engine", "interpret");
	start_tracing(self, "step");
	puppet_start(self->puppet, add_now_and_then, ADDS);
	while (puppet_busy(self->puppet)) {
		work(1000);
		add_ones(1);
	}
	puppet_finish(self->puppet);
	group_set(self->group, "disable", "all");
	reader = trace_open(group_drain_finish(self->group));
	for_each_event_of(event, reader, ITRACE_EVENT_INSN) {
		steps += itrace_stepped(reader);
		locked += itrace_stepped(reader) && event->insn.code->ip == (uintptr_t)adding;
	}
	TH_LOG("%zu of %zu steps are of the locked instruction", locked, steps);
	EXPECT_GT(steps, 100);
	EXPECT_LE(locked, steps / 50);
}

#define BLOCKS	6000	/* an area starts with room for 4,096 */
#define LAPS	30

static long run_many_blocks(long unused)
{
	static const char block[] = "\x48\xff\xc7\xeb\x00";	/* inc %rdi; jmp .+2 */
	static char *code;
	long sum = 0;

	if (!code) {
		char *at = code = mmap(NULL, BLOCKS * sizeof(block), PROT_READ | PROT_WRITE | PROT_EXEC,
				       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		for (int i = 0; i < BLOCKS; i++)
			at = mempcpy(at, block, sizeof(block) - 1);
		memcpy(at, "\x48\x89\xf8\xc3", 4);		/* mov %rdi, %rax; ret */
	}
	for (int i = 0; i < LAPS; i++)
		sum = ((long (*)(long))code)(sum);
	return sum;
}

TEST_F(fresh, an_area_grows)
{
	struct audit audit;
	size_t small;

	puppet_do(self->puppet, run_many_blocks, 0);
	start_tracing(self, "step");
	puppet_do(self->puppet, work, 1000);
	small = area_bytes(self->puppet->pid);
	EXPECT_EQ(BLOCKS * LAPS, puppet_do(self->puppet, run_many_blocks, 0));
	EXPECT_GT(area_bytes(self->puppet->pid), small);
	audit = audit_group(self->group);
	EXPECT_TRUE(audit_exact(&audit));
	EXPECT_GT(group_stat(self->group, "compiled"), BLOCKS * LAPS);
}

/* A file on a block device, whose copies have no guard. */
FIXTURE(trusted_file) {
	char *folder;
};

FIXTURE_SETUP(trusted_file)
{
	self->folder = scratch("disk");
	if (shell(format("modprobe --dirname=\"$ITRACE_KERNEL_ROOT\" --all loop ext4 crc32c_generic; d=%s;"
			 "mkdir $d && mkfs.ext4 -q -O ^has_journal $d.img 1M && mount -o loop $d.img $d",
			 self->folder))->status)
		SKIP(return, "this kernel cannot mount a file as a disk");
}

FIXTURE_TEARDOWN(trusted_file)
{
	umount2(self->folder, MNT_DETACH);
}

FIXTURE_VARIANT(trusted_file) { bool by_mapping; };
FIXTURE_VARIANT_ADD(trusted_file, written) { false };
FIXTURE_VARIANT_ADD(trusted_file, mapped_elsewhere) { true };

static long call(long code)
{
	return ((long (*)(void))code)();
}

TEST_F(trusted_file, changes_under_a_hot_loop)
{
	char *path = format("%s/code", self->folder), *code;
	struct group *group = group_open("fast");
	int file = creat(path, 0600);
	struct puppet *puppet;

	/* 1: nop; jmp 1b; mov $7, %eax; ret */
	ASSERT_EQ(9, write(file, "\x90\xeb\xfd\xb8\7\0\0\0\xc3", 9));
	close(file);
	code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(path, O_RDONLY), 0);
	/* A file that has changed within this tick is not trusted. */
	usleep(30000);
	puppet = puppet_fork(NULL);
	group_set(group, "mode", "count");
	group_set(group, "enable", format("%d", puppet->pid));
	puppet_start(puppet, call, (long)code);
	await_growth(group, "compiled");

	file = open(path, O_RDWR);
	if (variant->by_mapping)
		((char *)mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, file, 0))[2] = 0;
	else
		ASSERT_EQ(1, pwrite(file, "", 1, 2));
	close(file);
	EXPECT_EQ(7, puppet_finish(puppet));
}

TEST_HARNESS_MAIN
