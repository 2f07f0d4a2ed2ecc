// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "resolve/boundary.h"
#include "resolve/functions.h"
#include "resolve/inlined.h"
#include "resolve/isa.h"
#include "resolve/markers.h"
#include "resolve/place.h"

/* The dynamic linker calls this empty function for debuggers when its list of objects changes. */
#define LINKER_HOOK	"_dl_debug_state"

/* Far more than the module takes. Comparing any number of them would take long. */
#define LINES_MAX	16384

static const char *const verbs[] = {
	[ACTION_FUNCTION] = "function",
	[ACTION_START] = "start",
	[ACTION_STOP] = "stop",
	[ACTION_MARKER] = "marker",
	[ACTION_TAG] = "tag",
	[ACTION_INCLUDE] = "include",
	[ACTION_EXCLUDE] = "exclude",
};

bool rule_concerns(const struct rule *rule, struct image *image)
{
	return !rule->object || image_is(image, rule->object) ||
	       (rule->subject != SUBJECT_OBJECT && image_has_version(image, rule->object));
}

/* What follows the "@" may be a version, as nm shows it. */
static const char *wanted_version(const struct rule *rule, struct image *image)
{
	return rule->object && !image_is(image, rule->object) ? rule->object : NULL;
}

/* A glob passes over what it could not have meant. Only ranges take in a cold part unasked. */
static bool is_of_use(const struct rule *rule, const struct symbol *function)
{
	if (rule->wanted.glob && function->kind == SYMBOL_INDIRECT)
		return false;
	return rule_is_range(rule) || !symbol_is_cold(function) || strstr(rule->name, ".cold");
}

static bool names_marker(const struct rule *rule, const struct marker *marker)
{
	return !fnmatch(rule->name, marker->name, 0);
}

enum match rule_match(const struct rule *rule, struct image *image)
{
	enum match match = MATCH_NONE;
	struct vector functions = {};
	const struct symbol *symbol;
	const struct marker *marker;

	if (rule->subject == SUBJECT_MARKER) {
		for_each_item(marker, image_markers(image)) {
			if (names_marker(rule, marker))
				return MATCH_EXPORTED;
		}
		return MATCH_NONE;
	}
	functions_find(&functions, image, &rule->wanted, wanted_version(rule, image));
	for_each_item(symbol, &functions) {
		if (is_of_use(rule, symbol))
			match = MAX(match, symbol->exported ? MATCH_EXPORTED : MATCH_LOCAL);
	}
	free(functions.items);
	return match;
}

const struct copies *rule_copies(const struct rule *rule, struct image *image)
{
	const struct copies *copies;

	if (rule->action != ACTION_FUNCTION || rule->subject != SUBJECT_FUNCTION ||
	    rule->wanted.has_offset || wanted_version(rule, image) || !isa_of(image))
		return NULL;
	copies = image_copies(image, &rule->wanted);
	return copies->hosts.count ? copies : NULL;
}

/* Aliases, and the two symbol tables, give the same line more than once. */
static void add_line(struct vector *lines, struct line line)
{
	const struct line *other;

	for_each_item(other, lines) {
		if (other->image == line.image && other->rule == line.rule &&
		    !strcmp(other->head, line.head)) {
			free(line.head);
			free(line.tail);
			return;
		}
	}
	*append(lines, struct line) = line;
}

/* A place has one semaphore, whichever event is put there first. */
static uint64_t semaphore_at(struct image *image, uint64_t address)
{
	const struct marker *marker;
	uint64_t offset;

	for_each_item(marker, image_markers(image)) {
		if (marker->address != address || !marker->semaphore)
			continue;
		if (image_offset(image, marker->semaphore, PF_W, &offset))
			return offset;
		say("warning: the semaphore of %s is not in the data of %s, so it may never be hit",
		    marker->name, image->path);
	}
	return 0;
}

