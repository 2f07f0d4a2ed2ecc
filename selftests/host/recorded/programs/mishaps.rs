// SPDX-License-Identifier: GPL-2.0
//! Follows a null pointer, or with an argument overflows its stack.
use std::ptr::{null_mut, read_volatile, write_volatile};

#[inline(never)]
fn forget(counter: &mut *mut i64) {
    unsafe { write_volatile(counter, null_mut()) } /* null */
}

#[inline(never)]
fn descend(depth: i64) -> i64 {
    let frame = [depth; 32];
    if unsafe { read_volatile(&frame[5]) } < 0 {
        return 0;
    }
    descend(depth + 1) + unsafe { read_volatile(&frame[7]) } /* recursion */
}

fn main() {
    let mut total = 0;
    let mut counter: *mut i64 = &mut total;

    if std::env::args().len() > 1 {
        descend(0);
    }
    forget(&mut counter);
    unsafe { *read_volatile(&counter) += 1 }
}
