// SPDX-License-Identifier: GPL-2.0
/* Reads the outermost object's members, and only checks that the rest is JSON. */
#include <ctype.h>

#include "cli/diff/stat_file.h"

#define WORD_MAX	64
#define DEPTH_MAX	32

const char *const sum_names[SUMS] = {
	"instructions", "kernel_instructions", "branches", "loads", "stores", "syscalls",
};

struct parser {
	FILE *in;
	const char *name;
	unsigned int line;
	int next;		/* a character, or EOF */
};

static _Noreturn void refuse(const struct parser *parser)
{
	if (parser->next == EOF)
		die("%s is cut short", parser->name);
	die("%s:%u: this is not JSON as 'itrace stat --json -o FILE' writes it", parser->name,
	    parser->line);
}

static void advance(struct parser *parser)
{
	parser->line += parser->next == '\n';
	parser->next = getc(parser->in);
}

static int peek(struct parser *parser)
{
	while (isspace(parser->next))
		advance(parser);
	return parser->next;
}

static bool take(struct parser *parser, int character)
{
	if (peek(parser) != character)
		return false;
	advance(parser);
	return true;
}

static void expect(struct parser *parser, int character)
{
	if (!take(parser, character))
		refuse(parser);
}

static void keep(struct parser *parser, char *word, size_t *length)
{
	if (*length < WORD_MAX - 1)
		word[(*length)++] = parser->next;
	word[*length] = '\0';
	advance(parser);
}

/* Keeps the start of it, with any escapes as they are. */
static void read_string(struct parser *parser, char word[WORD_MAX])
{
	size_t length = 0;

	expect(parser, '"');
	for (*word = '\0'; parser->next != '"'; keep(parser, word, &length)) {
		if (parser->next == '\\')
			keep(parser, word, &length);
		if (parser->next < ' ')
			refuse(parser);
	}
	advance(parser);
}

static void read_list(struct parser *parser, struct stat_file *file, unsigned int depth);

/* Gives a number, true, false or null as @word, and for any other value none. */
static void read_value(struct parser *parser, char word[WORD_MAX], unsigned int depth)
{
	size_t length = 0;

	if (peek(parser) == '"') {
		read_string(parser, word);
	} else if (parser->next == '{' || parser->next == '[') {
		read_list(parser, NULL, depth + 1);
	} else {
		while (isalnum(parser->next) || (parser->next > 0 && strchr("+-.", parser->next)))
			keep(parser, word, &length);
		if (!length)
			refuse(parser);
	}
	word[length] = '\0';
}

static void take_member(const struct parser *parser, struct stat_file *file, const char *key,
			const char *word)
{
	file->is_short |= !strcmp(key, "complete") && strcmp(word, "true") != 0;
	for (size_t i = 0; i < SUMS; i++) {
		if (strcmp(key, sum_names[i]) != 0 || !strcmp(word, "null"))
			continue;
		if (itrace_parse_count(word, &file->sums[i]) || file->sums[i] > INT64_MAX / 2)
			die("%s:%u: \"%s\" is not a count", parser->name, parser->line, key);
		file->has[i] = true;
	}
}

/* An object or an array. An object's members go to @file, unless that is NULL. */
static void read_list(struct parser *parser, struct stat_file *file, unsigned int depth)
{
	int end = parser->next == '{' ? '}' : ']';
	char key[WORD_MAX] = "", word[WORD_MAX];

	if (depth > DEPTH_MAX)
		refuse(parser);
	advance(parser);
	if (take(parser, end))
		return;
	do {
		if (end == '}') {
			read_string(parser, key);
			expect(parser, ':');
		}
		read_value(parser, word, depth);
		if (file)
			take_member(parser, file, key, word);
	} while (take(parser, ','));
	expect(parser, end);
}

/* For what people will take for such a file */
static void refuse_other_forms(struct parser *parser)
{
	char word[WORD_MAX] = "";
	size_t length = 0;

	if (take(parser, 0xff) && take(parser, 0xfe) && peek(parser) == '{')
		die("%s is in UTF-16; save it as UTF-8", parser->name);
	while (islower(parser->next) && length < WORD_MAX - 1)
		keep(parser, word, &length);
	if (!strcmp(word, sum_names[SUM_INSTRUCTIONS]))
		die("%s has counts as text; run 'itrace stat' with --json", parser->name);
}

bool stat_file_read(struct stat_file *file, const char *path, const char *name)
{
	struct parser parser = { fopen(path, "re"), name, 1, ' ' };
	bool is_json;

	if (!parser.in)
		die("%s: %m", name);
	/* Editors on Windows begin a file with a byte order mark. */
	if (take(&parser, 0xef) && take(&parser, 0xbb))
		take(&parser, 0xbf);
	is_json = peek(&parser) == '{';
	if (is_json)
		read_list(&parser, file, 0);
	else
		refuse_other_forms(&parser);
	if (is_json && peek(&parser) != EOF)
		refuse(&parser);
	fclose(parser.in);
	return is_json;
}
