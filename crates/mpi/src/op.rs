#[derive(Default)]
pub struct State {}
