// SPDX-License-Identifier: GPL-2.0
/* Recursion, a variable with several writers, tags, a sleep and a read. */
#include <fcntl.h>
#include <unistd.h>

#include <itrace/app.h>

#define APART	__attribute__((noipa))

static int balance;
static long history[8];
static char inbox[16384];

static APART int leaf(int n)
{
	return n & 1;
}

static int odd(int n);

static APART int even(int n)
{
	return n ? odd(n - 1) + leaf(n) : 0;
}

static APART int odd(int n)
{
	return n ? even(n - 1) + 1 : 0;
}

static APART int fib(int n)
{
	return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

static APART void deposit(int amount)
{
	balance += amount;	/* store */
}

static APART void pay_interest(void)
{
	deposit(7);		/* interest */
}

static APART void nap(void)
{
	usleep(200000);
}

int main(void)
{
	int zeroes = open("/dev/zero", O_RDONLY);

	itrace_tag(1);
	deposit(fib(12));
	itrace_tag(2);
	deposit(even(40));
	itrace_tag(0);
	pay_interest();		/* main */
	for (int i = 0; i < 8; i++)
		history[i] = balance;
	nap();
	return read(zeroes, inbox, sizeof(inbox)) != sizeof(inbox) || !history[3];
}
