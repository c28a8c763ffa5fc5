//! `touch` writes to one field of a vector's elements.
#[derive(Clone, Default)]
#[allow(dead_code)]
struct Point {
    x: u64,
    y: u64,
}

#[inline(never)]
fn touch(field: &mut u64) {
    *field = 1;
}

fn main() {
    let mut points = vec![Point::default(); 1000];
    for point in &mut points {
        touch(&mut point.y);
    }
}
