// SPDX-License-Identifier: GPL-2.0
/*
 * A small server with a bug. For a request such as "3 Ada", one thread renames that customer,
 * and another then works out the customer's bill and answers.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CUSTOMERS	8
#define MINUTES		(200 * 24 * 60)
#define APART		__attribute__((noipa))

struct account {
	long balance;
};

struct customer {
	char name[16];
	struct account *account;
	long bills;
};

static struct customer customers[CUSTOMERS];
static struct customer *due;
static sem_t queued, done;
int renamed, rates[4] = { 1, 2, 5, 3 };

static APART void rename_customer(struct customer *customer, const char *name)
{
	memset(customer->name, 0, sizeof(customer->name));
	memcpy(customer->name, name, strcspn(name, "\n"));
	renamed++;
}

static APART long usage_of(long bill)
{
	long cents = 0;

	for (long minute = 0; minute < MINUTES; minute++)
		cents += rates[(bill + minute) & 3];
	return cents;
}

static APART void charge(struct customer *customer, long cents)
{
	customer->account->balance -= cents;
	printf("%.16s owes %ld\n", customer->name, -customer->account->balance);
}

static APART void bill_all(const char *office)
{
	while (!sem_wait(&queued)) {
		charge(due, usage_of(due->bills++));
		fflush(stdout);
		sem_post(&done);
	}
	perror(office);
}

static void *billing(void *office)
{
	pthread_setname_np(pthread_self(), "billing");
	bill_all(office);
	return NULL;
}

static APART void serve(void)
{
	char line[80], *name;

	while (fgets(line, sizeof(line), stdin)) {
		due = &customers[strtoul(line, &name, 10) % CUSTOMERS];
		rename_customer(due, name + strspn(name, " "));
		sem_post(&queued);
		sem_wait(&done);
	}
}

int main(void)
{
	pthread_t thread;

	for (int i = 0; i < CUSTOMERS; i++)
		customers[i].account = calloc(1, sizeof(struct account));
	sem_init(&queued, 0, 0);
	sem_init(&done, 0, 0);
	pthread_create(&thread, NULL, billing, strdup("north"));
	serve();
	return 0;
}
