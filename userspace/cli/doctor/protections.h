/* SPDX-License-Identifier: GPL-2.0 */
/* Features of real machines that bear on tracing. None is a problem. */
#ifndef CLI_DOCTOR_PROTECTIONS_H
#define CLI_DOCTOR_PROTECTIONS_H

void examine_protections(void);

#endif
