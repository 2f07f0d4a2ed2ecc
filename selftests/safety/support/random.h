/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RANDOM_H
#define RANDOM_H

/* Random programs end the same untraced and on both engines, and leave the same trace. */
void expect_random_programs_agree(unsigned int first_seed, unsigned int count);

#endif
