//! What the supervisor and a site say to each other. Each message goes with the number of the crew that it concerns.

use std::ffi::OsString;

use tutti_boot::naming::Errand;
use tutti_boot::picture::{Sighting, Survey};
use tutti_boot::protocol::Message;
use tutti_boot::spawn::{Introductions, Request};
use tutti_boot::{Field, Fields, records};

/// Declares enums that travel as the name of their variant and then its fields.
macro_rules! messages {
    ($($(#[$about:meta])* pub enum $name:ident {
        $($(#[$doc:meta])* $variant:ident $({ $($field:ident: $kind:ty),* })?,)*
    })*) => {$(
        $(#[$about])*
        #[derive(Clone, Debug, PartialEq)]
        pub enum $name { $($(#[$doc])* $variant $({ $($field: $kind),* })?,)* }

        impl Field for $name {
            fn write(&self, text: &mut String) {
                match self {$(
                    Self::$variant $({ $($field),* })? => {
                        text.push_str(concat!(stringify!($variant), "\0"));
                        $($($field.write(text);)*)?
                    }
                )*}
            }

            fn read(fields: &mut Fields<'_>) -> Option<Self> {
                match fields.next()? {
                    $(stringify!($variant) => Some(Self::$variant $({ $($field: Field::read(fields)?),* })?),)*
                    _ => None,
                }
            }
        }
    )*};
}

messages! {
    pub enum Order {
        /// Makes ready for a crew, and opens its first world.
        Prepare { share: Share },
        OpenWorld { world: u32 },
        /// Every node's record. That of the first world starts the ranks.
        Table { world: u32, records: Vec<String> },
        MarkEnded { ends: Vec<End> },
        /// Asks every rank what it waits for.
        Ask { question: u32 },
        /// For all who have asked to inspect the crew.
        Surveyed { survey: Survey },
        Spawned { ticket: u32, children: Introductions },
        NotSpawned { ticket: u32, reason: String },
        Named { ticket: u32, port: Option<OsString> },
        KillCrew,
        ForgetCrew,
        /// Tells the ranks that `mpiexec` is gone.
        HangUp,

        // The rest is for daemons only.

        /// Comes first, with the value of each parameter. The data is the secret, unless the daemon has it.
        Settings { site: u32, params: Vec<String> },
        /// With the time on the supervisor's clock, in nanoseconds.
        Beat { sent: u64 },
        Signal { number: i32 },
        /// The data is for the rank that reads. None means the end.
        Input,
        /// So much output has left `mpiexec`. A refused stream has no reader any more.
        Written { stream: Stream, bytes: u32, is_refused: bool },
        /// No more crews will come: send what is left and exit, once no process is left.
        Finish,
        KillAll,
    }

    pub enum Report {
        /// The record is empty in a job that needs no network.
        Opened { world: u32, record: String },
        WantsWorld { world: u32 },
        Failed { message: String, status: u32 },
        /// Follows `Failed`.
        Unstarted { ranks: Vec<u32> },
        /// A process has become the rank's member.
        Joined { rank: u32 },
        Said { rank: u32, pid: i32, message: Message },
        /// The member has closed its connection.
        Changed { rank: u32 },
        /// If the member is the process that was started for the rank, `Ended` follows.
        Left { rank: u32, pid: i32, is_in_mpi: bool, is_in_shmem: bool, has_finalized: bool, status_follows: bool },
        /// The process that was started for the rank has ended, with this result of `wait`.
        Ended { rank: u32, pid: i32, status: i32 },
        /// Answers `Ask` with what can be seen of the site's ranks without their help.
        Sighted { ranks: Vec<Sighting> },
        Inspect,
        Spawn { ticket: u32, request: Request },
        Name { ticket: u32, rank: u32, errand: Errand },

        // The rest is from daemons only.

        /// Answers `Beat`, and adds the time on the daemon's clock.
        Echo { sent: u64, answered: u64 },
        /// The data is what a rank has written. None means the end.
        Output { stream: Stream },
        WantsInput,
        /// The data is the rank's record for a profile, less the zeros at its end.
        Profiled { rank: u32 },
        Done,
    }
}

records! {
    /// A site's part of a crew.
    pub struct Share {
        /// Ascending.
        pub ranks: Vec<u32>,
        pub size: u32,
        pub universe_size: u32,
        /// The number of the first world. Those of the later ones follow from it.
        pub job: u32,
        /// Each rank's node, or nothing in a job that needs no network.
        pub node_of: Vec<u32>,
        /// `None` lets the site choose one that `tutti inspect` finds.
        pub socket_name: Option<String>,
        pub programs: Vec<Launch>,
        /// The environments come from another host, and lack what describes this one.
        pub is_away: bool,
        pub input_rank: Option<u32>,
        /// Present if the site has to place the ranks itself. The next two fields count otherwise.
        pub wishes: Option<String>,
        /// By seat.
        pub cpus: Option<Vec<Vec<u32>>>,
        pub is_crowded: bool,
        /// For spawned ranks, from their parent.
        pub greeting: Option<Vec<u64>>,
        pub is_profiled: bool,
    }

    /// One program of a crew.
    pub struct Launch {
        pub first_rank: u32,
        pub ranks: u32,
        pub app_number: u32,
        pub path: OsString,
        /// Present if the site has to look for the program.
        pub search_path: Option<OsString>,
        pub arguments: Vec<OsString>,
        /// As `NAME=VALUE`.
        pub environment: Vec<OsString>,
        pub directory: Option<OsString>,
    }

    pub struct End {
        pub rank: u32,
        /// How many worlds it has left. `ALL_WORLDS` if it has no process any more.
        pub worlds: u32,
    }

    pub struct Stream {
        pub rank: u32,
        pub is_errors: bool,
    }
}

pub const ALL_WORLDS: u32 = u32::MAX;

impl Report {
    /// Those that it is about.
    pub fn ranks(&self) -> &[u32] {
        match self {
            Self::Unstarted { ranks } => ranks,
            Self::Joined { rank }
            | Self::Name { rank, .. }
            | Self::Said { rank, .. }
            | Self::Changed { rank }
            | Self::Left { rank, .. }
            | Self::Ended { rank, .. }
            | Self::Output { stream: Stream { rank, .. } }
            | Self::Profiled { rank } => std::slice::from_ref(rank),
            _ => &[],
        }
    }
}

impl From<crate::fault::Fault> for Report {
    fn from(fault: crate::fault::Fault) -> Self {
        Self::Failed { message: fault.message, status: fault.status.into() }
    }
}

impl Share {
    /// The index of the program that the rank runs.
    pub fn program_index(&self, rank: u32) -> usize {
        self.programs.partition_point(|program| program.first_rank + program.ranks <= rank)
    }

    pub fn program(&self, rank: u32) -> &Launch {
        &self.programs[self.program_index(rank)]
    }
}

impl Stream {
    /// Differs between all streams of a job.
    pub fn key(&self, crew: u32) -> u64 {
        u64::from(crew) << 33 | u64::from(self.rank) << 1 | u64::from(self.is_errors)
    }
}
