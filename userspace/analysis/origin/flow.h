/* SPDX-License-Identifier: GPL-2.0 */
/* Where one instruction took a value from. */
#ifndef ANALYSIS_ORIGIN_FLOW_H
#define ANALYSIS_ORIGIN_FLOW_H

#include "analysis/origin/atlas.h"
#include "analysis/origin/operation.h"

enum flow_kind {
	FLOW_NONE,		/* it left those bytes as they were */
	FLOW_COPY,
	FLOW_ARITHMETIC,	/* it moved a pointer, or scaled an offset */
	FLOW_COMPARISON,
	/* The value has no earlier history: */
	FLOW_CONSTANT,
	FLOW_ADDRESS,		/* of a variable or of code */
	FLOW_RETURN_ADDRESS,
	FLOW_COMPUTED,
	FLOW_UNKNOWN,		/* the trace does not tell what it did */
};

struct flow {
	/* What is asked about. It is narrowed to the bytes that the answer holds for. */
	struct slot to;
	struct held held;
	enum role role;		/* becomes that of @from */

	struct slot from;
	struct held was;	/* in @from */
};

enum flow_kind flow_back(struct flow *flow, const struct execution *execution,
			 const struct atlas *atlas);

#endif
