// SPDX-License-Identifier: GPL-2.0
/* The module takes the usual operands of arm64 and ppc64le as they are, but fails on others. */
#include "resolve/operands.h"

#define NUMBER		"-?(0|[1-9][0-9]*|0x[0-9a-f]+)"
#define UP_TO_30	"([12]?[0-9]|30)"

#define ARM64_REGISTER	"([xw](" UP_TO_30 "|zr)|sp)"
#define ARM64_OFFSET	"(#?" NUMBER "|x" UP_TO_30 "(,lsl#?[0-3])?)"
#define ARM64_MEMORY	"\\[" ARM64_REGISTER "(," ARM64_OFFSET ")?]"
#define PPC64_REGISTER	"(%?r)?(" UP_TO_30 "|31)"

static const char *pass_on(FILE *out, const char *text, struct operand_form *form)
{
	if (!operand_has_form(text, form))
		return "only general registers, numbers and addresses made of those can be read";
	fputs(text, out);
	return NULL;
}

static const char *rewrite_arm64(FILE *out, struct image *image, uint64_t site, const char *text)
{
	static struct operand_form form = {
		.pattern = "^(" ARM64_REGISTER "|#?" NUMBER "|" ARM64_MEMORY ")$",
	};

	return pass_on(out, text, &form);
}

static const char *rewrite_ppc64(FILE *out, struct image *image, uint64_t site, const char *text)
{
	static struct operand_form form = {
		.pattern = "^(" PPC64_REGISTER "(," PPC64_REGISTER ")?|i" NUMBER "|"
			   NUMBER "\\(" PPC64_REGISTER "\\))$",
	};

	return pass_on(out, text, &form);
}

const struct operand_syntax operands_arm64 = { rewrite_arm64, "1@[xzr]" };
const struct operand_syntax operands_ppc64 = { rewrite_ppc64, "1@0(0)" };
