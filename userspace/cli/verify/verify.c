// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "cli/common/cli.h"
#include "cli/common/progress.h"
#include "cli/verify/privacy.h"
#include "cli/verify/stores.h"
#include "formats/print.h"
#include "lib/read/registers.h"

#define DISAGREEMENTS_SHOWN	10
#define EXIT_DISAGREED		1
#define EXIT_TROUBLE		2

static const char help[] =
	"Usage: itrace verify [OPTION...] [FILE...]\n"
	"Replay a trace against its own addresses, values, branches and registers.\n"
	"The exit status is 0 if all agree, 1 if not, and 2 on trouble: the trace is damaged,\n"
	"or has nothing to check. It must be a step trace with values, of 64-bit x86 code.\n"
	"\n"
	READING_HELP
	"\n"
	"Example:\n"
	"  sudo itrace record -- ls && sudo itrace verify\n";

struct verifier {
	struct checker checker;
	struct itrace_reader *reader;
	const struct itrace_event *event;
	uint64_t instructions;	/* in user mode */
	uint64_t loads;		/* that were compared with a store */
	uint64_t disagreements;
	struct privacy privacy;
	const struct itrace_thread *storing;
	struct stores stores;
};

/* Returns false once enough have been shown. @insn is NULL between instructions. */
static bool begin_disagreement(struct verifier *verifier, const struct itrace_insn *insn)
{
	const struct itrace_event *event = verifier->event;
	const struct itrace_location *location;
	uint64_t position = insn ? itrace_position(verifier->reader) : reader_place(verifier->reader);

	if (verifier->disagreements++ >= DISAGREEMENTS_SHOWN)
		return false;
	progress_give_way();
	printf("position %" PRIu64 ", thread %u/%u", position, event->pid, event->tid);
	if (insn) {
		location = itrace_locate(verifier->reader, insn);
		printf(", 0x%" PRIx64, insn->ip);
		if (location->symbol || location->object) {
			printf(" in ");
			print_name(stdout, location->symbol ?
					   itrace_demangle(verifier->reader, location->symbol->name) :
					   basename(location->object->path));
			printf("+0x%" PRIx64, location->offset);
		}
		printf(": %s", itrace_disassemble(verifier->reader, insn) ?: "?");
	}
	printf("\n  ");
	return true;
}

static void disagree(struct checker *checker, const struct disagreement *found)
{
	static const char *const subjects[] = {
		[SUBJECT_ACCESS_COUNT] = "the number of accesses",
		[SUBJECT_ACCESS_SIZE] = "the size of an access",
		[SUBJECT_ADDRESS] = "the address",
		[SUBJECT_STORED] = "the stored value",
		[SUBJECT_NEXT_IP] = "the next instruction's address",
	};
	struct verifier *verifier = (struct verifier *)checker;
	bool is_insn = found->subject != SUBJECT_REPEATED;

	if (!begin_disagreement(verifier, is_insn ? verifier->event->insn.code : NULL))
		return;
	if (found->subject == SUBJECT_COMPLETION)
		printf("it completed in the trace, but faults in the replay\n");
	else if (found->subject == SUBJECT_ACCESS_KIND)
		printf("an access is a %s in the trace, but not in the replay\n",
		       found->recorded ? "store" : "load");
	else
		printf("%s is 0x%" PRIx64 " in the trace, but 0x%" PRIx64 " in the replay\n",
		       found->subject >= SUBJECT_REGISTER ? itrace_reg_name(found->number) :
							    subjects[found->subject],
		       found->recorded, found->replayed);
}

static bool may_race(struct checker *checker, const struct itrace_access *access)
{
	struct verifier *verifier = (struct verifier *)checker;

	return !is_private(&verifier->privacy, verifier->event, access);
}

/* The values of such an instruction are those that it left. */
static bool loads_own_stores(const struct itrace_event *event, const struct itrace_access *load)
{
	for (size_t i = 0; i < event->insn.access_count; i++) {
		const struct itrace_access *store = &event->insn.accesses[i];

		if (store->store && (store->address != load->address || store < load) &&
		    store->address - load->address + store->size < load->size + store->size)
			return true;
	}
	return false;
}

