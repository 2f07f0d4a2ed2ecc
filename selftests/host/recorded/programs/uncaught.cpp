// SPDX-License-Identifier: GPL-2.0
// An outer call of descend() catches one exception. Nothing catches the next.
#include <stdexcept>

#include "probe.h"

extern "C" __attribute__((noipa)) void descend(int depth)
{
	if (!depth)
		throw std::runtime_error("too deep");
	if (depth != 2) {
		descend(depth - 1);
		asm volatile("");
		return;
	}
	try {
		descend(depth - 1);
	} catch (...) {
		PROBE();
	}
}

int main()
{
	descend(3);
	descend(1);
	return 1;
}
