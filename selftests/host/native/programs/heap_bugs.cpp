// SPDX-License-Identifier: GPL-2.0
// Heap errors through each of C++'s operators. A comment names the kind of each.
#include <memory>
#include <new>
#include <string>
#include <unistd.h>
#include <vector>

#define BUG static __attribute__((noinline)) void

template <typename T> static inline T hide(T value)
{
	asm volatile("" : "+r"(value) : : "memory");
	return value;
}

struct Account {
	long links[2], balance;
};

struct alignas(64) Line {
	long links[2], balance;
};

static volatile long sink;

BUG use_after_delete()
{
	Account *plain = hide(new Account);
	Account *several = hide(new Account[4]);
	Account *quiet = hide(new (std::nothrow) Account);
	Line *aligned = hide(new Line);
	Line *lines = hide(new (std::nothrow) Line[3]);

	delete hide(plain);
	delete[] hide(several);
	operator delete(hide(quiet), std::nothrow);
	delete hide(aligned);
	delete[] hide(lines);
	sink = hide(plain)->balance;				/* use-after-free */
	sink = hide(several)[3].balance;			/* use-after-free */
	sink = hide(quiet)->balance;				/* use-after-free */
	sink = hide(aligned)->balance;				/* use-after-free */
	sink = hide(lines)[2].balance;				/* use-after-free */
}

BUG use_containers()
{
	std::vector<long> numbers(5);
	long *third = hide(&numbers[2]);
	auto owner = std::make_unique<Account>();
	Account *borrowed = hide(owner.get());

	numbers.resize(500);
	*third = 1;						/* use-after-free */
	owner.reset();
	sink = hide(borrowed)->balance;				/* use-after-free */
}

BUG overflow()
{
	char *text = hide(new char[19]);
	char *aligned = hide(new (std::align_val_t(64)) char[70]);

	text[19] = 0;						/* overflow */
	aligned[70] = 0;					/* overflow */
	delete[] hide(text);
	operator delete[](hide(aligned), std::align_val_t(64));
}

// A block that is known before the exception must still be known after it.
BUG survive_exception()
{
	char *text = hide(new char[35]);

	try {
		if (getenv("WITH_BAD_ALLOC"))
			hide(new char[hide(1L << 60)]);
		throw std::string(100, 'x');
	} catch (...) {
		text[35] = 0;					/* overflow */
	}
	delete[] hide(text);
}

int main()
{
	use_after_delete();
	use_containers();
	overflow();
	survive_exception();

	Account *account = hide(new Account);

	delete hide(account);
	delete hide(account);					/* double-free */
	_exit(0);
}
