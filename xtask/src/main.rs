//! Builds, installs, runs and tests Tutti.
fn main() {}
