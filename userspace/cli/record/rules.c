// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <limits.h>
#include <unistd.h>

#include "cli/record/child.h"
#include "cli/record/rules.h"
#include "formats/print.h"
#include "resolve/unknown.h"

static void add_running(struct vector *processes, const struct target *target)
{
	struct vector pids = {};
	const pid_t *pid;

	target_members(&pids, target->text);
	for_each_item(pid, &pids) {
		int err = process_read(append(processes, struct process), *pid);

		/* A member of a process group or cgroup is free to end. */
		if (err && *pid == target->pid && *target->text != '-')
			die("cannot trace %s: %s", target->text,
			    err == -ESRCH ? "no such process" : strerror(-err));
	}
	free(pids.items);
}

static void add_command(struct vector *processes, const char *command)
{
	errno = -process_predict(append(processes, struct process), command);
	if (errno)
		exit(cannot_run(command));
}

void rules_resolve(struct rules *rules, const struct plan *plan)
{
	struct vector processes = {};
	struct process *process;

	*rules = (struct rules){ .resolver.rules = plan->rules };
	if (!plan->rules.count)
		return;
	if (plan->command)
		add_command(&processes, plan->command[0]);
	else
		raise_file_limit();
	for (size_t i = 0; i < plan->target_count; i++)
		add_running(&processes, &plan->targets[i]);
	resolve_start(&rules->resolver, &processes);
	for_each_item(process, &processes) {
		if (plan->dry_run)
			resolve_later(&rules->resolver, process);
		process_destroy(process);
	}
	free(processes.items);
}

/* The descriptor names the very file, though it be deleted or in a container. */
static char *descriptor_path(const struct image *image)
{
	return text_of("/proc/self/fd/%d", image->file.fd);
}

static char *line_text(const struct line *line, const char *path)
{
	return text_of("%s%s%s%s", line->head, line->image ? "@" : "", line->image ? path : "",
		       line->tail ?: "");
}

void rules_print(struct rules *rules)
{
	const struct line *line;

	for_each_item(line, &rules->resolver.lines) {
		char *text = line_text(line, line->image ? line->image->path : NULL);

		printf("%s: ", line->file);
		print_name(stdout, text);
		putchar('\n');
		free(text);
	}
}

static bool has_verb(const struct line *line, const char *verb)
{
	return !strncmp(line->head, verb, strlen(verb));
}

static const char *refusal(const struct line *line, int error)
{
	if (error == ENOSPC && (has_verb(line, VERB_ENTER) || has_verb(line, VERB_LEAVE)))
		return "a recording takes at most 8192 places where inlined calls begin or end";
	if (error == ENOSPC && !strcmp(line->file, "events"))
		return "a recording takes at most 1024 places";
	if (error == ENOSPC && !strcmp(line->file, "ranges"))
		return "a recording takes at most 256 ranges";
	if (error == ENOSPC)
		return "a recording takes at most 16 variables";
	return strerror(error);
}

static int write_line(struct rules *rules, const struct line *line)
{
	char *path = line->image ? descriptor_path(line->image) : NULL;
	char *text = line_text(line, path);
	int err = itrace_session_set(rules->session, line->file, text);

	free(text);
	free(path);
	/* The process has ended. */
	if (!err || err == -ESRCH)
		return 0;
	text = line_text(line, line->image ? line->image->path : NULL);
	set_error(-err, "%s: cannot add '%s' to the %s: %s",
		  line->rule ? line->rule->text : "following libraries", text, line->file,
		  refusal(line, -err));
	free(text);
	return err;
}

/* Whether the user is told if no thread ever gets there */
static bool is_awaited(const struct rule *rule)
{
	return rule_opens(rule) ||
	       (rule->object && (rule->action == ACTION_STOP || rule->action == ACTION_MARKER));
}

