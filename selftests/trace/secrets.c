// SPDX-License-Identifier: GPL-2.0
/*
 * What a program reads, holds in a register or has on its stack is in a trace with values,
 * and in no other. It never loads or stores any of it while it is traced.
 *
 * selftest: x86
 */
#include <glob.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "support/subject.h"
#include "test.h"

enum { READ, STACKED, HELD };

static const uint64_t secrets[] = { 0x5ec2e7a1c3d94f17, 0x6b3e91d5a7c2f843, 0x7d19c4e8b35a6f29 };

static void keep_secrets(void)
{
	register uint64_t held asm("r15");
	volatile uint64_t stacked = secrets[STACKED];
	int file = memfd_create("secret", 0);
	static uint64_t read;

	if (write(file, &secrets[READ], sizeof(read)) < 0)
		err(1, "write");
	/* No function on the way saves this register. */
	asm volatile("mov %1, %0" : "=r" (held) : "m" (secrets[HELD]));
	subject_pause();
	syscall(SYS_pread64, file, &read, sizeof(read), 0);
	subject_pause();
	asm volatile("" : : "r" (held), "m" (stacked));
}

static size_t leb128(uint8_t *to, uint64_t number)
{
	size_t size = 0;

	for (; number >= 0x80; number >>= 7)
		to[size++] = number | 0x80;
	to[size++] = number;
	return size;
}

/* As bytes, as a number, or as a signed difference from 0. */
static bool holds(const char *trace, uint64_t secret)
{
	uint8_t plain[10], zigzag[10];
	size_t plain_size = leb128(plain, secret), zigzag_size = leb128(zigzag, secret << 1);
	bool found = false;
	glob_t files;

	if (glob(trace, 0, NULL, &files))
		errx(1, "no file matches %s", trace);
	for (size_t i = 0, size; i < files.gl_pathc; i++) {
		const char *bytes = read_file(files.gl_pathv[i], &size);

		found |= memmem(bytes, size, &secret, sizeof(secret)) ||
			 memmem(bytes, size, plain, plain_size) ||
			 memmem(bytes, size, zigzag, zigzag_size);
	}
	return found;
}

FIXTURE(secrets) { struct group *group; };
FIXTURE_SETUP(secrets) { self->group = group_open("fast"); }
FIXTURE_TEARDOWN(secrets) { group_close(self->group); }

FIXTURE_VARIANT(secrets) { const char *mode, *values; bool shown; };
FIXTURE_VARIANT_ADD(secrets, with_values) { "step", "1", true };
FIXTURE_VARIANT_ADD(secrets, without_values) { "step", "0", false };
FIXTURE_VARIANT_ADD(secrets, in_branch_mode) { "branch", "1", false };

TEST_F(secrets, are_values)
{
	struct itrace_reader *reader;
	size_t records = 0;
	const char *trace;

	group_set(self->group, "mode", variant->mode);
	group_set(self->group, "values", variant->values);
	subject_start(keep_secrets);
	trace = subject_record(self->group);
	EXPECT_EQ(variant->shown, holds(trace, secrets[READ]));
	EXPECT_EQ(variant->shown, holds(trace, secrets[STACKED]));
	EXPECT_EQ(variant->shown, holds(trace, secrets[HELD]));

	reader = trace_open(trace);
	itrace_set_flags(reader, ITRACE_READ_MEMORY);
	for_each_event(event, reader)
		records += event->type == ITRACE_EVENT_MEMORY || event->type == ITRACE_EVENT_REGION;
	EXPECT_EQ(!strcmp(variant->mode, "step"), records > 0);
	EXPECT_GE(trace_finish(reader).syscalls, 3);
}

TEST_HARNESS_MAIN
