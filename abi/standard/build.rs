#[path = "../common/build.rs"]
mod common;

fn main() -> std::io::Result<()> {
    common::build("standard", include_str!("constants.txt"))
}
