// SPDX-License-Identifier: GPL-2.0
/* References, base classes, and objects that are passed by their address. */
#include <string>

#ifdef __clang__
#define CALLED __attribute__((noinline, weak))
#else
#define CALLED __attribute__((noipa))
#endif

volatile long sink;

namespace shop {
enum class Unit : unsigned char { piece, crate = 200 };
int opened = 1999;

struct Empty {};
struct Priced { int cents; };
struct Item : Empty, Priced {
	static int made;
	Unit unit;

	int cost(int count) const;
};

struct Ticket {
	int number;

	explicit Ticket(int first);
	~Ticket();
};

CALLED int Item::cost(int count) const
{
	int each = cents;

	sink = each;
	return each * count;
}

CALLED Ticket::Ticket(int first) : number(first)
{
}

CALLED Ticket::~Ticket()
{
	sink = number;
}
}

using namespace shop;

CALLED Ticket next(Ticket last, int step)
{
	return Ticket(last.number + step);
}

CALLED Item cheaper(Empty, Item item, const int &by)
{
	item.cents -= by;
	return item;
}

CALLED long total(const Item &item, long &sum)
{
	for (int count = 1; count < 3; count++) {
		auto add = [&](int more) { sum += more; };

		add(item.cost(count));
	}
	return sum;
}

CALLED size_t length(const std::string &text)
{
	return text.size();
}

CALLED int refuse(int code)
{
	throw code;
}

int main(int argc, char **)
{
	Item item = { {}, { 250 }, Unit::crate };
	long sum = 1000;
	int by = 50;

	next(Ticket(41), argc);
	cheaper({}, item, by);
	total(item, sum);
	length("some words");
	try {
		refuse(3);
	} catch (int caught) {
		sink = caught;
	}
	return 0;
}
