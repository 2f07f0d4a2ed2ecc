/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a rule and an image into lines for the group's ranges, events and watches. */
#ifndef RESOLVE_PLACE_H
#define RESOLVE_PLACE_H

#include "resolve/copies.h"
#include "resolve/rule.h"

/* How the events of inlined copies begin */
#define VERB_ENTER	"enter"
#define VERB_LEAVE	"leave"

struct line {
	const char *file;	/* of the group */
	char *head;		/* up to the path */
	const struct image *image;	/* or NULL, if there is no path */
	char *tail;
	const struct rule *rule;	/* NULL for the recorder's own */
};

/* How well an image answers to a name. Without an object, only the best are used. */
enum match { MATCH_NONE, MATCH_LOCAL, MATCH_EXPORTED };

/* Whether the rule's object, if it has one, is this image */
bool rule_concerns(const struct rule *rule, struct image *image);
/* For a function or a marker */
enum match rule_match(const struct rule *rule, struct image *image);
/* The inlined copies that the rule covers there, or NULL if none. It may read all the DWARF. */
const struct copies *rule_copies(const struct rule *rule, struct image *image);

/* Appends to @lines. Returns 0, or a negative errno with the cause in itrace_error(). */
int place_rule(struct vector *lines, const struct rule *rule, struct image *image);
/* For an address rule, in a process that has loaded the image with @bias */
int place_address(struct vector *lines, const struct rule *rule, struct image *image,
		  uint64_t bias);
/* A range of run-time addresses */
void place_absolute(struct vector *lines, const struct rule *rule, uint64_t start, uint64_t end);
/* Holds a process once it has mapped new objects, and with @at_entry when it has exec'd. */
void place_holds(struct vector *lines, struct image *image, bool at_entry);

#endif
