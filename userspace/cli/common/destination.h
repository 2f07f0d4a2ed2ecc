/* SPDX-License-Identifier: GPL-2.0 */
/* Where an output's path leads. Root is not led there by another user's link. */
#ifndef CLI_COMMON_DESTINATION_H
#define CLI_COMMON_DESTINATION_H

#include <stdbool.h>
#include <sys/stat.h>

/* The folder is held open, so that no later change to the path matters. */
struct destination {
	const char *path;	/* as the user gave it */
	int folder;
	char *name;		/* in the folder, after following links */
	bool exists;
	bool is_descriptor;	/* @name is a link of /proc/PID/fd, to something with no path */
	struct stat status;
};

/* Both die on failure. */
void destination_find(struct destination *destination, const char *path);
/* Opens what exists, to write into it. Refuses root what another user could have put there. */
int destination_open(const struct destination *destination);

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

#endif
