// SPDX-License-Identifier: GPL-2.0
/* Reservation loops finish, stay atomic, and fault where they would untraced. */
#include <signal.h>

#include "support/power.h"

#define ROUNDS 300

static struct counters {
	unsigned __int128 quad;
	uint64_t doubleword;
	uint32_t word;
	uint16_t half;
	uint8_t byte;
	volatile uint64_t rival_rounds, stop;
} *counters;

#define SIZES 5

#define ADD(larx, stcx, pointer)							\
	asm volatile("1: " larx " 10, 0, %0; addi 10, 10, 1; " stcx " 10, 0, %0; bne- 1b"	\
		     : : "r"(pointer) : "r10", "r11", "cr0", "memory")

static void add_to_all(void)
{
	ADD("lbarx", "stbcx.", &counters->byte);
	ADD("lharx", "sthcx.", &counters->half);
	ADD("lwarx", "stwcx.", &counters->word);
	ADD("ldarx", "stdcx.", &counters->doubleword);
	/* The even register holds the high half. */
	ADD("lqarx", "stqcx.", &counters->quad);
}

static void add_often(void)
{
	for (int i = 0; i < ROUNDS; i++)
		add_to_all();
}

static void check_counters(uint64_t total)
{
	check_equal(counters->byte, (uint8_t)total);
	check_equal(counters->half, (uint16_t)total);
	check_equal(counters->word, (uint32_t)total);
	check_equal(counters->doubleword, total);
	check(counters->quad == (unsigned __int128)total << 64);
}

struct stores {
	uint64_t made, failed, gaps;
};

static struct stores count_conditional_stores(const char *trace, const void *start, size_t size)
{
	struct itrace_reader *reader = trace_open(trace);
	struct stores stores = {};
	bool reserved = false;

	for_each_event_of(event, reader, ITRACE_EVENT_INSN) {
		const char *text = itrace_disassemble(reader, event->insn.code) ?: "";

		if (strstr(text, "arx "))
			reserved = event->insn.accesses->address - (uintptr_t)start < size;
		else if (reserved && strstr(text, "cx. "))
			*(event->insn.access_count ? &stores.made : &stores.failed) += 1;
	}
	stores.gaps = trace_finish(reader).lost;
	return stores;
}

ENGINE_FIXTURE(loops);

/* The page is the parent's until the first store, which must bring about the copy. */
static void add_to_private_page(void)
{
	add_often();
	check_counters(1 + ROUNDS);
}

TEST_F(loops, of_every_size_succeed_at_once)
{
	struct stores stores;

	counters = map(sizeof(*counters), PROT_READ | PROT_WRITE, MAP_PRIVATE);
	add_to_all();
	stores = count_conditional_stores(subject_run(self->group, add_to_private_page), counters,
					  sizeof(*counters));
	check_equal(stores.made, SIZES * ROUNDS);
	check_equal(stores.failed + stores.gaps, 0);
	check_counters(1);
}

static void add_beside_rival(void)
{
	uint64_t seen = counters->rival_rounds;

	/* The rival's CPU may be emulated, and waiting for the host. */
	for (int turns = 0; turns < 30; counters->stop += 2) {
		add_to_all();
		turns += seen != counters->rival_rounds;
		seen = counters->rival_rounds;
	}
}

TEST_F(loops, stay_atomic_against_an_untraced_process)
{
	struct stores stores;
	uint64_t rounds;
	pid_t rival;

	counters = shared(sizeof(*counters));
	rival = fork_child();
	if (!rival) {
		for (move_to_cpu(0, 1); !(counters->stop & 1); counters->rival_rounds++)
			add_to_all();
		_exit(0);
	}
	subject_run(self->group, add_beside_rival);
	rounds = counters->stop++ / 2;
	ASSERT_EQ(0, wait_child(rival));
	check_counters(rounds + counters->rival_rounds);

	stores = count_conditional_stores(self->group->drained, counters, sizeof(*counters));
	TH_LOG("%lu stores, %lu failures, %lu gaps", stores.made, stores.failed, stores.gaps);
	EXPECT_TRUE(stores.gaps || stores.made == SIZES * rounds);
}

static struct list {
	uint64_t head, next;
	volatile uint64_t popping, changed_at;
} *list;

