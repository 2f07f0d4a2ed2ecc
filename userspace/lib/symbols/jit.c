// SPDX-License-Identifier: LGPL-2.1
#include "lib/symbols/cover.h"
#include "lib/symbols/elf_file.h"
#include "lib/symbols/jit.h"
#include "lib/symbols/jit_file.h"
#include "lib/symbols/symtab.h"

/* A jitdump file and a perf map */
#define LOGS_MAX	2
/* Bounds the chain of parents, whatever the trace holds. */
#define FORKS_MAX	64
/* How many later loads at an address are compared with code that runs there */
#define LOOK_AHEAD	16

struct load {
	struct itrace_symbol symbol;
	uint64_t time;
	struct bytes code;
};

/* What one file says, in its order. A perf map's loads all have the time 0. */
struct load_log {
	struct bytes path;
	bool in_cycles;
	struct vector loads;
	struct cover cover;
	size_t done;		/* how many have happened */
	bool *asked;		/* by cell: an answer depends on what is there now */
};

struct jit {
	struct bytes key;
	uint32_t pid;
	const struct extent *section;
	bool is_table;		/* the section is of the older type JIT */
	char map_path[JIT_PATH_MAX];
	bool loaded;
	struct vector encoded;	/* holds the names */
	struct load_log logs[LOGS_MAX];
	uint64_t rewinds;	/* that its logs have followed */

	bool parent_known;	/* from the stream, which knows better than the section */
	struct jit *parent;	/* whose memory it has a copy of, or NULL */
	struct jit_moment forked;
	bool has_inherited;	/* a name was given from the parent */
};

struct jit *jits_get(struct jits *jits, uint32_t pid)
{
	struct jit *jit = table_get(&jits->by_pid, &pid, sizeof(pid), sizeof(*jit));

	if (jit)
		jit->pid = pid;
	return jit;
}

static int index_sections(struct jits *jits, const struct vector *sections, bool are_tables)
{
	const struct extent *extents = sections->items;

	for (size_t i = 0; i < sections->count; i++) {
		struct jit *jit = jits_get(jits, extents[i].time);

		if (!jit)
			return out_of_memory();
		jit->section = &extents[i];
		jit->is_table = are_tables;
	}
	return 0;
}

int jits_init(struct jits *jits, struct input *input)
{
	jits->input = input;
	return index_sections(jits, &input->jits, true) ?:
	       index_sections(jits, &input->jit_logs, false);
}

static void forget_logs(struct jit *jit)
{
	for (struct load_log *log = jit->logs; log < jit->logs + LOGS_MAX; log++) {
		free(log->loads.items);
		cover_destroy(&log->cover);
		free(log->asked);
		*log = (struct load_log){};
	}
}

static void free_jit(void *entry)
{
	struct jit *jit = entry;

	forget_logs(jit);
	free(jit->encoded.items);
	free(jit);
}

void jits_destroy(struct jits *jits)
{
	table_clear(&jits->by_pid, free_jit);
}

static const struct load *load_at(const struct load_log *log, size_t number)
{
	return number < log->loads.count ? (const struct load *)log->loads.items + number : NULL;
}

static int index_log(struct load_log *log)
{
	struct vector ranges = {};
	int err = 0;

	for (size_t i = 0; i < log->loads.count && !err; i++) {
		const struct itrace_symbol *symbol = &load_at(log, i)->symbol;
		uint64_t ends[] = { symbol->address, symbol->address + symbol->length };

		err = vector_append(&ranges, ends, ARRAY_SIZE(ends), sizeof(ends[0]));
	}
	err = err ?: cover_init(&log->cover, &ranges);
	free(ranges.items);
	log->asked = calloc(log->cover.ends.count + 1, sizeof(*log->asked));
	return err ?: log->asked ? 0 : out_of_memory();
}

static int bad_table(void)
{
	return fail(EBADMSG, "their table in the trace is damaged");
}

