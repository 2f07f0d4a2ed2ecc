// SPDX-License-Identifier: GPL-2.0
#include "cli/debug/request.h"

int hex_digit(int character)
{
	if (character >= '0' && character <= '9')
		return character - '0';
	character |= 'a' - 'A';
	return character >= 'a' && character <= 'f' ? character - 'a' + 10 : -1;
}

bool take_word(const char **text, const char *word)
{
	size_t length = strlen(word);

	if (strncmp(*text, word, length))
		return false;
	*text += length;
	return true;
}

bool take_number(const char **text, uint64_t *number)
{
	const char *start = *text;

	for (*number = 0; hex_digit(**text) >= 0; ++*text) {
		if (*number >> 60)
			return false;
		*number = *number << 4 | hex_digit(**text);
	}
	return *text != start;
}

bool take_pair(const char **text, uint64_t *first, uint64_t *second)
{
	return take_number(text, first) && take_word(text, ",") && take_number(text, second);
}

static bool take_id(const char **text, uint32_t *id)
{
	uint64_t number = 0;

	if (!take_word(text, "-1") && !take_number(text, &number))
		return false;
	*id = number;
	return number <= UINT32_MAX;
}

bool take_thread(const char **text, uint32_t pid, uint32_t *tid)
{
	uint32_t theirs;

	*tid = 0;
	if (!take_word(text, "p"))
		return take_id(text, tid);
	return take_id(text, &theirs) && (!theirs || theirs == pid) &&
	       (!take_word(text, ".") || take_id(text, tid));
}

bool take_string(const char **text, char *string, size_t size)
{
	size_t length = 0;

	for (; hex_digit(**text) >= 0; *text += 2) {
		int high = hex_digit((*text)[0]), low = hex_digit((*text)[1]);

		if (low < 0 || !(high | low) || length + 1 == size)
			return false;
		string[length++] = high << 4 | low;
	}
	string[length] = '\0';
	return true;
}
