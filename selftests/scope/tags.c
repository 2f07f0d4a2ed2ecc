// SPDX-License-Identifier: GPL-2.0
/* Instructions counted by tag and by watched value, at random addresses. */
/* selftest: long=trap */
#include "support/recorder.h"
#include "support/sequence.h"
#include "support/symbols.h"
#include "test.h"

#define GET_TAG	1
#define PUT_TAG	0x123456789a

#define SYSCALL		"\x0f\x05"
#define WRGSBASE	"\xf3\x48\x0f\xae\xdf"

/* Instructions by a pair of keys. */
struct row {
	int64_t keys[2];
	uint64_t count;
};

struct table {
	struct row *rows;
	size_t count;
};

static void tally(struct table *table, int64_t first, int64_t second)
{
	size_t i = 0;

	while (i < table->count &&
	       (table->rows[i].keys[0] != first || table->rows[i].keys[1] != second))
		i++;
	if (i == table->count) {
		table->rows = grow(table->rows, table->count++, sizeof(struct row));
		table->rows[i] = (struct row) { { first, second } };
	}
	table->rows[i].count++;
}

/* Whether "report --by @by" has just these rows. @keys are two expressions for jq. */
static bool is_reported(struct table table, const char *path, const char *by, const char *keys)
{
	char *got = query(format("report --json --by %s", by), path,
			  format(".[] | [%s, .instructions]", keys));
	size_t length = 0;

	for (const struct row *row = table.rows; row < table.rows + table.count; row++) {
		char *wanted = format("[%ld,%ld,%lu]", row->keys[0], row->keys[1], row->count);

		if (!strstr(got, wanted)) {
			printf("# no %s in %s\n", wanted, got);
			return false;
		}
		length += strlen(wanted);
	}
	return table.count > 1 && length == strlen(got);
}

static bool is(const struct executed *insn, const char *bytes)
{
	return !memcmp(insn->code.bytes, bytes, strlen(bytes));
}

/* What @insn leaves in the variable at @address, as linked, which held @value. */
static int64_t after(const struct executed *insn, uint64_t address, int64_t value)
{
	for (size_t i = 0; i < insn->access_count; i++)
		if (insn->accesses[i].store &&
		    insn->accesses[i].address == address + insn->code.ip - insn->address)
			return (int32_t)insn->accesses[i].value;
	return value;
}

static int64_t tag_set_by(const struct executed *insn)
{
	return strcmp(insn->symbol, "begin_get") ? PUT_TAG : GET_TAG;
}

static struct sequence requests(char *argument)
{
	char *path = workload("server");

	return sequence_cut(sequence_whole(ARGV(path, argument), false), (struct cut) {
		path, symbol_address(path, "serve"), .caller = "scene_",
	});
}

FIXTURE(tags) {};
ENGINE_VARIANTS(tags);
FIXTURE_SETUP(tags) {}
FIXTURE_TEARDOWN(tags) {}

TEST_F(tags, server_by_tag_and_by_variable)
{
	char *server = workload("server");
	char *path = record(format("--engine %s --function serve --watch %s -- %s",
				   variant->engine, "shop::Server::kind,shard", server));
	uint64_t kind_address = symbol_address(server, "_ZN4shop6Server4kindE");
	uint64_t shard_address = symbol_address(server, "shard");
	struct table by_tag = {}, by_kind = {}, by_both = {};
	struct sequence wanted = requests("app");
	int64_t tag = 0, kind = 9, shard = 0;

	EXPECT_TRUE(sequence_equal(sequence_read(path), wanted, SAME_CODE));
	for (const struct executed *insn = wanted.list; insn < wanted.list + wanted.count; insn++) {
		if (is(insn, ISA_TAG_NOP))
			tag = tag_set_by(insn);
		tally(&by_tag, tag, 0);
		tally(&by_kind, kind, 0);
		tally(&by_both, tag, shard);
		kind = after(insn, kind_address, kind);
		shard = after(insn, shard_address, shard);
	}
	ASSERT_EQ(3, by_tag.count);
	ASSERT_EQ(3, by_kind.count);
	EXPECT_TRUE(is_reported(by_tag, path, "tag", ".tag, 0"));
	EXPECT_TRUE(is_reported(by_kind, path, "var:shop::Server::kind",
				".\"var:shop::Server::kind\", 0"));
	EXPECT_TRUE(is_reported(by_both, path, "tag,var:shard", ".tag, .\"var:shard\""));
}

#ifdef __x86_64__
#define APPS ARGV("app", "app32")

TEST_F(tags, server_by_gs_base)
{
	char *path = record(format("--engine %s --function serve --gs-tag -- %s gs",
				   variant->engine, workload("server")));
	struct sequence wanted = requests("gs");
	struct table table = {};
	int64_t tag = 0;

	for (const struct executed *insn = wanted.list; insn < wanted.list + wanted.count; insn++) {
		tally(&table, tag, 0);
		if (is(insn, SYSCALL) || is(insn, WRGSBASE))
			tag = tag_set_by(insn);
	}
	ASSERT_EQ(3, table.count);
	EXPECT_TRUE(is_reported(table, path, "tag", ".tag, 0"));
}
#else
#define APPS ARGV("app")
#endif

TEST_F(tags, application_header)
{
	for (char *const *name = APPS; *name; name++) {
		char *program = workload(*name);
		struct cut cut = {
			program, marker_address(program, "start"), marker_address(program, "stop"),
		};
		struct sequence wanted = sequence_cut(sequence_whole(ARGV(program), false), cut);
		struct sequence got = sequence_read(record(format("--engine %s --start app -- %s",
								  variant->engine, program)));
		uint64_t tag = 0;

		ASSERT_EQ(2, wanted.windows);
		ASSERT_TRUE(sequence_equal(got, wanted, SAME_CODE)) TH_LOG("%s", *name);
		for (const struct executed *insn = got.list; insn < got.list + got.count; insn++) {
			if (insn->address == cut.start)
				tag = 7;
			if (is(insn, ISA_TAG_NOP))
				tag = 0x500000000;
			ASSERT_EQ(tag, insn->tag) TH_LOG("%s, at %#lx", *name, insn->address);
		}
	}
}

TEST(variable_in_a_library_loaded_later)
{
	char *words = format("--function %s --watch %s -- %s plugin %s", "plugin_work@libplugin",
			     "plugin_calls@libplugin", workload("scenes"), workload("libplugin.so"));
	struct itrace_reader *reader = trace_open(record(words));
	char *values = "";

	for_each_event_of(event, reader, ITRACE_EVENT_VALUE)
		values = format("%s%s%lu", values, event->value.stored ? ">" : " ",
				event->value.value);
	EXPECT_STREQ(" 0>1 1>2 0>1 1>2", values);
}

TEST_HARNESS_MAIN
