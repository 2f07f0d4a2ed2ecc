// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "resolve/resolve.h"
#include "resolve/unknown.h"
#include "resolve/watch.h"

static enum match match_in(const struct rule *rule, const struct loaded *loaded)
{
	switch (rule->subject) {
	case SUBJECT_OBJECT:
		return MATCH_EXPORTED;
	case SUBJECT_ADDRESS:
		return rule->object || loaded->is_program ? MATCH_EXPORTED : MATCH_NONE;
	case SUBJECT_VARIABLE:
		return watch_match(rule, loaded);
	default:
		return rule_match(rule, loaded->image);
	}
}

/* Returns 0, or a negative errno with the cause in itrace_error(). */
static int bind(struct resolver *resolver, struct rule *rule, struct image *image)
{
	struct image **bound;
	int err;

	for_each_item(bound, &rule->bound) {
		if (*bound == image)
			return 0;
	}
	*append(&rule->bound, struct image *) = image;
	err = rule->subject == SUBJECT_VARIABLE ? watch_bind(rule, image) :
						  place_rule(&resolver->lines, rule, image);
	rule->resolved |= !err;
	rule->refused |= !!err;
	return err;
}

static int bind_if_found(struct resolver *resolver, struct rule *rule, const struct loaded *loaded)
{
	if (!rule_concerns(rule, loaded->image))
		return 0;
	if (match_in(rule, loaded) || rule_copies(rule, loaded->image))
		return bind(resolver, rule, loaded->image);
	rule->lacking = loaded->image;
	return 0;
}

/* Those that match at @level, or for MATCH_NONE have copies. Returns how many, or -errno. */
static int bind_libraries(struct resolver *resolver, struct rule *rule,
			  const struct process *process, enum match level)
{
	const struct loaded *loaded;
	int count = 0;

	for_each_item(loaded, &process->objects) {
		int err;

		if (loaded->is_program ||
		    (level ? match_in(rule, loaded) != level : !rule_copies(rule, loaded->image)))
			continue;
		err = bind(resolver, rule, loaded->image);
		if (err)
			return err;
		count++;
	}
	return count;
}

/*
 * A bare name means the program's own, else what libraries export, else their
 * local ones. So "main" or "init" does not pick up a static function of libc.
 */
static int bind_best(struct resolver *resolver, struct rule *rule, const struct process *process)
{
	const struct loaded *program = process->objects.items;
	const struct copies *copies = NULL;
	int result;

	if (program && program->is_program) {
		if (match_in(rule, program))
			return bind(resolver, rule, program->image);
		copies = rule_copies(rule, program->image);
	}
	if (copies) {
		result = bind(resolver, rule, program->image);
		/* They may be from the header of a library, which has the function itself. */
		if (!result && copies->external)
			result = bind_libraries(resolver, rule, process, MATCH_EXPORTED);
	} else {
		result = bind_libraries(resolver, rule, process, MATCH_EXPORTED) ?:
			 bind_libraries(resolver, rule, process, MATCH_LOCAL) ?:
			 bind_libraries(resolver, rule, process, MATCH_NONE);
	}
	return MIN(result, 0);
}

static bool runs_code_at(const struct process *process, uint64_t start, uint64_t end)
{
	const struct code_range *range;

	for_each_item(range, &process->code) {
		if (start < range->end && end > range->start)
			return true;
	}
	return false;
}

static int bind_running_address(struct resolver *resolver, struct rule *rule,
				const struct process *process)
{
	const struct loaded *loaded;
	uint64_t offset;

	rule->resolved = true;
	if (rule_is_range(rule)) {
		place_absolute(&resolver->lines, rule, rule->start, rule->end);
		return 0;
	}
	for_each_item(loaded, &process->objects) {
		if (image_offset(loaded->image, rule->start - loaded->bias, PF_X, &offset))
			return place_address(&resolver->lines, rule, loaded->image, loaded->bias);
	}
	return fail(EINVAL, "that code of process %d is not from a file, as an event's must be",
		    process->pid);
}

static int bind_in_process(struct resolver *resolver, struct rule *rule,
			   const struct process *process)
{
	const struct loaded *loaded;
	int err = 0;

	if (!rule->object && rule->subject == SUBJECT_ADDRESS &&
	    runs_code_at(process, rule->start, MAX(rule->end, rule->start + 1)))
		return bind_running_address(resolver, rule, process);
	if (!rule->object && rule->subject != SUBJECT_MARKER)
		return bind_best(resolver, rule, process);
	for_each_item(loaded, &process->objects)
		err = err ?: bind_if_found(resolver, rule, loaded);
	return err;
}

static void bind_at_start(struct resolver *resolver, struct rule *rule,
			  const struct process *process)
{
	if (bind_in_process(resolver, rule, process) && !rule->optional)
		die("%s: %s", rule->text, itrace_error());
}

/* A function may look so too, as Go's "net/http.Get" and "sort.sort" do. */
static bool may_be_path(const struct rule *rule)
{
	const char *suffix = strstr(rule->name, ".so");

	return !rule->wanted.has_offset &&
	       (strchr(rule->name, '/') || (suffix && strchr(".*?[", suffix[strlen(".so")])));
}

