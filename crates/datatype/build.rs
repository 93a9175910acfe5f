//! Compiles the arithmetic on the floating-point types that Rust lacks.

fn main() {
    println!("cargo::rerun-if-changed=src/wide.c");
    cc::Build::new().file("src/wide.c").flag("-fvisibility=hidden").compile("tutti_wide");
}
