/* SPDX-License-Identifier: GPL-2.0 */
/*
 * "itrace dump" lists a trace from its start (list.c), or answers a question about a part of it.
 * For that, one reader finds where the answer is (find.c), and another shows it (answer.c).
 */
#ifndef CLI_DUMP_DUMP_H
#define CLI_DUMP_DUMP_H

#include "analysis/query/sought.h"
#include "analysis/query/unseen.h"
#include "cli/common/position.h"
#include "cli/common/scoping.h"

#define LAST_MAX	100000

/* How events are shown */
struct style {
	bool stack;
	bool mangled;
	bool number;
	bool regs;
	bool json;

	bool has_shown_regs;
	bool has_lacked_regs;
	struct itrace_event signal;	/* the latest */
};

struct dump {
	struct scope scope;
	struct sought sought;
	uint64_t last;
	struct typed_position at;
	uint64_t context;
	const char *origin;
	struct style style;
};

/* An instruction or another event */
struct mark {
	uint64_t place;		/* how many instructions come before it */
	uint64_t address;	/* of a MEMORY event */
	uint32_t pid;
	uint32_t tid;
	enum itrace_event_type type;	/* 0 for no mark */
};

static inline bool is_insn(enum itrace_event_type type)
{
	return type == ITRACE_EVENT_INSN || type == ITRACE_EVENT_BRANCH;
}

/* A number that rises along the trace. Those of one place's events are equal. */
static inline uint64_t key_of(uint64_t place, bool of_insn)
{
	return 2 * place + of_insn;
}

/* show.c */
uint64_t style_flags(const struct style *style);
struct mark mark_of(struct itrace_reader *reader, const struct itrace_event *event);
/* Takes in any event, whether it is shown or not. */
void style_follow(struct style *style, const struct itrace_event *event);
void show_event(struct style *style, FILE *out, struct itrace_reader *reader,
		const struct itrace_event *event);
/* For an event by which the kernel wrote to memory: with its cause and its stack */
void show_writer(struct style *style, FILE *out, struct itrace_reader *reader,
		 const struct itrace_event *event);
/* Whether a plain listing has it */
bool is_listed(const struct itrace_event *event);

/* list.c */
int dump_list(struct dump *dump, int argc, char **argv);
/* Before the first event of @reader, if variables are to be found as it goes */
void look_ahead(struct dump *dump, struct itrace_reader *reader);
/* Returns whether the current event is selected, or dies if it is of the wrong kind of trace. */
bool is_match(struct dump *dump, struct itrace_reader *reader, const struct itrace_event *event);
void check_variables(struct dump *dump, struct itrace_reader *reader);
/* With @may_be_kernels, what is sought may be what the trace lacks of system calls. */
_Noreturn void no_such_access(const struct dump *dump, bool has_gaps, bool may_be_kernels);

/* find.c */
struct finding {
	struct dump *dump;
	struct itrace_reader *reader;	/* with the selection */
	struct itrace_history *history;	/* NULL for a trace without state */
	uint64_t end;		/* the position as of which it is asked */
	uint64_t wanted;	/* how many */
	uint32_t tid;		/* unless it is 0, only this thread's count, and all of them do */

	struct vector marks;	/* the latest first */
	struct mark crash;	/* a fault that no handler has taken */
	struct unseen unseen;	/* since the latest mark, as far as the history is not asked */
};

/* Backwards from its end, for its ranges */
static inline struct itrace_search finding_search(const struct finding *finding, uint32_t what)
{
	return (struct itrace_search){
		.size = sizeof(struct itrace_search),
		.what = what,
		.backwards = true,
		.from = finding->end,
		.ranges = finding->dump->sought.ranges.items,
		.range_count = finding->dump->sought.ranges.count,
	};
}

/* Fills in the marks, and may bring @end forward to where the selection does. */
void find_last(struct finding *finding);
/* The first match from @end on, or else a fault. It has no type if there is neither. */
struct mark find_next(struct finding *finding);

/* answer.c */
int dump_answer(struct dump *dump, int argc, char **argv);

/* origin.c */
int dump_origin(struct dump *dump, int argc, char **argv);

/* doubts.c: warns of what may have come after the latest mark, or have hidden any. */
void warn_of_doubts(struct finding *finding, struct itrace_reader *viewer);

#endif
