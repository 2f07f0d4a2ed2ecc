// SPDX-License-Identifier: GPL-2.0
/* Functions whose lines and calls seem to disagree. folded_twin.c compiles the second half. */
extern volatile int total;
void other(void);

#ifndef SECOND_UNIT
volatile int total;

static __attribute__((noipa)) void twin(void)
{
	total++;
}

void uncalled(void)
{
	total = 0;
}

static inline void only_inlined(void)
{
	total += 2;
}
#else
static __attribute__((noipa)) void twin(void) { total--; }

void other(void)
{
	twin();
}
#endif

#ifndef SECOND_UNIT
void inlined_but_kept(void) { total += 3; }

int main(void)
{
	twin();
	only_inlined();
	inlined_but_kept();
	other();
	return 0;
}
#endif
