// SPDX-License-Identifier: GPL-2.0
#[derive(Clone, Copy)]
struct Size {
    width: u32,
    height: u32,
}

#[inline(never)]
fn area(name: &str, size: Size, scale: Option<u32>) -> u64 {
    name.len() as u64 + (size.width * size.height * scale.unwrap_or(1)) as u64
}

fn main() {
    let size = Size { width: 3, height: 4 };
    let sum = area("door", size, Some(10)) + area("lid", size, None);
    std::process::exit((sum != 139) as i32);
}