static int parse_loads(struct load_log *log, struct cursor cursor)
{
	uint64_t latest = 0;
	int err = 0;

	while (!err && cursor.at < cursor.end) {
		struct load load = { .symbol.size = sizeof(load.symbol), .time = get_number(&cursor) };
		struct bytes name;

		/* Threads can write a little out of order. */
		latest = MAX(latest, load.time);
		load.time = latest;
		load.symbol.address = get_number(&cursor);
		load.symbol.length = get_at_most(&cursor, UINT64_MAX - load.symbol.address);
		name = get_string(&cursor);
		load.symbol.name = (const char *)name.data;
		load.code = get_string(&cursor);
		if (cursor.bad || !load.symbol.length || !name.size || name.data[name.size - 1])
			return bad_table();
		err = vector_append(&log->loads, &load, 1, sizeof(load));
	}
	return err ?: index_log(log);
}

static int parse_logs(struct jits *jits, struct jit *jit, struct cursor cursor)
{
	int err = 0;

	for (size_t i = 0; i < LOGS_MAX && !err && cursor.at < cursor.end; i++) {
		struct load_log *log = &jit->logs[i];
		struct bytes warning, loads;

		log->path = get_string(&cursor);
		warning = get_string(&cursor);
		log->in_cycles = get_number(&cursor);
		loads = get_string(&cursor);
		if (cursor.bad)
			return bad_table();
		if (warning.size)
			log_warning(jits->input->log, "%.*s: %.*s", (int)log->path.size, log->path.data,
				    (int)warning.size, warning.data);
		err = parse_loads(log, cursor_over(loads));
	}
	return err;
}

static int parse_table(struct jit *jit, struct cursor cursor)
{
	struct load_log *log = &jit->logs[0];
	struct symtab table = {};
	int err = symtab_parse(&table, &cursor) ?: cursor.bad ? bad_table() : 0;

	perf_map_path(jit->map_path, jit->pid);
	log->path = (struct bytes){ (uint8_t *)jit->map_path, strlen(jit->map_path) };
	for (size_t i = 0; i < table.symbols.count && !err; i++) {
		struct load load = { .symbol = ((struct itrace_symbol *)table.symbols.items)[i] };

		err = vector_append(&log->loads, &load, 1, sizeof(load));
	}
	symtab_destroy(&table);
	return err ?: index_log(log);
}

/* A recorded file's processes have nothing to do with the reading machine's of the same pid. */
static int read_logs(struct jits *jits, struct jit *jit)
{
	struct jit_owner owner = { jit->pid, ANY_USER, OWN_ROOT, .folder = "." };
	struct cursor cursor;
	uint32_t parent;
	int err = 0;

	if (jit->section)
		err = input_unpack_whole(jits->input, jit->section, &jit->encoded);
	else if (!jits->input->has_recording)
		err = put_number(&jit->encoded, 0) ?: jit_encode_files(&jit->encoded, &owner);
	if (err || !jit->encoded.count)
		return err;
	cursor = cursor_over((struct bytes){ jit->encoded.items, jit->encoded.count });
	if (jit->is_table)
		return parse_table(jit, cursor);
	parent = get_number(&cursor);
	if (parent && !jit->parent_known) {
		jit->parent = jits_get(jits, parent);
		jit->forked = jits->now;
	}
	return parse_logs(jits, jit, cursor);
}

