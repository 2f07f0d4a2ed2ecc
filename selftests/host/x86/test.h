/* SPDX-License-Identifier: GPL-2.0 */
/* Reporting, seeded random numbers, and the list of tests. */
#ifndef TEST_H
#define TEST_H

#include <linux/compiler.h>

#include "host.h"

/* Fails the running test, which goes on. @code may be NULL. */
__printf(3, 4) void fail(const u8 *code, unsigned int size, const char *format, ...);

void skip(const char *reason);

#define EXPECT(condition) \
	((condition) ? (void)0 : fail(NULL, 0, "%s:%d: %s", __FILE__, __LINE__, #condition))

u64 random_bits(void);
unsigned int random_below(unsigned int limit);
/* Often at or beside a boundary of some operand size. */
u64 random_operand(void);
void random_registers(struct x86_regs *regs);

void test_cache_copies(void);
void test_cache_keys(void);
void test_cache_growth(void);
void test_cache_overflow(void);
void test_legacy_maps(void);
void test_vector_maps(void);
void test_lanes(void);
void test_addressing(void);
void test_random_bytes(void);
void test_libraries(void);
void test_nested_enter(void);
void test_narrow_branches(void);
void test_encodings(void);
void test_immediates(void);
void test_division(void);
void test_blocks(void);
void test_refusals(void);
void test_rep(void);
void test_flushes(void);
void test_chain_terms(void);
void test_chain_rewritten(void);
void test_what_is_compiled(void);
void test_copied_encodings(void);
void test_copied_evex(void);
void test_copied_blocks(void);
void test_copied_branches(void);

#endif /* TEST_H */
