/* SPDX-License-Identifier: GPL-2.0 */
/* Gives calls their arguments and results, as text. */
#ifndef CLI_CALLS_ARGUMENTS_H
#define CLI_CALLS_ARGUMENTS_H

#include "analysis/values/signature.h"
#include "cli/calls/call.h"
#include "cli/calls/recall.h"
#include "cli/calls/unread.h"

#define AWAITED_MAX	16

struct awaited_text {
	const struct call *call;
	struct argument *argument;
	struct unread unread;
};

struct scribe {
	struct recall recall;
	FILE *out;		/* for the text that is being made */
	char *text;
	size_t text_size;
	size_t awaited_count;
	struct awaited_text awaited[AWAITED_MAX];
};

/* As recall_open() */
void scribe_open(struct scribe *scribe, struct itrace_reader *reader, uint64_t flags,
		 bool is_selective);
void scribe_close(struct scribe *scribe);
/* What has been printed to its stream since the last time, to be freed */
char *scribe_take(struct scribe *scribe);

/* Before instruction @index of the BLOCK @event. Without a signature, they are the registers. */
void describe_arguments(struct scribe *scribe, struct call *call, const struct itrace_event *event,
			size_t index, const struct itrace_regs *entry);
/* After the BLOCK @event, which returns */
void describe_result(struct scribe *scribe, struct call *call, const struct itrace_event *event);
/* Its arguments must not change after this. */
void settle_arguments(struct scribe *scribe, const struct call *call);

#endif
