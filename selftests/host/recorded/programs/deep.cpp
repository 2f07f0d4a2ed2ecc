// SPDX-License-Identifier: GPL-2.0
#include <algorithm>
#include <functional>

#define SORT(pair) std::sort(pair, pair + 2, std::function<bool(int, int)>( \
	[](int a, int b) { return compare(&a, &b) < 0; }))

#include "deep.c"