/* A line of the events file up to its path. NULL, with the cause in itrace_error(), if none. */
static char *event_head(const char *verb, struct image *image, uint64_t address)
{
	uint64_t offset, semaphore;

	if (!image_offset(image, address, PF_X, &offset)) {
		set_error(EFAULT, "%#" PRIx64 " is not in the code of %s", address, image->path);
		return NULL;
	}
	semaphore = semaphore_at(image, address);
	return semaphore ? text_of("%s %#" PRIx64 "+%#" PRIx64, verb, offset, semaphore) :
			   text_of("%s %#" PRIx64, verb, offset);
}

/* Takes over @tail, which may be NULL. */
static int add_event(struct vector *lines, const struct rule *rule, struct image *image,
		     uint64_t address, char *tail)
{
	char *head = event_head(rule ? verbs[rule->action] : "hold", image, address);

	if (!head) {
		free(tail);
		return -EFAULT;
	}
	add_line(lines, (struct line){ "events", head, image, tail, rule });
	return 0;
}

static void add_range(struct vector *lines, const struct rule *rule, const struct image *image,
		      uint64_t start, uint64_t end)
{
	char *head = text_of("%s %#" PRIx64 "-%#" PRIx64, verbs[rule->action], start, end);

	add_line(lines, (struct line){ "ranges", head, image, NULL, rule });
}

void place_absolute(struct vector *lines, const struct rule *rule, uint64_t start, uint64_t end)
{
	add_range(lines, rule, NULL, start, end);
}

static int add_linked_range(struct vector *lines, const struct rule *rule,
			    const struct image *image, uint64_t start, uint64_t end)
{
	const GElf_Phdr *segment;
	bool any = false;

	for_each_item(segment, &image->segments) {
		uint64_t from = MAX(start, segment->p_vaddr);
		uint64_t to = MIN(end, segment->p_vaddr + segment->p_filesz);
		uint64_t shift = segment->p_offset - segment->p_vaddr;

		if (segment->p_flags & PF_X && from < to) {
			add_range(lines, rule, image, from + shift, to + shift);
			any = true;
		}
	}
	return any ? 0 : fail(EFAULT, "%#" PRIx64 "-%#" PRIx64 " is not in the code of %s", start,
			      end, image->path);
}

/* A breakpoint within an instruction would change what the program does. */
static int check_boundary(struct image *image, uint64_t address)
{
	uint64_t start = instruction_start(image, address);

	if (start != address)
		return fail(EINVAL, "%#" PRIx64 " is within the instruction at %#" PRIx64 " of %s",
			    address, start, image->path);
	return 0;
}

int place_address(struct vector *lines, const struct rule *rule, struct image *image, uint64_t bias)
{
	uint64_t start = rule->start - bias;

	if (rule_is_range(rule))
		return add_linked_range(lines, rule, image, start, rule->end - bias);
	return check_boundary(image, start) ?: add_event(lines, rule, image, start, NULL);
}

static int too_many(const struct image *image)
{
	return fail(ENOSPC, "it matches too many places in %s", image->path);
}

static int place_host(struct vector *lines, const struct rule *rule, struct image *image,
		      const struct host *host)
{
	const struct copy_event *event;
	struct vector events = {};
	int err = 0;

	find_copy_events(&events, image, host);
	for_each_item(event, &events) {
		char *head = event_head(event->enters ? VERB_ENTER : VERB_LEAVE, image,
					event->address);

		if (head) {
			*append(lines, struct line) =
				(struct line){ "events", head, image, event->tail, rule };
		} else {
			free(event->tail);
			err = -EFAULT;
		}
	}
	free(events.items);
	return err;
}

static int place_copies(struct vector *lines, const struct rule *rule, struct image *image)
{
	const struct copies *copies = rule_copies(rule, image);
	const struct host *host;
	int err = 0;

	if (!copies)
		return 0;
	for_each_item(host, &copies->hosts)
		err = err ?: lines->count > LINES_MAX ? too_many(image) :
							place_host(lines, rule, image, host);
	return err;
}

