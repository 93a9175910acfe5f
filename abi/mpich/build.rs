#[path = "../common/build.rs"]
mod common;

fn main() -> std::io::Result<()> {
    common::build("mpich", include_str!("constants.txt"))
}
