#[gpustd::kernel]
fn nothing() {}

fn main() {
    let _: u32 = "text";
}
