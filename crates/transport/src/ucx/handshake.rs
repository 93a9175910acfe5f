//! How a pair moves from TCP to UCX.
//!
//! The two greet each other over TCP, between their first packets. So start-up exchanges nothing, no send waits for an
//! answer, and a pair of which one side has no UCX simply stays where it is.

use std::collections::VecDeque;

/// What one side tells the other, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Greeting {
    /// The payload is its worker's address.
    Address,
    /// It has an endpoint, so it can answer what arrives through UCX.
    Connected,
    /// Instead of that. The payload says why it has none.
    Refused,
    /// This is its last packet over TCP.
    Moved,
}

pub struct Pair {
    pub unsent: VecDeque<Greeting>,
    /// Known once the peer's address has come.
    pub connection: Option<Result<(), String>>,
    pub has_moved: bool,
    /// Packets through UCX.
    pub sent: u64,
    pub received: u64,
}

impl Greeting {
    pub fn from_word(word: u64) -> Option<Self> {
        [Self::Address, Self::Connected, Self::Refused, Self::Moved].into_iter().find(|&it| it as u64 == word)
    }
}

impl Default for Pair {
    fn default() -> Self {
        Self { unsent: [Greeting::Address].into(), connection: None, has_moved: false, sent: 0, received: 0 }
    }
}
