// SPDX-License-Identifier: GPL-2.0
//! Follows a null pointer, or with an argument overflows its stack.
use std::hint::black_box;

#[inline(never)]
fn forget(counter: &mut *mut i64) {
    *counter = std::ptr::null_mut(); /* null */
}

#[inline(never)]
fn descend(depth: u64) -> u64 {
    let frame = black_box([depth; 32]);
    if black_box(false) { 0 } else { descend(depth + 1) + black_box(frame)[0] } /* recursion */
}

fn main() {
    let mut total = 0;
    let mut counter: *mut i64 = &mut total;

    if std::env::args().len() > 1 {
        descend(0);
    }
    forget(black_box(&mut counter));
    unsafe { *counter += 1 } /* bump dies */
}
