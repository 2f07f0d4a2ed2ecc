// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "../../workloads/hazards/claim.h"
#include "audit.h"
#include "claims.h"
#include "util.h"

#define PROGRAM "hazards-static"

struct claim {
	unsigned int kind;
	unsigned long ip, what, amount;
	unsigned long runs, matches;
};

struct report {
	char *seen;
	struct claim *claims;
	size_t count;
};

static const char *const matches_are[] = {
	[CLAIM_RUNS] = "runs", [CLAIM_CODE] = "runs with those bytes", [CLAIM_FAULTS] = "faults",
	[CLAIM_READS] = "such loads", [CLAIM_WRITES] = "such stores",
	[CLAIM_TOUCHES] = "covering accesses", [CLAIM_SPARES] = "stray accesses",
	[CLAIM_VALUE] = "other values",
};

char **hazard_names(void)
{
	char *list = process_run(ARGV(workload(PROGRAM)))->out, **names = NULL;
	size_t count = 0;

	do {
		names = grow(names, count, sizeof(*names));
		names[count] = strtok(count ? NULL : list, "\n");
	} while (names[count++]);
	return names;
}

static struct report parse(struct process *process, const char *how)
{
	struct report report = { .seen = "" };

	if (process->status)
		errx(1, "%s, it ended with status %#x: %s", how, process->status, process->err);
	for (char *line = strtok(process->out, "\n"); line; line = strtok(NULL, "\n")) {
		struct claim claim = {};

		if (sscanf(line, CLAIM_FORMAT, &claim.kind, &claim.ip, &claim.what,
			   &claim.amount) != 4) {
			report.seen = format("%s\n  %s", report.seen, line);
			continue;
		}
		report.claims = grow(report.claims, report.count, sizeof(claim));
		report.claims[report.count++] = claim;
	}
	if (!report.count)
		errx(1, "%s, it claims nothing", how);
	return report;
}

static bool access_matches(const struct claim *claim, const struct itrace_access *access)
{
	uint64_t end = access->address + access->size, claimed_end = claim->what + claim->amount;

	switch (claim->kind) {
	case CLAIM_READS:
	case CLAIM_WRITES:
		return access->store == (claim->kind == CLAIM_WRITES) &&
		       access->address == claim->what && end == claimed_end;
	case CLAIM_TOUCHES:
		return access->address <= claim->what && end >= claimed_end;
	case CLAIM_SPARES:
		return access->address < claimed_end && end > claim->what;
	case CLAIM_VALUE:
		return access->bytes && access->value != claim->what;
	default:
		return false;
	}
}

static void match_instruction(struct claim *claim, const struct itrace_event *event)
{
	const struct itrace_insn *code = event->insn.code;
	uint64_t bytes = 0;

	memcpy(&bytes, code->bytes, code->length < sizeof(bytes) ? code->length : sizeof(bytes));
	claim->runs++;
	claim->matches += claim->kind == CLAIM_RUNS ||
			  (claim->kind == CLAIM_CODE && bytes == claim->what) ||
			  (claim->kind == CLAIM_TOUCHES && event->insn.accesses_unknown);
	for (size_t i = 0; i < event->insn.access_count; i++)
		claim->matches += access_matches(claim, &event->insn.accesses[i]);
}

static void match(const struct itrace_event *event, void *context)
{
	const struct report *report = context;

	for (struct claim *claim = report->claims; claim < report->claims + report->count; claim++)
		if (event->type == ITRACE_EVENT_INSN && event->insn.code->ip == claim->ip)
			match_instruction(claim, event);
		else if (event->type == ITRACE_EVENT_FAULT && event->fault.ip == claim->ip)
			claim->matches += claim->kind == CLAIM_FAULTS;
}

static bool may_jump_to(uint64_t ip, void *context)
{
	const struct report *report = context;

	for (size_t i = 0; i < report->count; i++)
		if (report->claims[i].kind == CLAIM_JUMPS && report->claims[i].ip == ip)
			return true;
	return false;
}

static bool holds(const struct claim *claim)
{
	switch (claim->kind) {
	case CLAIM_RUNS:
	case CLAIM_CODE:
	case CLAIM_FAULTS:
		return claim->matches == claim->amount;
	case CLAIM_SPARES:
	case CLAIM_VALUE:
		return claim->runs && !claim->matches;
	case CLAIM_JUMPS:
		return true;
	default:
		return claim->runs && claim->matches >= claim->runs;
	}
}

bool hazard_is_hot(const char *name)
{
	return !strncmp(name, HOT_PREFIX, strlen(HOT_PREFIX));
}

bool hazard_holds(const char *name, const char *engine)
{
	char *const *argv = ARGV(workload(PROGRAM), (char *)name);
	struct report plain = parse(process_run(argv), "untraced"), traced;
	struct audit audit = { .visit = match, .may_jump_to = may_jump_to, .context = &traced };
	struct group *group = group_open(engine);
	uint64_t compiled;
	bool right;

	group_set(group, "buffer_size_kb", hazard_is_hot(name) ? "4096" : "256");
	traced = parse(group_run(group, argv), "traced");
	audit_read(&audit, group->drained);
	compiled = group_stat(group, "compiled");
	group_close(group);
	right = audit_exact(&audit);
	if (hazard_is_hot(name) && compiled < HOT_COMPILED) {
		warnx("only %lu of %lu instructions ran compiled", compiled, audit.totals.instructions);
		right = false;
	}
	if (strcmp(plain.seen, traced.seen)) {
		warnx("untraced:%s\ntraced:%s", plain.seen, traced.seen);
		right = false;
	}
	for (struct claim *claim = traced.claims; claim < traced.claims + traced.count; claim++) {
		if (holds(claim))
			continue;
		warnx("%#lx ran %lu times, with %lu %s; the claim was %#lx, %lu", claim->ip,
		      claim->runs, claim->matches, matches_are[claim->kind], claim->what,
		      claim->amount);
		right = false;
	}
	return right;
}
