//! What has woken the supervisor or a daemon.

#[derive(Clone, Copy)]
pub enum Event {
    Signal,
    Singleton,
    Caller,
    Stranger(u32),
    Member(u32),
    ForeignMpi,
    /// The link to this site has input or room.
    Link(u32),
    /// This starter of daemons has said something.
    Starter(u32),
    /// A daemon may be calling back.
    Callback,
    /// The ranks' input or output can move on.
    Streams,
    /// The scheduler of a simulation has ended.
    Scheduler,
}

const KIND_SHIFT: u32 = 60;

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
            Self::Link(site) => (6, site),
            Self::Starter(number) => (7, number),
            Self::Callback => (8, 0),
            Self::Streams => (9, 0),
            Self::Scheduler => (10, 0),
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
            5 => Self::ForeignMpi,
            6 => Self::Link(token as u32),
            7 => Self::Starter(token as u32),
            8 => Self::Callback,
            9 => Self::Streams,
            _ => Self::Scheduler,
        };
        (event, ((token % (1 << KIND_SHIFT)) >> 32) as u32)
    }
}
