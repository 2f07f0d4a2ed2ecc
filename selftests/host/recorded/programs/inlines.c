// SPDX-License-Identifier: GPL-2.0
/* Each function makes a number of stores that tells it from the others. Build with -O2. */
#define INLINE	static inline __attribute__((always_inline))

static volatile int sink;

static __attribute__((noinline)) void called(void)
{
	sink = 1;
}

INLINE void inner(void)
{
	for (int i = 0; i < 100; i++)
		sink = i;
}

INLINE void middle(void)
{
	sink = 2;
	inner();
	called();
	sink = 3;
}

static __attribute__((noinline)) void outer(void)
{
	middle();
	sink = 4;
	inner();
	sink = 5;
}

int main(void)
{
	for (volatile int i = 0; i < 3; i++)
		outer();
	return 0;
}