/* Returns 0, or the last error. */
static int write_lines(struct rules *rules)
{
	struct line *line;
	int err = 0;

	for_each_item(line, &rules->resolver.lines) {
		int result = write_line(rules, line);

		if (result)
			err = result;
		free(line->tail);
		line->tail = NULL;
		if (!result && line->rule && is_awaited(line->rule) && !has_verb(line, VERB_LEAVE))
			*append(&rules->events, struct line) = *line;
		else
			free(line->head);
	}
	rules->resolver.lines.count = 0;
	return err;
}

void rules_install(struct rules *rules, struct itrace_session *session)
{
	rules->session = session;
	if (rules->resolver.waits)
		check(itrace_session_set(session, "wait_for_start", "1"));
	check(write_lines(rules));
}

/* From the start, which also makes poll() wait for the next change. */
char *read_list(int fd, const char *name)
{
	struct vector text = {};
	char part[BUFSIZ];
	ssize_t size;

	while ((size = pread(fd, part, sizeof(part), text.count)) > 0)
		check(vector_append(&text, part, size, 1));
	if (size < 0)
		die("cannot read the group's %s file: %m", name);
	append(&text, char);
	return text.items;
}

char *read_group_list(struct itrace_session *session, const char *name)
{
	int fd = check(itrace_session_open_file(session, name));
	char *text = read_list(fd, name);

	close(fd);
	return text;
}

static void update(struct rules *rules, pid_t pid)
{
	struct process process;

	/* One that is exiting has no mappings. */
	if (!process_read(&process, pid) && process.code.count)
		resolve_later(&rules->resolver, &process);
	process_destroy(&process);
	if (write_lines(rules))
		say("warning: %s", itrace_error());
}

/* They may have loaded more since they were first looked at, and watches need them enabled. */
void rules_attach(struct rules *rules)
{
	char *pids, *rest;

	if (!rules->resolver.follows)
		return;
	pids = read_group_list(rules->session, "enable");
	for (char *pid = strtok_r(pids, "\n", &rest); pid; pid = strtok_r(NULL, "\n", &rest))
		update(rules, atoi(pid));
	free(pids);
}

void rules_follow(struct rules *rules, pid_t pid)
{
	if (rules->resolver.follows)
		update(rules, pid);
}

/* As the module lists an event: up to the end of its path, in which it escapes bytes. */
static char *listed_text(const struct line *line)
{
	char *link = descriptor_path(line->image), path[PATH_MAX], *text;
	ssize_t length = readlink(link, path, sizeof(path));
	size_t size;
	FILE *out = need(open_memstream(&text, &size));

	fprintf(out, "%s@", line->head);
	for (ssize_t i = 0; i < length; i++)
		fprintf(out, isgraph((uint8_t)path[i]) && path[i] != '\\' ? "%c" : "\\%03o",
			(uint8_t)path[i]);
	fputc(line->rule->action == ACTION_MARKER ? ' ' : '\n', out);
	fclose(out);
	free(link);
	return need(text);
}

static bool has_fired(const struct rules *rules, const struct rule *rule)
{
	char *unreached = read_group_list(rules->session, "unreached");
	const struct line *line;
	bool fired = false;

	for_each_item(line, &rules->events) {
		char *text = line->rule == rule ? listed_text(line) : NULL;

		fired |= text && !strstr(unreached, text);
		free(text);
	}
	free(unreached);
	return fired;
}

static void report(const struct rules *rules, const struct rule *rule)
{
	char *why;

	if (rule->resolved || rule->refused) {
		if (is_awaited(rule) && !has_fired(rules, rule))
			say("warning: %s never fired", rule->text);
		return;
	}
	why = explain_unknown(rule, &rules->resolver.everything);
	say("warning: %s never %s: %s", rule->text,
	    rule_is_range(rule) || rule->action == ACTION_WATCH ? "resolved" : "fired", why);
	free(why);
}

void rules_finish(struct rules *rules)
{
	const struct rule *rule;

	for_each_item(rule, &rules->resolver.rules) {
		if (!rule->optional)
			report(rules, rule);
	}
}
