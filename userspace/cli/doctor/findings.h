/* SPDX-License-Identifier: GPL-2.0 */
/* The lines that "itrace doctor" prints. */
#ifndef CLI_DOCTOR_FINDINGS_H
#define CLI_DOCTOR_FINDINGS_H

#include "cli/common/cli.h"

enum grade {
	GRADE_OK,
	GRADE_NOTE,	/* tracing works, or may */
	GRADE_PROBLEM,
};

void finding(enum grade grade, const char *topic, const char *format, ...) __printf(3, 4);
/* For the finding before it */
void advise(const char *format, ...) __printf(1, 2);
unsigned int problems_found(void);

#endif
