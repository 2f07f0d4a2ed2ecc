// SPDX-License-Identifier: GPL-2.0
// A structure of which only some parts are ever stored, in memory that a trace cannot vouch for.
#include <new>

struct Base {
	int id;
};

struct Whole : Base {
	struct {
		long a, b;
	};
	int bits : 8;
	char name[8];
	int rows[2][2];
	Base nothing;
};

static void look(Whole &whole)
{
}

int main()
{
	char room[1 << 16];
	Whole *whole = new (room) Whole;

	whole->id = 7;
	whole->a = 1;
	whole->bits = -5;
	whole->name[0] = 'a';
	whole->name[1] = 'b';
	whole->rows[1][0] = 2;
	look(*whole);
}
