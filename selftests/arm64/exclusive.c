// SPDX-License-Identifier: GPL-2.0
/* Reservation loops finish, stay atomic, and fault as they do untraced. */
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "../workloads/check.h"
#include "support/call.h"
#include "test.h"

#define ROUNDS 1000

ENGINE_FIXTURE(loops);

static volatile struct {
	uint64_t pair64[2];
	uint32_t pair32[2];
	uint64_t size8;
	uint32_t size4;
	uint16_t size2;
	uint8_t size1;
	bool done;
	unsigned long untraced_rounds;
} *counters;

#define INCREMENT(counter, suffix, width) ({					\
	uint64_t value_;							\
	int failed_;								\
										\
	asm volatile("1: ldaxr" suffix " %" width "0, %2; add %0, %0, #1\n"	\
		     "stxr" suffix " %w1, %" width "0, %2; cbnz %w1, 1b"	\
		     : "=&r"(value_), "=&r"(failed_), "+Q"(counter));		\
})

#define INCREMENT_PAIR(pair, width) ({						\
	uint64_t low_, high_;							\
	int failed_;								\
										\
	asm volatile("1: ldxp %" width "0, %" width "1, %3\n"			\
		     "add %0, %0, #1; add %1, %1, #3\n"				\
		     "stlxp %w2, %" width "0, %" width "1, %3; cbnz %w2, 1b"	\
		     : "=&r"(low_), "=&r"(high_), "=&r"(failed_), "+Q"(pair));	\
})

static void increment_all(void)
{
	INCREMENT(counters->size1, "b", "w");
	INCREMENT(counters->size2, "h", "w");
	INCREMENT(counters->size4, "", "w");
	INCREMENT(counters->size8, "", "x");
	INCREMENT_PAIR(counters->pair32, "w");
	INCREMENT_PAIR(counters->pair64, "x");
}

static int increment_until_done(void)
{
	for (; !counters->done; counters->untraced_rounds++)
		increment_all();
	return 0;
}

/* Goes on until it has been beside the other often enough for a race to show. */
static int increment_beside(void)
{
	unsigned long seen = 0, meetings = 0, rounds = 0;

	for (; rounds < ROUNDS || meetings < 20; rounds++) {
		increment_all();
		meetings += counters->untraced_rounds != seen;
		seen = counters->untraced_rounds;
	}
	*(volatile unsigned long *)(counters + 1) = rounds;
	return 0;
}

static bool stores_to_counter(const struct itrace_access *access)
{
	return access->store && access->address - (uintptr_t)counters < sizeof(*counters);
}

TEST_F(loops, stay_atomic_beside_an_untraced_process)
{
	uint64_t total, rounds, stores = 0;
	struct itrace_reader *reader;
	struct call other;

	counters = call_shared(2 * sizeof(*counters));
	other = call_spawn(NULL, increment_until_done);
	call_release(other);
	ASSERT_EQ(0, call_run(self->group, increment_beside));
	counters->done = true;
	ASSERT_EQ(0, call_wait(other));

	rounds = *(volatile unsigned long *)(counters + 1);
	total = rounds + counters->untraced_rounds;
	EXPECT_EQ((uint8_t)total, counters->size1);
	EXPECT_EQ((uint16_t)total, counters->size2);
	EXPECT_EQ((uint32_t)total, counters->size4);
	EXPECT_EQ(total, counters->size8);
	EXPECT_EQ((uint32_t)total, counters->pair32[0]);
	EXPECT_EQ((uint32_t)(3 * total), counters->pair32[1]);
	EXPECT_EQ(total, counters->pair64[0]);
	EXPECT_EQ(3 * total, counters->pair64[1]);

	/* Only the stores that succeeded are in the trace. */
	reader = trace_open(self->group->drained);
	for_each_event_of(event, reader, ITRACE_EVENT_INSN)
		for (size_t i = 0; i < event->insn.access_count; i++)
			stores += stores_to_counter(&event->insn.accesses[i]);
	EXPECT_EQ(8 * rounds, stores);
	EXPECT_EQ(0, trace_finish(reader).lost);
}

static volatile uint64_t *word;
static volatile int faults;

static void make_writable(int signal, siginfo_t *info, void *context)
{
	const uint32_t *insn = (const uint32_t *)isa_ip(context);

	check_equal(info->si_code, SEGV_ACCERR);
	check(info->si_addr == word);
	check_equal(*insn & 0xffe00000, 0xc8000000);	/* stxr */
	check(!mprotect((void *)word, 1, PROT_READ | PROT_WRITE));
	faults++;
}

/* The first increment copies the page, which is the parent's too. */
static int increment_protected(void)
{
	struct sigaction action = { .sa_sigaction = make_writable, .sa_flags = SA_SIGINFO };

	INCREMENT(*word, "", "x");
	check(!sigaction(SIGSEGV, &action, NULL) && !mprotect((void *)word, 1, PROT_READ));
	INCREMENT(*word, "", "x");
	check_equal(faults, 1);
	check_equal(*word, 9);
	return 0;
}

