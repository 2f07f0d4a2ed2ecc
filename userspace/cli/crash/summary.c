// SPDX-License-Identifier: GPL-2.0
/* A diagnosis in a few words. */
#include <inttypes.h>
#include <signal.h>

#include "cli/crash/report.h"

/* In a wording, A is the attempt, P the address, and M the mapping that is there. */
static const struct {
	const char *name;
	const char *wording;
} mishaps[] = {
	[MISHAP_UNKNOWN] = { "unknown", NULL },
	[MISHAP_NULL_POINTER] = { "null-pointer", "A a null pointer" },
	[MISHAP_WILD_POINTER] = { "wild-pointer", "A a wild pointer, P" },
	[MISHAP_UNMAPPED] = { "unmapped", "A a pointer to memory that is no longer mapped, P" },
	[MISHAP_OVERRUN] = { "overrun", "A a pointer that has run off the end of its mapping, P" },
	[MISHAP_PROTECTED] = { "protected", "A a pointer to M, P" },
	[MISHAP_MISALIGNED] = { "misaligned", "A a misaligned pointer, P" },
	[MISHAP_PAST_FILE] = { "past-end-of-file", "A a pointer past the end of a mapped file, P" },
	[MISHAP_SMASHED_RETURN] = { "smashed-return", "returned to a smashed address, P" },
	[MISHAP_STACK_OVERFLOW] = { "stack-overflow", "overflowed its stack" },
	[MISHAP_DIVISION_BY_ZERO] = { "division-by-zero", "divided by zero" },
	[MISHAP_DIVISION_OVERFLOW] = { "division-overflow", "made a division whose result is too large" },
	[MISHAP_TRAP] = { "trap", "reached a trap, which the program or its compiler put there" },
	[MISHAP_ILLEGAL] = { "illegal-instruction", "ran an instruction that its processor lacks" },
	[MISHAP_SMASHED_CANARY] = { "smashed-canary", "was aborted by the stack protector" },
	[MISHAP_ASSERTION] = { "assertion", "failed an assertion" },
	[MISHAP_HEAP] = { "heap", "was aborted by the allocator" },
	[MISHAP_ABORT] = { "abort", "raised that signal itself" },
	[MISHAP_SENT] = { "sent", "was sent that signal by another thread or process" },
};

const char *mishap_name(enum mishap mishap)
{
	return mishaps[mishap].name;
}

static const char *protection_text(const struct diagnosis *diagnosis)
{
	const struct itrace_mapping *mapping = atlas_at(&diagnosis->atlas, diagnosis->address.number);

	if (diagnosis->attempt >= ATTEMPT_CALL)
		return "memory that is not executable";
	if (diagnosis->attempt == ATTEMPT_WRITE && mapping && mapping->flags & ITRACE_REGION_READ)
		return "read-only memory";
	return "protected memory";
}

void print_mishap(FILE *out, const struct diagnosis *diagnosis)
{
	static const char *const attempts[] = {
		[ATTEMPT_NONE] = "used",
		[ATTEMPT_READ] = "read through",
		[ATTEMPT_WRITE] = "wrote through",
		[ATTEMPT_CALL] = "called through",
		[ATTEMPT_JUMP] = "jumped through",
	};
	const char *wording = mishaps[diagnosis->mishap].wording;

	if (!wording)
		wording = diagnosis->address.known ? "faulted at address P" :
			  diagnosis->crash->at.at_fault ? "faulted" : "got that signal from the kernel";
	if (diagnosis->mishap == MISHAP_NULL_POINTER && diagnosis->address.number)
		wording = diagnosis->origin.held.number ? "A a pointer that is nearly null, P" :
							  "A a null pointer, at offset P";
	if (diagnosis->mishap == MISHAP_ABORT && diagnosis->crash->signal == SIGABRT)
		wording = "aborted";
	for (; *wording; wording++) {
		if (*wording == 'A')
			print(out, attempts[diagnosis->attempt]);
		else if (*wording == 'P')
			held_print(out, diagnosis->address, 0);
		else if (*wording == 'M')
			print(out, protection_text(diagnosis));
		else
			putc(*wording, out);
	}
}

const struct scene *scene_of_cause(const struct cause *cause)
{
	if (cause->kind == CAUSE_STEP)
		return &cause->step->scene;
	return cause->scene.count ? &cause->scene : NULL;
}