static void check_load(struct verifier *verifier, const struct itrace_access *load)
{
	struct stale_load stale;
	enum recall recall = stores_compare(&verifier->stores, load, &stale);

	verifier->loads += recall != RECALL_NOTHING;
	if (recall != RECALL_DIFFERENT || loads_own_stores(verifier->event, load) ||
	    may_race(&verifier->checker, load))
		return;
	if (begin_disagreement(verifier, verifier->event->insn.code))
		printf("the value at 0x%" PRIx64 " is 0x%" PRIx64 " when loaded, but was 0x%" PRIx64 " when stored\n",
		       stale.address, stale.loaded, stale.stored);
	stores_forget(&verifier->stores);
}

static void check_insn(struct verifier *verifier)
{
	const struct itrace_event *event = verifier->event;
	uint64_t replayed = verifier->checker.replayed, earlier = verifier->disagreements;

	verifier->instructions += !(event->insn.code->flags & ITRACE_BLOCK_KERNEL);
	reader_check_insn(verifier->reader);
	if (event->thread != verifier->storing)
		stores_forget(&verifier->stores);
	verifier->storing = event->thread;
	if (verifier->checker.replayed == replayed || verifier->disagreements != earlier ||
	    event->insn.accesses_unknown) {
		stores_forget(&verifier->stores);
		return;
	}
	for (size_t i = 0; i < event->insn.access_count; i++) {
		if (event->insn.accesses[i].store)
			stores_add(&verifier->stores, &event->insn.accesses[i]);
		else
			check_load(verifier, &event->insn.accesses[i]);
	}
}

static void print_summary(const struct verifier *verifier)
{
	const struct checker *checker = &verifier->checker;
	const struct {
		const char *label;
		uint64_t count;
	} rows[] = {
		{ "instructions", verifier->instructions },
		{ "  with all registers known", checker->all_known },
		{ "  stepped during a race", checker->raced },
		{ "addresses checked", checker->addresses },
		{ "stored values checked", checker->stored_values },
		{ "loaded values checked", verifier->loads },
		{ "branches checked", checker->branches },
		{ "registers checked", checker->registers },
		{ "disagreements", verifier->disagreements },
	};

	if (verifier->disagreements)
		printf("%s\n", verifier->disagreements > DISAGREEMENTS_SHOWN ? "and more\n" : "");
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		printf("%-26s %14" PRIu64 "\n", rows[i].label, rows[i].count);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { READING_OPTIONS, {} };
	static struct verifier verifier = { .checker = { disagree, may_race } };
	const struct checker *checker = &verifier.checker;
	bool complete;

	failure_status = EXIT_TROUBLE;
	next_option(argc, argv, ":h", options);
	verifier.reader = open_trace(argc, argv, ITRACE_READ_REGISTERS | ITRACE_READ_MEMORY);
	reader_set_checker(verifier.reader, &verifier.checker);
	while (check(itrace_next(verifier.reader, &verifier.event))) {
		if (verifier.event->type == ITRACE_EVENT_INSN) {
			check_insn(&verifier);
		} else if (verifier.event->type != ITRACE_EVENT_BRANCH) {
			privacy_follow(&verifier.privacy, verifier.event);
			stores_forget(&verifier.stores);
		}
	}
	if (!verifier.disagreements && !checker->all_known) {
		check(itrace_check_regs(verifier.reader));
		die("there is nothing to check: %s", verifier.instructions ?
		    "no instruction's registers are known" : "no instruction of a program is in the trace");
	}
	print_summary(&verifier);
	complete = itrace_complete(verifier.reader);
	privacy_destroy(&verifier.privacy);
	itrace_close(verifier.reader);
	if (!complete && !verifier.disagreements)
		die("the trace is damaged or cut short, so only a part of it was checked");
	return verifier.disagreements ? EXIT_DISAGREED : EXIT_SUCCESS;
}

const struct command command_verify = { "verify", "check a trace by replaying it", help, run };
