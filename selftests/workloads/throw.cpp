// SPDX-License-Identifier: GPL-2.0
// Unwinding returns to places that no call came from. With a number, that often and under a timer.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <sys/time.h>

static int destroyed;

struct Guard {
	~Guard() { destroyed++; }
};

extern "C" [[gnu::noipa]] void descend(int depth)
{
	Guard guard;

	if (!depth)
		throw std::runtime_error("bottom");
	descend(depth - 1);
}

static int throw_often(int rounds)
{
	const itimerval timer = { { 0, 10000 }, { 0, 10000 } };
	int caught = 0;

	std::signal(SIGALRM, [](int) {});
	setitimer(ITIMER_REAL, &timer, nullptr);
	for (int i = 0; i < rounds; i++) {
		try {
			descend(i % 4);
		} catch (const std::exception &) {
			caught++;
		}
	}
	std::printf("%d caught after %d destructors\n", caught, destroyed);
	return caught != rounds;
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return throw_often(std::atoi(argv[1]));
	for (int depth = 0; depth < 3; depth++) {
		try {
			descend(depth);
		} catch (const std::exception &error) {
			std::printf("%s after %d destructors\n", error.what(), destroyed);
		}
	}
	return destroyed != 6;
}
