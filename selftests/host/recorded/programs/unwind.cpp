// SPDX-License-Identifier: GPL-2.0
// Exceptions that pass destructors and are thrown again.
#include "probe.h"

namespace shop {

struct Guard {
	FUNCTION ~Guard() { PROBE(); }
};

FUNCTION void fail(int code)
{
	if (code)
		throw code;
}

FUNCTION void guarded(int code)
{
	Guard guard;

	fail(code);
}

FUNCTION void again(int code)
{
	try {
		guarded(code);
	} catch (int) {
		PROBE();
		throw;
	}
}

FUNCTION void serve()
{
	for (int i = 0; i < 3; i++) {
		try {
			again(1);
		} catch (int) {
			PROBE();
		}
	}
}

}

int main()
{
	shop::serve();
	PROBE();
}
