//! Reduction operations, predefined and the user's.

mod reducer;

use std::rc::Rc;

use tutti_datatype::Operation;

pub use self::reducer::Reducer;
use crate::collective::short::LastKernel;
use crate::error::{Class, Error, Result};
use crate::handle::{DatatypeHandle, OpHandle, Table, kind};
use crate::process::Process;

#[derive(Default)]
pub struct State {
    pub(crate) table: Table<kind::Op, Rc<Op>>,
    pub(crate) last_kernel: LastKernel,
}

/// What an operation handle names.
pub enum Op {
    Predefined(Operation),
    User(Rc<UserOp>),
}

/// Computes `inout = input op inout`, given `input`, `inout`, a count and their datatype. It runs without the lock.
pub type UserFunction = Box<dyn Fn(*const u8, *mut u8, usize, DatatypeHandle)>;

pub struct UserOp {
    process: &'static Process,
    function: UserFunction,
    /// The largest count that the function's signature can carry.
    max_count: usize,
    commutative: bool,
}

/// The handle of a predefined operation.
#[inline]
pub const fn handle_of(operation: Operation) -> OpHandle {
    OpHandle::from_raw(operation as u32)
}

pub(crate) fn open(process: &Process) {
    for operation in Operation::ALL {
        process.ops.table.predefine(handle_of(operation), Rc::new(Op::Predefined(operation)));
    }
}

/// Frees the operations that the program left behind.
pub(crate) fn close(process: &Process) -> Result<()> {
    process.ops.table.drain();
    Ok(())
}

impl Op {
    #[inline]
    pub fn predefined(&self) -> Option<Operation> {
        match self {
            Op::Predefined(operation) => Some(*operation),
            Op::User(_) => None,
        }
    }

    pub fn is_commutative(&self) -> bool {
        match self {
            Op::Predefined(operation) => operation.is_commutative(),
            Op::User(user) => user.commutative,
        }
    }
}

impl Process {
    #[inline(always)]
    pub fn op(&self, handle: OpHandle) -> Result<Rc<Op>> {
        self.ops.table.get(handle)
    }

    /// Longer vectors than `max_count` reach `function` in pieces.
    pub fn create_op(&self, function: UserFunction, max_count: usize, commutative: bool) -> Result<OpHandle> {
        let user = UserOp { process: self.forever(), function, max_count, commutative };
        self.ops.table.insert(Rc::new(Op::User(Rc::new(user))))
    }

    /// Gives an operation that `create_op` has just made another function.
    pub fn redefine_op(&self, handle: OpHandle, function: UserFunction, max_count: usize) -> Result<()> {
        let Op::User(old) = &*self.op(handle)? else { return Err(handle.invalid()) };
        let user = UserOp { process: self.forever(), function, max_count, commutative: old.commutative };
        self.ops.table.with_mut(handle, |op| *op = Rc::new(Op::User(Rc::new(user))))
    }

    /// Reductions in flight keep the operation.
    pub fn free_op(&self, handle: OpHandle) -> Result<()> {
        if let Some(operation) = self.op(handle)?.predefined() {
            return Err(Error::new(Class::Op, format!("{} is predefined, so it cannot be freed.", operation.name())));
        }
        self.ops.table.remove(handle).map(drop)
    }

    /// `MPI_Reduce_local`: sets `inout` to `input op inout`.
    ///
    /// # Safety
    /// Both buffers must hold `count` elements.
    pub unsafe fn reduce_local(
        &self,
        input: *const u8,
        inout: *mut u8,
        count: i64,
        datatype: DatatypeHandle,
        op: OpHandle,
    ) -> Result<()> {
        let (op, element) = (self.op(op)?, self.datatype(datatype)?);
        let reducer = op.reducer(&element, datatype)?;
        element.check_buffer(input, count)?;
        let count = element.check_buffer(inout, count)?;
        if input == inout && count * element.map.size() > 0 {
            return Err(Error::new(Class::Buffer, format!("inbuf and inoutbuf are both {input:p}; they must differ.")));
        }
        // SAFETY: the caller vouches for the buffers.
        unsafe { reducer.combine(input, inout, inout, count) };
        Ok(())
    }
}
