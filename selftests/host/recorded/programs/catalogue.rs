// SPDX-License-Identifier: GPL-2.0
// Ordinary Rust, nearly all of which is inlined. The path of run() depends on no address.
use std::collections::BTreeMap;

trait Shape {
    fn area(&self) -> u64;
}

struct Square(u64);

impl Shape for Square {
    fn area(&self) -> u64 {
        self.0 * self.0
    }
}

fn next(state: &mut u32) -> u64 {
    *state = state.wrapping_mul(1103515245).wrapping_add(12345);
    u64::from(*state >> 16)
}

#[inline(never)]
#[no_mangle]
fn run(count: usize) -> u64 {
    let mut state = 1;
    let mut shapes: Vec<Box<dyn Shape>> = (0..count)
        .map(|_| Box::new(Square(next(&mut state) % 100)) as Box<dyn Shape>)
        .collect();
    let mut totals = BTreeMap::new();

    shapes.sort_by_key(|shape| shape.area());
    for shape in &shapes {
        *totals.entry(format!("{}", shape.area() % 29)).or_insert(0) += shape.area();
    }
    totals.values().filter(|total| *total % 2 == 0).sum()
}

fn main() {
    let count = std::env::args().nth(1).map_or(30, |text| text.parse().unwrap());
    std::process::exit(i32::from(run(count) == 0));
}
