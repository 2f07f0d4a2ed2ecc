// SPDX-License-Identifier: GPL-2.0
/*
 * requests COUNT: two threads serve COUNT requests each, of about 300,000 instructions.
 * A request fills a tree on the heap, and counts in a line that the threads share.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define KEYS	300

struct node {
	struct node *children[2];
	unsigned int key;
	char name[20];
};

static volatile long inserted[2];
static volatile int latest;
static int count;

static __attribute__((noipa)) struct node *insert(struct node *node, unsigned int key)
{
	if (node) {
		node->children[key > node->key] = insert(node->children[key > node->key], key);
		return node;
	}
	node = calloc(1, sizeof(*node));
	if (!node)
		abort();
	node->key = key;
	snprintf(node->name, sizeof(node->name), "%u", key);
	return node;
}

static __attribute__((noipa)) void release(struct node *node)
{
	if (!node)
		return;
	release(node->children[0]);
	release(node->children[1]);
	free(node);
}

static __attribute__((noipa)) void serve(int id, long worker)
{
	struct node *root = NULL;
	unsigned int seed = id;

	latest = id;
	for (int i = 0; i < KEYS; i++) {
		root = insert(root, rand_r(&seed));
		inserted[worker]++;
	}
	release(root);
}

static void *work(void *worker)
{
	for (int i = 0; i < count; i++)
		serve(2 * i + !!worker, !!worker);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t other;

	count = argc > 1 ? atoi(argv[1]) : 1;
	if (pthread_create(&other, NULL, work, &count))
		return 1;
	work(NULL);
	return pthread_join(other, NULL);
}
