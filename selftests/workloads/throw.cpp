// SPDX-License-Identifier: GPL-2.0
// Unwinding returns to places that no call came from.
#include <cstdio>
#include <stdexcept>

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

int main()
{
	for (int depth = 0; depth < 3; depth++) {
		try {
			descend(depth);
		} catch (const std::exception &error) {
			std::printf("%s after %d destructors\n", error.what(), destroyed);
		}
	}
	return destroyed != 6;
}
