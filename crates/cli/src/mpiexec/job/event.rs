//! What has woken the supervisor.

#[derive(Clone, Copy)]
pub enum Event {
    Signal,
    Singleton,
    Caller,
    Stranger(u32),
    Member(u32),
    ForeignMpi,
}

const KIND_SHIFT: u32 = 61;

impl Event {
    /// `crew` is the number of the crew that it concerns.
    pub fn token(self, crew: u32) -> u64 {
        let (kind, number) = match self {
            Self::Signal => (0, 0),
            Self::Singleton => (1, 0),
            Self::Caller => (2, 0),
            Self::Stranger(number) => (3, number),
            Self::Member(rank) => (4, rank),
            Self::ForeignMpi => (5, 0),
        };
        kind << KIND_SHIFT | u64::from(crew) << 32 | u64::from(number)
    }

    pub fn from_token(token: u64) -> (Self, u32) {
        let event = match token >> KIND_SHIFT {
            0 => Self::Signal,
            1 => Self::Singleton,
            2 => Self::Caller,
            3 => Self::Stranger(token as u32),
            4 => Self::Member(token as u32),
            _ => Self::ForeignMpi,
        };
        (event, ((token % (1 << KIND_SHIFT)) >> 32) as u32)
    }
}
