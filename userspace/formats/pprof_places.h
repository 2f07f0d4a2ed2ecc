/* SPDX-License-Identifier: GPL-2.0 */
/* What a pprof profile's samples refer to: strings, functions, mappings and locations. */
#ifndef FORMATS_PPROF_PLACES_H
#define FORMATS_PPROF_PLACES_H

#include <itrace/plugin.h>

#include "formats/protobuf.h"

/* The fields of profile.proto's Profile */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE,
};

/* Each is added to @profile when it is first asked for. A failure is noted there too. */
struct pprof_places {
	struct itrace_reader *reader;
	struct message *profile;
	bool by_line;		/* locations have no addresses */
	uint64_t string_count;
	struct itrace_table strings;
	struct itrace_table functions;
	struct itrace_table mappings;
	struct itrace_table locations;
};

void pprof_places_begin(struct pprof_places *places, struct itrace_reader *reader,
			struct message *profile);
/* The index of @text, which may be NULL. It is known by its address, so it must last. */
uint64_t pprof_string(struct pprof_places *places, const char *text);
/*
 * The id of @insn in @function, or of the function alone if @insn is NULL.
 * With @outermost, the location lacks the inlined calls that hold @insn.
 */
uint64_t pprof_location(struct pprof_places *places, const struct itrace_function *function,
			const struct itrace_insn *insn, bool outermost);
void pprof_places_end(struct pprof_places *places);
void pprof_places_release(struct pprof_places *places);

#endif
