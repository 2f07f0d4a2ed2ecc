// SPDX-License-Identifier: GPL-2.0
// Calls a method of an object that is gone, or with an argument lets an exception escape.
#include <stdexcept>

struct Shape {
	virtual ~Shape() = default;
	virtual int sides() const { return 3; }
};

Shape *volatile shape;

static __attribute__((noinline)) void refuse()
{
	throw std::runtime_error("no such shape");	/* throw dies */
}

int main(int argc, char **)
{
	if (argc > 1)
		refuse();
	shape = new Shape;
	delete shape;	/* deleted */
	return shape->sides() + 1;	/* deleted dies */
}
