// SPDX-License-Identifier: GPL-2.0
/* Four ways through memory: a matrix by rows and by columns, a linked list, and a sort. */
#define SIDE	192
#define NODES	4096
#define KEYS	12000
#define APART	__attribute__((noipa))
#define PAGED	__attribute__((aligned(4096)))

struct node {
	struct node *next;
	long payload[7];
};

static long matrix[SIDE][SIDE] PAGED;
static struct node nodes[NODES] PAGED;
static int keys[KEYS] PAGED;

static APART long by_rows(void)
{
	long sum = 0;

	for (int row = 0; row < SIDE; row++)
		for (int column = 0; column < SIDE; column++)
			sum += matrix[row][column];	/* by rows */
	return sum;
}

static APART long by_columns(void)
{
	long sum = 0;

	for (int column = 0; column < SIDE; column++)
		for (int row = 0; row < SIDE; row++)
			sum += matrix[row][column];	/* by columns */
	return sum;
}

static APART long along_list(const struct node *node)
{
	long sum = 0;

	for (int i = 0; i < 3 * NODES; i++) {
		sum += node->payload[0];		/* list */
		node = node->next;
	}
	return sum;
}

static APART void shell_sort(int *all, int count)
{
	for (int gap = count / 3; gap; gap = gap == 2 ? 1 : gap * 2 / 5) {
		for (int i = gap; i < count; i++) {
			int key = all[i], place = i;	/* sort */

			for (; place >= gap && all[place - gap] > key; place -= gap)
				all[place] = all[place - gap];
			all[place] = key;
		}
	}
}

static APART void prepare(void)
{
	unsigned int noise = 1;

	/* A full-period generator, so the list is one cycle with no stride. */
	for (int i = 0; i < NODES; i++)
		nodes[i].next = &nodes[(i * 1237 + 1) % NODES];
	for (int i = 0; i < KEYS; i++) {
		noise = noise * 1103515245 + 12345;
		keys[i] = noise >> 8;
	}
	matrix[1][2] = 3;
}

int main(void)
{
	long sum;

	prepare();
	sum = by_rows() + by_columns() + along_list(nodes);
	shell_sort(keys, KEYS);
	return sum != 6 || keys[0] > keys[1];
}
