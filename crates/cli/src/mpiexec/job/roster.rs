//! What the supervisor knows of a crew's ranks, wherever they run. It does no I/O.

use std::cell::Cell;
use std::collections::BTreeMap;

use tutti_boot::picture::Sighting;

use crate::mpiexec::link::{ALL_WORLDS, End, Order};

pub struct Roster {
    /// Once the job is being ended, telling ranks of each other's end would only bury its cause under their errors.
    is_silent: bool,
    seats: Vec<Seat>,
    nodes: usize,
    /// How many worlds the nodes have been told to open.
    worlds: u32,
    /// The records of each world that not all nodes have opened yet, by node.
    tables: BTreeMap<u32, BTreeMap<usize, String>>,
    has_started: bool,
    ends: Vec<End>,
    last_question: Cell<u32>,
    last_question_sent: u32,
    /// For every node of the crew.
    orders: Vec<Order>,
}

/// One rank's place in the job.
#[derive(Clone, Default)]
pub struct Seat {
    /// The process that is started for it has not ended.
    pub has_child: bool,
    pub has_member: bool,
    pub worlds_joined: u32,
    pub has_finalized: bool,
    /// At the latest question.
    pub seen: Sighting,
}

impl Roster {
    pub fn new(ranks: u32, nodes: usize) -> Self {
        Self {
            is_silent: false,
            seats: vec![Seat { has_child: true, ..Seat::default() }; ranks as usize],
            nodes,
            worlds: 1,
            tables: BTreeMap::new(),
            has_started: false,
            ends: Vec::new(),
            last_question: Cell::new(0),
            last_question_sent: 0,
            orders: Vec::new(),
        }
    }

    pub fn seat(&mut self, rank: u32) -> &mut Seat {
        &mut self.seats[rank as usize]
    }

    /// The ranks that have a living process, or are about to.
    pub fn running(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.seats).filter(|(_, seat)| !seat.is_over()).map(|(rank, _)| rank)
    }

    pub fn is_over(&self, rank: u32) -> bool {
        self.seats[rank as usize].is_over()
    }

    pub fn has_started(&self) -> bool {
        self.has_started
    }

    /// Ranks that have not been started never will be.
    pub fn fall_silent(&mut self) {
        self.is_silent = true;
        if !self.has_started {
            self.seats.fill(Seat::default());
        }
    }

    /// Ends the ranks at once, with no word to them of each other's end.
    pub fn kill(&mut self) {
        self.fall_silent();
        self.orders.push(Order::KillCrew);
    }

    pub fn want_world(&mut self, world: u32) {
        if world == self.worlds {
            self.worlds += 1;
            self.orders.push(Order::OpenWorld { world });
        }
    }

    pub fn take_record(&mut self, world: u32, node: usize, record: String) {
        let table = self.tables.entry(world).or_default();
        table.insert(node, record);
        if table.len() == self.nodes && (self.has_started || !self.is_silent) {
            self.has_started = true;
            let records = self.tables.remove(&world).into_iter().flat_map(BTreeMap::into_values).collect();
            self.orders.push(Order::Table { world, records });
        }
    }

    /// Tells the others that the rank has left the worlds that it joined, and all worlds if it has no process left.
    pub fn announce_end(&mut self, rank: u32) {
        let seat = &self.seats[rank as usize];
        let worlds = if seat.is_over() { ALL_WORLDS } else { seat.worlds_joined - u32::from(seat.has_member) };
        self.ends.extend((!self.is_silent).then_some(End { rank, worlds }));
    }

    /// Asks every rank what it waits for, and returns the question's number.
    pub fn ask(&self) -> u32 {
        self.last_question.update(|question| question + 1);
        self.last_question.get()
    }

    pub fn sightings(&self) -> impl Iterator<Item = Sighting> {
        self.seats.iter().map(|seat| match seat.has_member {
            true => seat.seen.clone(),
            false => Sighting {
                has_ended: seat.is_over(),
                has_opened_mpi: seat.has_finalized,
                state: seat.seen.state.filter(|_| seat.has_child),
                ..Sighting::default()
            },
        })
    }

    /// A question comes last: its answers count on the ends before it being known.
    pub fn take_orders(&mut self) -> Vec<Order> {
        let (mut orders, ends) = (std::mem::take(&mut self.orders), std::mem::take(&mut self.ends));
        orders.extend((!ends.is_empty() && !self.is_silent).then_some(Order::MarkEnded { ends }));
        let question = self.last_question.get();
        orders.extend(
            (std::mem::replace(&mut self.last_question_sent, question) != question).then_some(Order::Ask { question }),
        );
        orders
    }
}

impl Seat {
    fn is_over(&self) -> bool {
        !self.has_child && !self.has_member
    }
}
