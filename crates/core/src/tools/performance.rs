//! Performance variables: counts of what is sent, and the depths of the matching queues.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use tutti_engine::{Crossing, QueueDepths, Traffic};

use super::{at, bad_handle};
use crate::error::{Class, Error, Result};
use crate::process::Process;

pub struct Variable {
    pub name: &'static str,
    pub description: &'static str,
    measure: Measure,
}

#[derive(Clone, Copy)]
enum Measure {
    Messages(Traffic),
    Bytes(Traffic),
    NodeTransfers(Crossing),
    NodeBytes(Crossing),
    Depth(fn(QueueDepths) -> usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VariableClass {
    Level,
    Counter,
    Aggregate,
}

/// Which of a session's handles a call is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Selected {
    All,
    One(usize),
}

#[derive(Clone, Copy)]
pub enum Change {
    Start,
    Stop,
    Set(u64),
}

const fn measures(name: &'static str, measure: Measure, description: &'static str) -> Variable {
    Variable { name, description, measure }
}

#[rustfmt::skip]
pub static VARIABLES: [Variable; 17] = [
    measures("point_to_point_messages_sent", Measure::Messages(Traffic::PointToPoint), "Point-to-point sends begun."),
    measures("point_to_point_bytes_sent", Measure::Bytes(Traffic::PointToPoint), "Bytes in point-to-point sends."),
    measures("collective_messages_sent", Measure::Messages(Traffic::Collective), "Sends begun by collectives."),
    measures("collective_bytes_sent", Measure::Bytes(Traffic::Collective), "Bytes in the sends of collectives."),
    measures("one_sided_accesses", Measure::Messages(Traffic::OneSided), "One-sided accesses begun."),
    measures("one_sided_bytes", Measure::Bytes(Traffic::OneSided), "Bytes in one-sided accesses."),
    measures("posted_receives", Measure::Depth(|depths| depths.posted), "Receives that no message has matched."),
    measures("unexpected_messages", Measure::Depth(|depths| depths.unexpected), "Messages that no receive has matched."),
    measures("unexpected_bytes", Measure::Depth(|depths| depths.unexpected_payload),
        "The data held for those messages, as it counts against unexpected_payload_limit."),
    measures("node_transfers_within_l3", Measure::NodeTransfers(Crossing::Nothing),
        "Reads by xhc and acoll from a rank under the same L3 cache."),
    measures("node_bytes_within_l3", Measure::NodeBytes(Crossing::Nothing), "Bytes in node_transfers_within_l3."),
    measures("node_transfers_across_l3", Measure::NodeTransfers(Crossing::L3),
        "Reads by xhc and acoll from a rank under another L3 cache of this NUMA node."),
    measures("node_bytes_across_l3", Measure::NodeBytes(Crossing::L3), "Bytes in node_transfers_across_l3."),
    measures("node_transfers_across_numa", Measure::NodeTransfers(Crossing::Numa),
        "Reads by xhc and acoll from a rank on another NUMA node of this socket."),
    measures("node_bytes_across_numa", Measure::NodeBytes(Crossing::Numa), "Bytes in node_transfers_across_numa."),
    measures("node_transfers_across_socket", Measure::NodeTransfers(Crossing::Socket),
        "Reads by xhc and acoll from a rank on another socket."),
    measures("node_bytes_across_socket", Measure::NodeBytes(Crossing::Socket), "Bytes in node_transfers_across_socket."),
];

#[derive(Default)]
pub(super) struct State {
    sessions: RefCell<BTreeMap<usize, Session>>,
    /// By kind of traffic. They advance only while the engine has a meter, and only their differences are used.
    messages: [Cell<u64>; 3],
    bytes: [Cell<u64>; 3],
    /// Likewise, by what they cross.
    node_transfers: [Cell<u64>; 4],
    node_bytes: [Cell<u64>; 4],
}

type Session = BTreeMap<usize, Reading>;

/// What a handle stands for.
struct Reading {
    variable: &'static Variable,
    value: u64,
    /// While started: the process's total at the moment for which `value` holds.
    since: Option<u64>,
}

pub fn variable(index: i32) -> Result<&'static Variable> {
    at(&VARIABLES, index, "performance variables")
}

impl Variable {
    pub fn class(&self) -> VariableClass {
        match self.measure {
            Measure::Messages(_) | Measure::NodeTransfers(_) => VariableClass::Counter,
            Measure::Bytes(_) | Measure::NodeBytes(_) => VariableClass::Aggregate,
            Measure::Depth(_) => VariableClass::Level,
        }
    }

    /// A level is continuous and read-only. The others can be started, stopped, reset and written.
    pub fn is_level(&self) -> bool {
        self.class() == VariableClass::Level
    }
}

