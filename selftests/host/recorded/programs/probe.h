/* SPDX-License-Identifier: GPL-2.0 */
/* A probe is one instruction, so a stack that ends in it costs as much as it has calls. */
#ifndef PROBE_H
#define PROBE_H

#define FUNCTION	__attribute__((noipa))
/* Keeps the call before it from becoming a jump. */
#define NO_TAIL_CALL()	asm volatile("")
#define PROBE()		do { probe(); NO_TAIL_CALL(); } while (0)

#ifdef __cplusplus
extern "C"
#endif
void probe(void);

asm(".pushsection .text; .type probe, @function; probe: ret; .size probe, 1; .popsection");

#endif
