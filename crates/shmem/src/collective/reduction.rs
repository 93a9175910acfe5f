//! Reductions and scans.

use std::cell::RefCell;

use tutti_coll::{Allreduce, Combine, Reduction, Scan};
use tutti_core::error::Result;
use tutti_datatype::{Basic, Datatype, Kernel, Operation, kernel};

use super::board::{self, Board};
use super::{Among, Gathering, Source, check_source, gather};
use crate::call::{Call, bytes_of, invalid, run};
use crate::team::TeamHandle;
use crate::world::World;

/// The predefined types by their codes, each made at its first use.
#[derive(Default)]
pub(crate) struct Datatypes(RefCell<Vec<Option<Datatype>>>);

/// Arguments that have been checked: both arrays lie in symmetric memory.
#[derive(Clone, Copy)]
struct Operands {
    dest: *mut u8,
    source: *const u8,
    count: usize,
    len: usize,
    basic: Basic,
    operation: Operation,
}

struct Predefined(Kernel, Operation);

/// Every PE gets the same bits. `dest` may be `source`.
pub unsafe fn reduce(
    call: Call,
    among: Among,
    dest: *mut u8,
    source: *const u8,
    count: usize,
    basic: Basic,
    operation: Operation,
) -> i32 {
    run(call, |world| {
        let checked = || Operands::checked(world, dest, source, count, basic, operation);
        if let Some(board) = Board::of(world, among)
            && let operands @ Operands { len: 1..=board::MOST_BYTES, .. } = checked()?
        {
            return operands.reduce_on(world, board).map(|()| 0);
        }
        gather(world, among, |gathering| checked()?.run(gathering, Allreduce))
    })
}

/// Sums over the PEs up to this one. An exclusive scan leaves this one out, and gives the first PE zeros.
pub unsafe fn scan(
    call: Call,
    team: TeamHandle,
    dest: *mut u8,
    source: *const u8,
    count: usize,
    basic: Basic,
    exclusive: bool,
) -> i32 {
    run(call, |world| {
        gather(world, Among::Team(team), |gathering| {
            let operands = Operands::checked(world, dest, source, count, basic, Operation::Sum)?;
            operands.run(gathering, |reduction| Scan { reduction, exclusive })?;
            if exclusive && gathering.team.rank() == 0 && count > 0 {
                // SAFETY: the array has been checked.
                unsafe { dest.write_bytes(0, operands.len) };
            }
            Ok(())
        })
    })
}

impl Operands {
    #[inline(always)]
    fn checked(
        world: &World,
        dest: *mut u8,
        source: *const u8,
        count: usize,
        basic: Basic,
        operation: Operation,
    ) -> Result<Self> {
        let len = bytes_of(count, basic.extent())?;
        world.check_symmetric("dest", dest, len)?;
        check_source(world, source, len)?;
        Ok(Self { dest, source, count, len, basic, operation })
    }

    #[inline(always)]
    fn kernel(&self) -> Result<Kernel> {
        kernel(self.operation, self.basic).ok_or_else(|| invalid("The operation does not apply to this type."))
    }

    /// The operands must fit the board.
    #[inline(always)]
    fn reduce_on(&self, world: &'static World, board: &'static Board) -> Result<()> {
        let purpose = u16::from_le_bytes([self.basic as u8, self.operation as u8]);
        // SAFETY: the source has been checked.
        let round = unsafe { board.post(world, purpose, self.source, self.len) };
        // Looked up while the lines travel.
        let combine = self.kernel()?;
        round.complete(world)?;
        let mut folded = round.data(0);
        for rank in 1..board.size() {
            // SAFETY: every PE has posted `count` elements, and `dest` has been checked.
            unsafe { combine(folded, round.data(rank), self.dest, self.count) };
            folded = self.dest;
        }
        if board.size() == 1 {
            // SAFETY: as above.
            unsafe { self.dest.copy_from_nonoverlapping(folded, self.len) };
        }
        Ok(())
    }

    fn run<C: tutti_coll::Collective>(
        &self,
        gathering: &Gathering<'_>,
        collective: impl FnOnce(Reduction<Predefined>) -> C,
    ) -> Result<()> {
        let (datatype, combine) =
            (gathering.teams.datatypes.get(self.basic), Predefined(self.kernel()?, self.operation));
        // `coll` works in place, but not with any other overlap.
        let endangered = if self.source == self.dest { 0 } else { self.len };
        // SAFETY: both arrays have been checked, and a copy outlives the collective.
        unsafe {
            let source = Source::clear_of(self.dest, self.len, self.source, endangered);
            gathering.run(&collective(Reduction::new(source.address, self.dest, self.count, datatype, combine)))
        }
    }
}

impl Combine for Predefined {
    fn is_commutative(&self) -> bool {
        true
    }

    fn predefined(&self) -> Option<Operation> {
        Some(self.1)
    }

    unsafe fn combine(&self, left: *const u8, right: *const u8, out: *mut u8, count: usize) {
        // SAFETY: a kernel asks for the same as this method.
        unsafe { self.0(left, right, out, count) }
    }
}

impl Datatypes {
    #[inline]
    pub fn get(&self, basic: Basic) -> Datatype {
        let (mut made, code) = (self.0.borrow_mut(), basic as usize);
        if made.len() <= code {
            made.resize(code + 1, None);
        }
        made[code].get_or_insert_with(|| Datatype::basic(basic)).clone()
    }
}