static bool names_object(const struct resolver *resolver, const struct rule *rule)
{
	const struct loaded *loaded;

	for_each_item(loaded, &resolver->everything.objects) {
		if (image_is(loaded->image, rule->name))
			return true;
	}
	return false;
}

static void take_as_object(struct rule *rule)
{
	rule->subject = SUBJECT_OBJECT;
	rule->object = rule->name;
	rule->open = may_be_path(rule);
}

static void bind_in_all(struct resolver *resolver, struct rule *rule,
			const struct vector *processes)
{
	const struct process *process;

	for_each_item(process, processes)
		bind_at_start(resolver, rule, process);
}

/* A word means a function first, and a glob or a file's name an object. */
static void bind_function_or_object(struct resolver *resolver, struct rule *rule,
				    const struct vector *processes)
{
	bool is_loaded = names_object(resolver, rule);

	if (!is_loaded || !(rule->wanted.glob || may_be_path(rule)))
		bind_in_all(resolver, rule, processes);
	if (!rule->resolved && (is_loaded || may_be_path(rule))) {
		take_as_object(rule);
		bind_in_all(resolver, rule, processes);
	}
}

/* A file that is named by its path can be prepared before anything has loaded it. */
static void try_as_file(struct resolver *resolver, struct rule *rule)
{
	struct image *image = image_get(rule->object, NULL, 0);
	bool is_path = strchr(rule->object, '/');
	struct process file = {};

	if (!image && is_path && !access(rule->object, F_OK))
		die("%s: %s: %s", rule->text, rule->object, itrace_error());
	if (!image)
		return;
	process_add(&file, image);
	process_add(&resolver->everything, image);
	bind_at_start(resolver, rule, &file);
	process_destroy(&file);
	/* A bare name may yet mean another file than that in this folder. */
	if (!is_path)
		rule->lacking = NULL;
}

/* Returns whether the rule has to see the objects that are loaded later. */
static bool start_rule(struct resolver *resolver, struct rule *rule, const struct vector *processes)
{
	bool any_object, waiting;

	if (rule->subject == SUBJECT_FUNCTION_OR_OBJECT)
		bind_function_or_object(resolver, rule, processes);
	else
		bind_in_all(resolver, rule, processes);
	any_object = rule->open && (!rule->object || is_glob(rule->object));
	waiting = !rule->resolved;
	if (waiting && rule->object && !rule->lacking) {
		try_as_file(resolver, rule);
		waiting = !rule->resolved || !strchr(rule->object, '/');
	}
	if (rule->optional)
		return rule->resolved;

	/* "app" is no name that could have been mistyped. */
	if (!rule->resolved && (rule->object ? rule->lacking && !any_object :
					       !rule->open || is_glob(rule->name)))
		die("%s: %s", rule->text, explain_unknown(rule, &resolver->everything));
	return waiting || any_object;
}

/* In the image, which may be NULL, and in its dynamic linker */
static void add_holds(struct resolver *resolver, struct image *image)
{
	while (resolver->follows && image && !image->prepared) {
		image->prepared = true;
		place_holds(&resolver->lines, image, resolver->watches);
		image = image->interpreter ? image_get(image->interpreter, NULL, 0) : NULL;
	}
}

static void survey(struct resolver *resolver, const struct vector *processes)
{
	const struct process *process;
	const struct loaded *loaded;
	const struct rule *rule;

	for_each_item(rule, &resolver->rules) {
		resolver->waits |= rule_opens(rule);
		resolver->watches |= rule->action == ACTION_WATCH;
	}
	/* Each exec moves the variables. */
	resolver->follows = resolver->watches;
	for_each_item(process, processes) {
		for_each_item(loaded, &process->objects)
			process_add(&resolver->everything, loaded->image);
	}
}

void resolve_start(struct resolver *resolver, const struct vector *processes)
{
	const struct loaded *loaded;
	struct rule *rule;

	survey(resolver, processes);
	/* Only a thread that is stepped is seen at a tag. */
	if (resolver->waits)
		rules_add_tags(&resolver->rules);
	for_each_item(rule, &resolver->rules) {
		resolver->follows |= start_rule(resolver, rule, processes);
		/* Without any "include", everything would be recorded meanwhile. */
		if (rule->action == ACTION_INCLUDE && !rule->resolved)
			place_absolute(&resolver->lines, rule, 0, 1);
	}
	for_each_item(loaded, &resolver->everything.objects)
		add_holds(resolver, loaded->image);
	/* A static program, or an empty cgroup, may go on to run dynamic ones. */
	add_holds(resolver, image_get("/proc/self/exe", NULL, 0));
}

void resolve_later(struct resolver *resolver, const struct process *process)
{
	const struct loaded *loaded;
	struct rule *rule;

	for_each_item(loaded, &process->objects) {
		if (loaded->image->examined)
			continue;
		process_add(&resolver->everything, loaded->image);
		loaded->image->examined = true;
		add_holds(resolver, loaded->image);
		for_each_item(rule, &resolver->rules) {
			if (rule->open && bind_if_found(resolver, rule, loaded))
				say("warning: %s: %s", rule->text, itrace_error());
		}
	}
	for_each_item(rule, &resolver->rules)
		watch_place(&resolver->lines, rule, process);
}
