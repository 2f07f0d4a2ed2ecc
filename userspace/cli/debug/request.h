/* SPDX-License-Identifier: GPL-2.0 */
/* The fields of gdb's requests. Each function that succeeds moves *@text past its field. */
#ifndef CLI_DEBUG_REQUEST_H
#define CLI_DEBUG_REQUEST_H

#include <stdio.h>

#include "support/need.h"

/* What a handler returns for a request that makes no sense */
#define malformed()	fail(EINVAL, "the request makes no sense")

/* -1 if it is none */
int hex_digit(int character);

bool take_word(const char **text, const char *word);
bool take_number(const char **text, uint64_t *number);
/* Two numbers with a comma between */
bool take_pair(const char **text, uint64_t *first, uint64_t *second);
/* As TID or pPID.TID. Any thread and all threads are both 0. Fails for a process but @pid. */
bool take_thread(const char **text, uint32_t pid, uint32_t *tid);
/* Two digits for each byte, none of which is NUL. @size has to have room for a final one. */
bool take_string(const char **text, char *string, size_t size);

#endif