static int place_function(struct vector *lines, const struct rule *rule, struct image *image,
			  const struct symbol *function)
{
	bool is_named = *function->name;
	uint64_t place = function->entry;

	if (function->kind == SYMBOL_INDIRECT)
		return fail(ENOEXEC, "%s in %s is an indirect function (IFUNC), which only chooses an implementation; name the one that runs, as 'itrace report' shows it",
			    rule->name, image->path);
	if (rule_is_range(rule) && !is_named && !function->size)
		return fail(ENODATA, "%s has no table of unwind information to tell where %s ends; give START-END",
			    image->path, rule->name);
	if (rule_is_range(rule))
		return add_linked_range(lines, rule, image, function->address,
					function->address + function->size);
	if (is_named && rule->wanted.has_offset && rule->action != ACTION_FUNCTION)
		place = function->address + rule->wanted.offset;
	return (rule->wanted.has_offset ? check_boundary(image, place) : 0) ?:
	       add_event(lines, rule, image, place, NULL);
}

static int place_functions(struct vector *lines, const struct rule *rule, struct image *image)
{
	struct vector functions = {};
	const struct symbol *function;
	int err = 0;

	functions_find(&functions, image, &rule->wanted, wanted_version(rule, image));
	for_each_item(function, &functions) {
		if (!err && is_of_use(rule, function))
			err = lines->count > LINES_MAX ? too_many(image) :
							 place_function(lines, rule, image, function);
	}
	free(functions.items);
	return err;
}

/* What follows the place in a marker's line, or NULL */
static char *marker_tail(const struct rule *rule, struct image *image, const struct marker *marker)
{
	char *operands, *tail;

	if (rule->action != ACTION_MARKER && rule->action != ACTION_TAG)
		return NULL;
	operands = marker_operands(image, marker);
	if (rule->action == ACTION_TAG)
		return operands;
	tail = text_of(" %s%s", marker->name, operands);
	free(operands);
	/* The module would take the rest of the name for arguments. */
	for (size_t i = 1; i <= strlen(marker->name); i++) {
		if (!isgraph((unsigned char)tail[i]))
			tail[i] = '_';
	}
	return tail;
}

static void warn_if_shared(struct image *image, const struct marker *marker)
{
	const struct marker *other;

	for_each_item(other, image_markers(image)) {
		if (other->address == marker->address && strcmp(other->name, marker->name) != 0)
			say("warning: the linker gave %s and %s one place in %s, so each is hit for both",
			    marker->name, other->name, image->path);
	}
}

static int place_markers(struct vector *lines, const struct rule *rule, struct image *image)
{
	const struct marker *marker;
	int err = 0;

	for_each_item(marker, image_markers(image)) {
		if (err || !names_marker(rule, marker))
			continue;
		if (lines->count > LINES_MAX)
			return too_many(image);
		warn_if_shared(image, marker);
		err = add_event(lines, rule, image, marker->address,
				marker_tail(rule, image, marker));
	}
	return err;
}

int place_rule(struct vector *lines, const struct rule *rule, struct image *image)
{
	switch (rule->subject) {
	case SUBJECT_OBJECT:
		add_line(lines, (struct line){ "ranges", text_of("%s ", verbs[rule->action]), image,
					       NULL, rule });
		return 0;
	case SUBJECT_MARKER:
		return place_markers(lines, rule, image);
	case SUBJECT_ADDRESS:
		return place_address(lines, rule, image, 0);
	default:
		return place_functions(lines, rule, image) ?: place_copies(lines, rule, image);
	}
}

void place_holds(struct vector *lines, struct image *image, bool at_entry)
{
	const struct symbol *symbol;

	if (!image_stands_alone(image))
		return;
	if (at_entry)
		add_event(lines, NULL, image, image->header.e_entry, NULL);
	for_each_item(symbol, image_symbols(image)) {
		if (symbol->kind == SYMBOL_FUNCTION && !strcmp(symbol->name, LINKER_HOOK))
			add_event(lines, NULL, image, symbol->entry, NULL);
	}
}
