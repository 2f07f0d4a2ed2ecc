/* SPDX-License-Identifier: GPL-2.0 */
/* The connection to gdb: packets, their checksums and acknowledgements, and Ctrl-C. */
#ifndef CLI_DEBUG_LINK_H
#define CLI_DEBUG_LINK_H

#include "support/need.h"

/* Of a request's contents. gdb asks for no more than fits in as much. */
#define PACKET_MAX	0x10000

struct link {
	int in;			/* -1 while nobody is connected */
	int out;
	bool without_acks;
	bool is_interrupted;	/* gdb has sent Ctrl-C. Whoever obeys it clears this. */
	bool is_broken;
	bool owes_reply;
	uint64_t last_sign;	/* when gdb last heard from us, in ms */
	size_t taken;
	size_t filled;
	char input[4096];
	struct vector sent;	/* the last packet, in case gdb asks again */
	char packet[PACKET_MAX + 1];
};

/* From now on SIGTERM, SIGHUP and SIGINT end every wait, so that the server can tidy up. */
void link_catch_signals(void);
bool link_is_signalled(void);
/* Until @fd can be read. False if one of those signals came instead. */
bool link_wait(int fd);

void link_begin(struct link *link, int in, int out);
/*
 * Waits for a request, which is then the string in @link->packet. Returns 1, or 0 at the end, or
 * -EBADMSG for one that is too long or garbled. Only writes hold binary data, so a NUL cuts it.
 */
int link_receive(struct link *link);
void link_send(struct link *link, const char *contents, size_t size);
/* Text for gdb's console, while it waits for a stop or for a monitor command */
void link_print(struct link *link, const char *text);
/* During long work: notices Ctrl-C, and keeps gdb from timing out. False if gdb has gone. */
bool link_attend(struct link *link);

#endif