impl State {
    pub fn count(&self, traffic: Traffic, bytes: usize) {
        self.messages[traffic as usize].update(|total| total.wrapping_add(1));
        self.bytes[traffic as usize].update(|total| total.wrapping_add(bytes as u64));
    }

    pub fn count_node_transfer(&self, crossing: Crossing, bytes: usize) {
        self.node_transfers[crossing as usize].update(|total| total.wrapping_add(1));
        self.node_bytes[crossing as usize].update(|total| total.wrapping_add(bytes as u64));
    }

    pub fn is_counting(&self) -> bool {
        self.sessions.borrow().values().flat_map(Session::values).any(|reading| reading.since.is_some())
    }

    pub fn free_sessions(&self) {
        self.sessions.take();
    }
}

impl Reading {
    fn read(&self, process: &Process) -> u64 {
        match self.since {
            Some(since) => self.value.wrapping_add(self.total(process).wrapping_sub(since)),
            None if self.variable.is_level() => self.total(process),
            None => self.value,
        }
    }

    fn total(&self, process: &Process) -> u64 {
        let state = &process.tools.performance;
        match self.variable.measure {
            Measure::Messages(traffic) => state.messages[traffic as usize].get(),
            Measure::Bytes(traffic) => state.bytes[traffic as usize].get(),
            Measure::NodeTransfers(crossing) => state.node_transfers[crossing as usize].get(),
            Measure::NodeBytes(crossing) => state.node_bytes[crossing as usize].get(),
            Measure::Depth(pick) => process.engine.get().map_or(0, |engine| pick(engine.queue_depths()) as u64),
        }
    }

    fn change(&mut self, process: &Process, change: Change) -> Result<()> {
        if self.variable.is_level() {
            let class = if matches!(change, Change::Set(_)) { Class::ToolNoWrite } else { Class::ToolNoStartStop };
            return Err(Error::new(class, format!("{} is continuous and read-only.", self.variable.name)));
        }
        let total = self.total(process);
        (self.value, self.since) = match change {
            Change::Start => (self.read(process), Some(total)),
            Change::Stop => (self.read(process), None),
            Change::Set(value) => (value, self.since.and(Some(total))),
        };
        Ok(())
    }
}

impl Process {
    pub fn new_tool_session(&self) -> usize {
        let session = self.tools.new_handle();
        self.tools.performance.sessions.borrow_mut().insert(session, Session::new());
        session
    }

    pub fn free_tool_session(&self, session: usize) -> Result<()> {
        self.tools.performance.sessions.borrow_mut().remove(&session).ok_or_else(|| bad_session(session))?;
        self.attach_tools();
        Ok(())
    }

    pub fn new_reading(&self, session: usize, variable: &'static Variable) -> Result<usize> {
        self.in_tool_session(session, |readings| {
            let handle = self.tools.new_handle();
            readings.insert(handle, Reading { variable, value: 0, since: None });
            Ok(handle)
        })
    }

    pub fn free_reading(&self, session: usize, handle: Selected) -> Result<()> {
        self.in_tool_session(session, |readings| {
            readings.remove(&handle.single()?).map(drop).ok_or_else(|| handle.missing())
        })?;
        self.attach_tools();
        Ok(())
    }

    pub fn read_performance(&self, session: usize, handle: Selected) -> Result<u64> {
        self.in_tool_session(session, |readings| {
            Ok(readings.get(&handle.single()?).ok_or_else(|| handle.missing())?.read(self))
        })
    }

    /// With [`Selected::All`], variables that do not allow the change are passed over.
    pub fn change_performance(&self, session: usize, handles: Selected, change: Change) -> Result<()> {
        self.in_tool_session(session, |readings| match handles {
            Selected::One(handle) => readings.get_mut(&handle).ok_or_else(|| handles.missing())?.change(self, change),
            Selected::All => readings
                .values_mut()
                .filter(|reading| !reading.variable.is_level())
                .try_for_each(|reading| reading.change(self, change)),
        })?;
        self.attach_tools();
        Ok(())
    }

    fn in_tool_session<R>(&self, session: usize, work: impl FnOnce(&mut Session) -> Result<R>) -> Result<R> {
        work(self.tools.performance.sessions.borrow_mut().get_mut(&session).ok_or_else(|| bad_session(session))?)
    }
}

impl Selected {
    pub fn single(self) -> Result<usize> {
        if let Self::One(handle) = self { Ok(handle) } else { Err(self.missing()) }
    }

    fn missing(self) -> Error {
        match self {
            Self::One(handle) => bad_handle(handle, "performance variable of this session"),
            Self::All => Error::new(Class::ToolInvalidHandle, "This call cannot take MPI_T_PVAR_ALL_HANDLES."),
        }
    }
}

fn bad_session(session: usize) -> Error {
    Error::new(Class::ToolInvalidSession, format!("The handle {session:#x} names no session of performance variables."))
}