/* How many of its loads had happened by then */
static size_t count_until(const struct load_log *log, struct jit_moment moment)
{
	uint64_t time = log->in_cycles ? moment.tsc : moment.time;
	size_t low = 0, high = log->loads.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (load_at(log, middle)->time <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool advance_log(struct load_log *log, size_t count)
{
	bool stale = false;

	for (; log->done < count; log->done++) {
		const struct itrace_symbol *symbol = &load_at(log, log->done)->symbol;
		size_t first = cover_cell(&log->cover, symbol->address);
		size_t cells = cover_cell(&log->cover, symbol->address + symbol->length) - first;

		stale = stale || memchr(log->asked + first, 1, cells);
	}
	/* All answers are then forgotten. */
	if (stale)
		memset(log->asked, 0, log->cover.ends.count + 1);
	return stale;
}

static bool advance(struct jits *jits, struct jit *jit)
{
	bool stale = false;

	for (struct load_log *log = jit->logs; log < jit->logs + LOGS_MAX; log++) {
		if (jit->rewinds != jits->rewinds)
			log->done = count_until(log, jits->now);
		stale |= advance_log(log, count_until(log, jits->now));
	}
	jit->rewinds = jits->rewinds;
	return stale;
}

bool jits_rewind(struct jits *jits)
{
	jits->rewinds++;
	return jits->any_loaded;
}

static void load_logs(struct jits *jits, struct jit *jit)
{
	if (jit->loaded)
		return;
	jit->loaded = true;
	jit->rewinds = jits->rewinds;
	jits->any_loaded = true;
	if (read_logs(jits, jit)) {
		log_warning(jits->input->log, "no names for the generated code of process %u: %s",
			    jit->pid, itrace_error());
		forget_logs(jit);
	}
	for (struct load_log *log = jit->logs; log < jit->logs + LOGS_MAX; log++)
		log->done = count_until(log, jits->now);
}

bool jits_advance(struct jits *jits, uint32_t pid, struct jit_moment now)
{
	struct jit *jit = jits->any_loaded ? table_find(&jits->by_pid, &pid, sizeof(pid)) : NULL;

	jits->now = now;
	return jit && advance(jits, jit);
}

bool jits_set_parent(struct jits *jits, uint32_t pid, uint32_t parent)
{
	struct jit *jit = jits_get(jits, pid);
	bool stale = jit && jit->has_inherited;

	if (jit) {
		jit->parent_known = true;
		jit->parent = parent ? jits_get(jits, parent) : NULL;
		jit->forked = jits->now;
		jit->has_inherited = false;
	}
	return stale;
}

/* Whether it is known to have @code at @address, as far as it reaches */
static bool holds(const struct load *load, uint64_t address, struct bytes code)
{
	uint64_t offset = address - load->symbol.address;

	return offset < load->code.size &&
	       !memcmp(load->code.data + offset, code.data, MIN(code.size, load->code.size - offset));
}

bool jits_observe(struct jits *jits, struct jit *jit, uint64_t address, struct bytes code)
{
	struct load_log *log = &jit->logs[0];
	const struct load *present;
	size_t cell, next;

	load_logs(jits, jit);
	if (log->done == log->loads.count)
		return false;
	cell = cover_cell(&log->cover, address);
	present = load_at(log, cover_before(&log->cover, cell, log->done));
	if (present && holds(present, address, code))
		return false;
	next = log->done;
	for (int i = 0; i < LOOK_AHEAD; i++) {
		next = cover_from(&log->cover, cell, next);
		if (next == COVER_NONE)
			break;
		if (holds(load_at(log, next++), address, code))
			return advance_log(log, next);
	}
	return false;
}

/* With a @moment, as it was then */
static const struct itrace_symbol *find_own(struct jit *jit, const struct jit_moment *moment,
					    uint64_t address, struct bytes *path)
{
	for (struct load_log *log = jit->logs; log < jit->logs + LOGS_MAX && log->asked; log++) {
		size_t cell = cover_cell(&log->cover, address);
		size_t done = moment ? count_until(log, *moment) : log->done;
		const struct load *load = load_at(log, cover_before(&log->cover, cell, done));

		log->asked[cell] |= !moment;
		*path = log->path;
		if (load)
			return &load->symbol;
	}
	return NULL;
}

const struct itrace_symbol *jits_find(struct jits *jits, struct jit *jit, uint64_t address,
				      struct bytes *path)
{
	const struct itrace_symbol *symbol;
	struct jit *child = jit;

	load_logs(jits, jit);
	symbol = find_own(jit, NULL, address, path);
	for (int i = 0; i < FORKS_MAX && !symbol && child->parent; i++, child = child->parent) {
		load_logs(jits, child->parent);
		symbol = find_own(child->parent, &child->forked, address, path);
		jit->has_inherited |= !!symbol;
	}
	return symbol;
}
