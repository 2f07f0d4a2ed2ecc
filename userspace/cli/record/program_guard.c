// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <paths.h>
#include <unistd.h>

#include "cli/record/program_guard.h"
#include "resolve/process.h"
#include "support/list.h"

static bool leads_to(char *path, const struct stat *file)
{
	struct stat status;
	bool same = !stat(path, &status) && is_same_file(&status, file);

	free(path);
	return same;
}

static bool is_found_by_path(const char *name, const struct stat *file)
{
	char *folders = need(strdup(getenv("PATH") ?: _PATH_DEFPATH)), *rest = folders;
	bool found = false;

	while (rest && !found)
		found = leads_to(text_of("%s/%s", strsep(&rest, ":"), name), file);
	free(folders);
	return found;
}

static bool command_names(char **command, const struct stat *file)
{
	for (char **word = command; *word; word++) {
		if (leads_to(need(strdup(*word)), file))
			return true;
	}
	return is_found_by_path(*command, file);
}

static bool process_names(pid_t pid, const struct stat *file)
{
	char *path = text_of("/proc/%d/cmdline", pid), *word = NULL;
	FILE *words = fopen(path, "re");
	bool named = false;
	size_t size;

	free(path);
	if (!words)
		return false;
	while (!named && getdelim(&word, &size, '\0', words) > 0)
		named = leads_to(text_of("/proc/%d/%s/%s", pid, *word == '/' ? "root" : "cwd", word),
				 file);
	free(word);
	fclose(words);
	return named;
}

/* Nothing else tells a script that is given to its interpreter from any other text. */
static bool plan_names(const struct plan *plan, const struct stat *file)
{
	bool named = plan->command && command_names(plan->command, file);
	struct vector pids = {};
	const pid_t *pid;

	for (size_t i = 0; i < plan->target_count; i++)
		target_members(&pids, plan->targets[i].text);
	for_each_item(pid, &pids)
		named = named || process_names(*pid, file);
	free(pids.items);
	return named;
}

static void refuse_to_replace_program(const struct destination *destination, const char *name,
				      const void *plan)
{
	struct stat file;

	if (output_refuse_program(destination, name) &&
	    !fstatat(destination->folder, name, &file, AT_SYMLINK_NOFOLLOW) && plan_names(plan, &file))
		die("%s%s is on the command line of what is to be traced; choose another output",
		    destination->path, name + strlen(destination->name));
}

struct output_guard program_guard(const struct plan *plan)
{
	return (struct output_guard){ refuse_to_replace_program, plan };
}
