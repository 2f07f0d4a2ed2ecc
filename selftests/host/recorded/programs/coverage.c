// SPDX-License-Identifier: GPL-2.0
/* A comment "= N" says how often its line runs. */
static volatile int total;

static void never(void)
{
	total = 0;				/* = 0 */
}

static void add(int number)
{
	if (number % 4 == 0)			/* = 20 */
		total += number;		/* = 5 */
	else
		total--;			/* = 15 */
}

int main(void)
{
	for (int i = 0; i < 20; i++)		/* = 21 */
		add(i);				/* = 20 */
	if (total > 1000)			/* = 1 */
		never();			/* = 0 */
	return 0;				/* = 1 */
}