static void map_word(void)
{
	word = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	*word = 7;
}

TEST_F(loops, fault_as_they_do_untraced)
{
	struct itrace_reader *reader;
	const struct itrace_event *fault;

	map_word();
	ASSERT_EQ(0, call_run(NULL, increment_protected));
	ASSERT_EQ(0, call_run(self->group, increment_protected));
	EXPECT_EQ(7, *word);

	reader = trace_open(self->group->drained);
	fault = trace_next_of(reader, ITRACE_EVENT_FAULT);
	ASSERT_NE(NULL, fault);
	EXPECT_EQ((uintptr_t)word, fault->fault.address);
	EXPECT_EQ(0, trace_finish(reader).lost);
}

static int increment_with_faults_blocked(void)
{
	sigset_t all;

	sigfillset(&all);
	check(!sigprocmask(SIG_BLOCK, &all, NULL) && !mprotect((void *)word, 1, PROT_READ));
	INCREMENT(*word, "", "x");
	return 0;
}

TEST_F(loops, die_of_a_blocked_fault)
{
	map_word();
	EXPECT_EQ(SIGSEGV, WTERMSIG(call_run(self->group, increment_with_faults_blocked)));
}

static volatile struct {
	uint64_t head __attribute__((aligned(2048)));
	uint64_t next __attribute__((aligned(2048)));
	uint64_t deadline;
} *stack;

/* Pops a lock-free stack once, and waits within the sequence, touching no memory. */
static int pop_slowly(void)
{
	uint64_t second, deadline, value;
	int failed;

	asm volatile("mrs %0, cntfrq_el0" : "=r"(second));
	deadline = isa_clock() + second;
	stack->deadline = deadline;
	asm volatile("ldxr %0, %2; ldr %0, %3\n"
		     "1: isb; mrs %x1, cntvct_el0; cmp %x1, %4; b.lo 1b\n"
		     "stxr %w1, %0, %2"
		     : "=&r"(value), "=&r"(failed), "+Q"(stack->head)
		     : "Q"(stack->next), "r"(deadline) : "cc");
	return failed;
}

TEST_F(loops, succeed_however_slow)
{
	stack = call_shared(sizeof(*stack));
	stack->head = 1;
	stack->next = 2;
	EXPECT_EQ(0, call_run(self->group, pop_slowly));
	EXPECT_EQ(2, stack->head);
}

/* Others have popped and pushed, which leaves the same head with another successor. */
TEST_F(loops, never_store_a_stale_link)
{
	struct call call;
	uint64_t head;
	int status;

	stack = call_shared(sizeof(*stack));
	stack->head = 1;
	stack->next = 2;
	call = call_spawn(self->group, pop_slowly);
	call_release(call);
	ASSERT_TRUE(eventually(stack->deadline));
	usleep(200000);
	stack->next = 3;
	asm volatile("dmb ish");
	head = stack->head;
	status = call_wait(call);
	if (head != 1)
		SKIP(return, "the pop was over before the change");
	EXPECT_NE(2, stack->head);
	EXPECT_EQ(stack->head == 1, WEXITSTATUS(status));
}

/* A store within the sequence cannot be repeated, and nor can a load whose tag is checked. */
static int increment_with_a_spill(void)
{
	volatile uint64_t spilled;
	uint64_t value;
	int failed;

	asm volatile("1: ldxr %0, %2; str %0, %3; add %0, %0, #1; stxr %w1, %0, %2; cbnz %w1, 1b"
		     : "=&r"(value), "=&r"(failed), "+Q"(*word), "=Q"(spilled));
	return *word != 8;
}

static int add_from_tagged_memory(void)
{
	uint64_t *addend = mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_MTE,
				MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t value, other;
	int failed;

	check(!prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE | PR_MTE_TCF_SYNC, 0, 0, 0));
	addend = (uint64_t *)((uintptr_t)addend | 3UL << 56);
	asm volatile(".arch armv8.5-a+memtag; stg %0, [%0]" : : "r"(addend) : "memory");
	*addend = 5;
	asm volatile("1: ldxr %0, %3; ldr %1, %4; add %0, %0, %1; stxr %w2, %0, %3; cbnz %w2, 1b"
		     : "=&r"(value), "=&r"(other), "=&r"(failed), "+Q"(*word) : "Q"(*addend));
	return *word != 12;
}

static void expect_gap(struct __test_metadata *_metadata, struct group *group,
		       call_function *function)
{
	map_word();
	EXPECT_EQ(0, call_run(group, function));
	EXPECT_GT(trace_finish(trace_open(group->drained)).lost, 0);
}

TEST_F(loops, with_a_store_run_in_a_gap)
{
	expect_gap(_metadata, self->group, increment_with_a_spill);
}

TEST_F(loops, with_a_tagged_load_run_in_a_gap)
{
	if (!(getauxval(AT_HWCAP2) & HWCAP2_MTE))
		SKIP(return, "the machine lacks MTE");
	expect_gap(_metadata, self->group, add_from_tagged_memory);
}

TEST_HARNESS_MAIN
