use std::hint::black_box;

#[inline(never)]
fn boxes() {
    for i in 0..100u64 {
        black_box(Box::new([i; 5]));
    }
}

#[inline(never)]
fn growing() {
    let mut bytes: Vec<u8> = black_box(Vec::with_capacity(100));
    bytes.reserve_exact(3000);
    black_box(bytes);
}

fn main() {
    boxes();
    growing();
}
