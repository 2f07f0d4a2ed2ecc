/* SPDX-License-Identifier: GPL-2.0 */
/* The options with which dump, report and diff select functions. */
#ifndef CLI_COMMON_SCOPING_H
#define CLI_COMMON_SCOPING_H

#include "analysis/query/scope.h"
#include "cli/common/cli.h"

enum { OPTION_SYM = OPTION_OWN, OPTION_FUNCTION, OPTION_AFTER_SCOPING };
#define SCOPING_OPTIONS \
	{ "sym", required_argument, NULL, OPTION_SYM }, \
	{ "function", required_argument, NULL, OPTION_FUNCTION }
#define SCOPING_HELP \
	"      --sym NAME,...    only these functions' own instructions; globs work\n" \
	"      --function NAME,...\n" \
	"                        only these functions and all that they call\n"

/* Returns whether @option, from next_option(), was one of them. */
static inline bool take_scoping_option(struct scope *scope, int option)
{
	size_t before = scope->patterns.count;

	if (option != OPTION_SYM && option != OPTION_FUNCTION)
		return false;
	scope_add(scope, optarg, option == OPTION_FUNCTION);
	if (scope->patterns.count == before)
		usage_error("%s needs a name", option == OPTION_SYM ? "--sym" : "--function");
	return true;
}

/* After the last event: a misspelt name must not pass for code that cost nothing. */
static inline void check_scope(const struct scope *scope)
{
	const char *name = scope_unmatched(scope);

	if (name && narrowing_option())
		die("%s is not in the part of the trace that %s leaves, which applies before --sym and --function",
		    name, narrowing_option());
	if (name)
		die("no function named %s ran; 'itrace report --by function' lists those that did",
		    name);
}

#endif
