// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <unistd.h>

#include "cli/common/cli.h"
#include "cli/common/plugins.h"
#include "formats/builtin.h"
#include "formats/print.h"

#define SUFFIX		".so"
/* From the command's own folder, so that an installed tree can be moved */
#define OWN_FOLDER	"../lib/itrace"
#define NAME_WIDTH	13

/* The folders to search in order, with colons between them */
static char *plugin_folders(void)
{
	char *command = realpath("/proc/self/exe", NULL);
	char *folders = text_of("%s:%.*s%s", secure_getenv("ITRACE_PLUGIN_PATH") ?: "",
				command ? (int)(basename(command) - command) : 0, command ?: "",
				command ? OWN_FOLDER : "");

	free(command);
	return folders;
}

/* Returns a path to free, or NULL. */
static char *find_plugin(const char *name)
{
	char *folders = plugin_folders(), *path = NULL, *rest;

	for (char *folder = strtok_r(folders, ":", &rest); folder && !path;
	     folder = strtok_r(NULL, ":", &rest)) {
		path = text_of("%s/%s" SUFFIX, folder, name);
		if (access(path, F_OK)) {
			free(path);
			path = NULL;
		}
	}
	free(folders);
	return path;
}

static const struct itrace_format *find_builtin(const char *name)
{
	const struct itrace_format *const *format = builtin_formats;

	while (*format && strcasecmp((*format)->name, name) != 0)
		format++;
	return *format;
}

static bool has_suffix(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot && !strcmp(dot, SUFFIX);
}

const struct itrace_format *find_format(const char *name)
{
	const struct itrace_format *format = find_builtin(name);
	char *path;

	if (format)
		return format;
	if (strchr(name, '/'))
		path = text_of("%s", name);
	else
		path = has_suffix(name) ? text_of("./%s", name) : find_plugin(name);
	if (!path)
		usage_error("unknown format '%s'; 'itrace convert --list' shows the formats", name);
	check(itrace_format_load(&format, path));
	free(path);
	return format;
}

static void print_summary(const char *name, const struct itrace_format *format)
{
	print_name(stdout, name);
	printf("%*s ", NAME_WIDTH - (int)strnlen(name, NAME_WIDTH), "");
	print_name(stdout, format->summary ?: "");
	printf("\n");
}

/* Leaves out a plug-in whose name leads to some other format. */
static void list_plugin(const char *folder, const char *file)
{
	char *name = text_of("%.*s", (int)(strlen(file) - strlen(SUFFIX)), file);
	char *path = text_of("%s/%s", folder, file), *found = find_plugin(name);
	const struct itrace_format *format;

	if (found && !strcmp(found, path) && !find_builtin(name)) {
		if (itrace_format_load(&format, path))
			say("warning: %s", itrace_error());
		else
			print_summary(name, format);
	}
	free(found);
	free(path);
	free(name);
}

static int is_plugin(const struct dirent *entry)
{
	return has_suffix(entry->d_name);
}

void list_formats(void)
{
	char *folders = plugin_folders(), *rest;

	for (const struct itrace_format *const *format = builtin_formats; *format; format++)
		print_summary((*format)->name, *format);
	for (char *folder = strtok_r(folders, ":", &rest); folder;
	     folder = strtok_r(NULL, ":", &rest)) {
		struct dirent **files = NULL;
		int count = scandir(folder, &files, is_plugin, alphasort);

		for (int i = 0; i < count; i++) {
			list_plugin(folder, files[i]->d_name);
			free(files[i]);
		}
		free(files);
	}
	free(folders);
}

void describe_format(const struct itrace_format *format)
{
	print_summary(format->name, format);
	for (const struct itrace_format_option *option = format->options; option && option->name;
	     option++) {
		char *usage = text_of("%s%s%s", option->name, option->argument ? "=" : "",
				      option->argument ?: "");

		printf("  -O %-18s %s", usage, option->help ?: "");
		if (option->fallback)
			printf(" (default: %s)", option->fallback);
		printf("\n");
		free(usage);
	}
	if (format->needs & (ITRACE_NEEDS_ACCESSES | ITRACE_NEEDS_VALUES))
		printf("It needs a step trace%s.\n",
		       format->needs & ITRACE_NEEDS_VALUES ? " with values" : "");
	if (format->needs & ITRACE_NEEDS_OBJECT)
		printf("It describes one object: that of --object, or else the first program.\n");
}