/* Takes its time between the loads and the store. Returns whether the change came in between. */
static bool pop_slowly(bool *stored)
{
	uint64_t began, now, condition;

	list->changed_at = 0;
	list->popping = 1;
	asm volatile("ldarx 10, 0, %3; ld 10, 8(%3); mftb %0\n"
		     "1: mftb %1; sub 11, %1, %0; cmpld 11, %4; blt 1b\n"
		     "stdcx. 10, 0, %3; mfcr %2"
		     : "=&r"(began), "=&r"(now), "=&r"(condition) : "b"(list), "r"(100000000UL)
		     : "r10", "r11", "cr0", "memory");
	*stored = condition & CR0_EQUAL;
	while (list->popping)
		usleep(1000);
	return list->changed_at - began - 20000000 < 70000000;
}

static void pop_until_disturbed(void)
{
	bool stored;

	while (!pop_slowly(&stored))
		;
	check(!stored);
}

/* The head is as it was by the time of the store, but what was loaded through it is not. */
TEST_F(loops, notice_a_change_that_was_undone)
{
	list = shared(sizeof(*list));
	if (!fork_child()) {
		for (move_to_cpu(0, 1);; list->popping = 0) {
			check(eventually(list->popping));
			usleep(80000);
			__atomic_add_fetch(&list->head, 1, __ATOMIC_SEQ_CST);
			__atomic_add_fetch(&list->next, 1, __ATOMIC_SEQ_CST);
			__atomic_sub_fetch(&list->head, 1, __ATOMIC_SEQ_CST);
			list->changed_at = isa_clock();
		}
	}
	EXPECT_EQ(0, trace_finish(trace_open(subject_run(self->group, pop_until_disturbed))).lost);
}

static void add_with_a_load_and_a_double(void)
{
	asm volatile("1: ldarx 10, 0, %0; ld 11, 8(%0); mtvsrd 0, 11; mfvsrd 11, 0\n"
		     "add 10, 10, 11; stdcx. 10, 0, %0; bne- 1b"
		     : : "b"(list) : "r10", "r11", "fr0", "cr0", "memory");
}

TEST_F(loops, may_hold_loads_and_floating_point)
{
	struct stores stores;

	list = shared(sizeof(*list));
	list->next = 42;
	stores = count_conditional_stores(subject_run(self->group, add_with_a_load_and_a_double),
					  list, sizeof(*list));
	EXPECT_EQ(42, list->head);
	EXPECT_EQ(1, stores.made);
	EXPECT_EQ(0, stores.failed + stores.gaps);
}

extern const char long_after[];

static void add_with_a_store(void)
{
	asm volatile("1: ldarx 10, 0, %0; std 10, 256(%0); addi 10, 10, 1\n"
		     "stdcx. 10, 0, %0; bne- 1b"
		     : : "b"(list) : "r10", "cr0", "memory");
	/* Only the timer can bring a thread back that makes no system call. */
	for (uint64_t start = isa_clock(); isa_clock() - start < 50000000;)
		;
	asm volatile("long_after: nop");
}

TEST_F(loops, that_store_on_the_way_finish_in_a_gap)
{
	struct itrace_reader *reader;

	list = shared(512);
	reader = trace_open(subject_run(self->group, add_with_a_store));
	EXPECT_EQ(1, list->head);
	ASSERT_NE(NULL, trace_next_of(reader, ITRACE_EVENT_LOST));
	next_at(reader, long_after);
}

extern const char forbidden_store[];

static void allow_store(int number, siginfo_t *info, void *context)
{
	check_equal(isa_ip(context), (uintptr_t)forbidden_store);
	check(info->si_addr == list && info->si_code == SEGV_ACCERR);
	check(!mprotect(list, sizeof(*list), PROT_READ | PROT_WRITE));
	list->next++;
}

static void add_to_read_only_page(void)
{
	struct sigaction action = { .sa_sigaction = allow_store, .sa_flags = SA_SIGINFO };

	check(!sigaction(SIGSEGV, &action, NULL));
	check(!mprotect(list, sizeof(*list), PROT_READ));
	asm volatile("1: ldarx 10, 0, %0; addi 10, 10, 1\n"
		     "forbidden_store: stdcx. 10, 0, %0; bne- 1b"
		     : : "r"(list) : "r10", "cr0", "memory");
}

TEST_F(loops, fault_at_the_store)
{
	const struct itrace_event *fault;
	struct itrace_reader *reader;

	list = shared(sizeof(*list));
	reader = trace_open(subject_run(self->group, add_to_read_only_page));
	EXPECT_EQ(1, list->head);
	EXPECT_EQ(1, list->next);
	fault = trace_next_of(reader, ITRACE_EVENT_FAULT);
	ASSERT_NE(NULL, fault);
	EXPECT_EQ((uintptr_t)forbidden_store, fault->fault.ip);
	EXPECT_EQ(0, trace_finish(reader).lost);
}

TEST_HARNESS_MAIN
