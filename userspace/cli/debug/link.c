// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "cli/debug/link.h"
#include "cli/debug/request.h"

#define CTRL_C		'\003'
#define ESCAPE		'}'
#define ESCAPED(byte)	((byte) ^ 0x20)
/* gdb waits two seconds for a reply. */
#define SIGN_INTERVAL_MS	700
#define PRINTED_MAX		1024

static const int ending_signals[] = { SIGTERM, SIGHUP, SIGINT };
static volatile sig_atomic_t is_signalled;

static void note_signal(int number)
{
	is_signalled = true;
}

void link_catch_signals(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++)
		sigaction(ending_signals[i], &(struct sigaction){ .sa_handler = note_signal }, NULL);
	signal(SIGPIPE, SIG_IGN);
}

bool link_is_signalled(void)
{
	return is_signalled;
}

bool link_wait(int fd)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };
	sigset_t endings, others;

	sigemptyset(&endings);
	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++)
		sigaddset(&endings, ending_signals[i]);
	pthread_sigmask(SIG_BLOCK, &endings, &others);
	while (!is_signalled && ppoll(&wanted, 1, NULL, &others) < 0 && errno == EINTR)
		;
	pthread_sigmask(SIG_SETMASK, &others, NULL);
	return !is_signalled;
}

static uint64_t now_in_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000) + now.tv_nsec / 1000000;
}

void link_begin(struct link *link, int in, int out)
{
	free(link->sent.items);
	*link = (struct link){ .in = in, .out = out, .last_sign = now_in_ms() };
}

static void put(struct link *link, const void *bytes, size_t size)
{
	link->is_broken = link->is_broken || write_all(link->out, bytes, size);
	link->last_sign = now_in_ms();
}

static bool fill(struct link *link)
{
	ssize_t size = read(link->in, link->input, sizeof(link->input));

	link->taken = 0;
	link->filled = MAX(size, 0);
	return size > 0;
}

/* -1 at the end */
static int next_byte(struct link *link)
{
	if (link->is_broken || (link->taken == link->filled && !(link_wait(link->in) && fill(link))))
		return -1;
	return (uint8_t)link->input[link->taken++];
}

static bool find_packet(struct link *link)
{
	for (;;) {
		int byte = next_byte(link);

		if (byte < 0 || byte == '$')
			return byte == '$';
		if (byte == CTRL_C)
			link->is_interrupted = true;
		else if (byte == '-' && !link->without_acks)
			put(link, link->sent.items, link->sent.count);
	}
}

/* Returns 1 if its checksum is right, 0 if not, and -1 at the end. */
static int read_packet(struct link *link, size_t *size)
{
	int byte, high, low;
	uint8_t sum = 0;

	for (*size = 0; (byte = next_byte(link)) != '#';) {
		if (byte < 0)
			return -1;
		if (*size < PACKET_MAX)
			link->packet[*size] = byte;
		*size = byte == '$' ? 0 : *size + 1;
		sum = byte == '$' ? 0 : sum + byte;
	}
	link->packet[MIN(*size, PACKET_MAX)] = '\0';
	high = next_byte(link);
	low = next_byte(link);
	if (low < 0)
		return -1;
	return hex_digit(high) == sum >> 4 && hex_digit(low) == (sum & 15);
}

int link_receive(struct link *link)
{
	size_t size;
	int result;

	link->owes_reply = false;
	do {
		result = find_packet(link) ? read_packet(link, &size) : -1;
		if (result < 0)
			return 0;
		if (!link->without_acks)
			put(link, result ? "+" : "-", 1);
	} while (!result && !link->without_acks);
	link->owes_reply = true;
	link->last_sign = now_in_ms();
	return result && size <= PACKET_MAX ? 1 : -EBADMSG;
}

void link_send(struct link *link, const char *contents, size_t size)
{
	uint8_t sum = 0;
	char *start, *at;

	link->sent.count = 0;
	start = need(vector_extend(&link->sent, 2 * size + sizeof("$#00"), 1));
	at = start;
	*at++ = '$';
	for (size_t i = 0; i < size; i++) {
		char byte = contents[i];

		if (byte == '$' || byte == '#' || byte == '*' || byte == ESCAPE) {
			*at++ = ESCAPE;
			sum += ESCAPE;
			byte = ESCAPED(byte);
		}
		*at++ = byte;
		sum += byte;
	}
	at += sprintf(at, "#%02x", sum);
	link->sent.count = at - start;
	put(link, start, link->sent.count);
}

void link_print(struct link *link, const char *text)
{
	while (*text) {
		char packet[2 * PRINTED_MAX + 2] = "O";
		size_t size = 1;

		while (*text && size < 2 * PRINTED_MAX)
			size += sprintf(packet + size, "%02x", (uint8_t)*text++);
		link_send(link, packet, size);
	}
}

bool link_attend(struct link *link)
{
	/* gdb ignores a notification that it does not know, and starts its wait again. */
	static const char sign[] = "%Busy:#dd";
	struct pollfd ends[] = { { .fd = link->in, .events = POLLIN }, { .fd = link->out } };

	if (link->in < 0)
		return !is_signalled;
	poll(ends, ARRAY_SIZE(ends), 0);
	link->is_broken |= !!(ends[1].revents & (POLLERR | POLLHUP));
	if (ends[0].revents & POLLIN && link->taken == link->filled)
		fill(link);
	for (; link->owes_reply && link->taken < link->filled; link->taken++) {
		if (link->input[link->taken] == CTRL_C)
			link->is_interrupted = true;
		else if (link->input[link->taken] != '+')
			break;
	}
	if ((link->owes_reply || link->taken < link->filled) &&
	    now_in_ms() - link->last_sign >= SIGN_INTERVAL_MS)
		put(link, sign, strlen(sign));
	return !link->is_broken && !is_signalled;
}
