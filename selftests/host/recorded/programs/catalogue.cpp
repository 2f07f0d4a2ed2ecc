// SPDX-License-Identifier: GPL-2.0
// Ordinary C++, nearly all of which is inlined. Its path depends on no address.
#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

namespace {

struct Shape {
	virtual ~Shape() = default;
	virtual long area() const = 0;
};

struct Square : Shape {
	explicit Square(long length) : side(length) {}
	long area() const override { return side * side; }
	long side;
};

unsigned next(unsigned &state)
{
	state = state * 1103515245 + 12345;
	return state >> 16;
}

} // namespace

int main()
{
	std::vector<std::unique_ptr<Shape>> shapes;
	std::map<std::string, long> totals;
	unsigned state = 1;

	for (int i = 0; i < 40; i++)
		shapes.push_back(std::make_unique<Square>(next(state) % 100));
	std::sort(shapes.begin(), shapes.end(),
		  [](const auto &a, const auto &b) { return a->area() < b->area(); });
	std::function<void(const Shape &)> add = [&](const Shape &shape) {
		totals[std::to_string(shape.area() % 13)] += shape.area();
	};
	for (const auto &shape : shapes)
		add(*shape);
	return !std::accumulate(totals.begin(), totals.end(), 0L,
				[](long sum, const auto &each) { return sum + each.second; });
}
