//! An operation bound to a datatype, ready to combine vectors.

use std::rc::Rc;

use tutti_datatype::{Buffer, Operation, Reduction};

use super::{Op, UserOp};
use crate::datatype::{Type, basic_of};
use crate::error::{Class, Error, Result};
use crate::handle::DatatypeHandle;

/// It keeps the operation and the type, so the program may free their handles meanwhile.
#[derive(Clone)]
pub struct Reducer(Method);

#[derive(Clone)]
enum Method {
    Predefined(Reduction, Operation),
    User(UserReducer),
}

#[derive(Clone)]
struct UserReducer {
    op: Rc<UserOp>,
    datatype: Rc<Type>,
    handle: DatatypeHandle,
}

/// A unit of temporary memory that is aligned for any type.
#[repr(align(64))]
struct Line {
    _bytes: [u8; 64],
}

impl Op {
    /// Fails if the operation does not apply to the type, or is only for one-sided accumulates.
    #[inline]
    pub fn reducer(&self, datatype: &Rc<Type>, handle: DatatypeHandle) -> Result<Reducer> {
        let operation = match self {
            Op::Predefined(operation) => *operation,
            Op::User(op) => {
                return Ok(Reducer(Method::User(UserReducer { op: op.clone(), datatype: datatype.clone(), handle })));
            }
        };
        let reduction = match basic_of(handle) {
            _ if !operation.is_commutative() => None,
            Some(basic) => Reduction::basic(operation, basic),
            None => Reduction::new(operation, &datatype.map),
        };
        reduction
            .map(|reduction| Reducer(Method::Predefined(reduction, operation)))
            .ok_or_else(|| refusal(operation, datatype))
    }
}

#[cold]
#[inline(never)]
fn refusal(operation: Operation, datatype: &Type) -> Error {
    let (name, what) = (operation.name(), datatype.describe());
    let cause = match datatype.map.uniform() {
        _ if !operation.is_commutative() => format!("{name} is only for one-sided accumulates."),
        None => format!("{name} does not apply to {what}, which mixes predefined types. Use MPI_Op_create."),
        Some(basic) => format!("{name} does not apply to {}.", basic.name()),
    };
    Error::new(Class::Op, cause)
}

impl Reducer {
    #[inline]
    pub fn is_commutative(&self) -> bool {
        match &self.0 {
            Method::Predefined(..) => true,
            Method::User(user) => user.op.commutative,
        }
    }

    pub fn predefined(&self) -> Option<Operation> {
        if let Method::Predefined(_, operation) = self.0 { Some(operation) } else { None }
    }

    /// Sets `out` to `left op right`. A user's function runs without the lock, so the caller may hold no borrow.
    ///
    /// # Safety
    /// Each pointer must hold `count` elements. `out` may equal either input but not otherwise overlap it.
    #[inline]
    pub unsafe fn combine(&self, left: *const u8, right: *const u8, out: *mut u8, count: usize) {
        // SAFETY: both methods ask for the same as this one.
        unsafe {
            match &self.0 {
                Method::Predefined(reduction, _) => reduction.apply(left, right, out, count),
                Method::User(user) => user.combine(left, right, out, count),
            }
        }
    }
}

impl UserReducer {
    /// The user's function overwrites its right operand, so that operand is first put where the result belongs.
    /// Operands are never swapped: a commutative function may still break ties by side, and all ranks must agree.
    #[inline(never)]
    unsafe fn combine(&self, left: *const u8, right: *const u8, out: *mut u8, count: usize) {
        // SAFETY: every pointer passed holds `count` elements: the caller's, or the temporary ones below.
        let copy = |from: *const u8, to| unsafe {
            Buffer::new(from.cast_mut(), count, &self.datatype.map).copy_to(&Buffer::new(
                to,
                count,
                &self.datatype.map,
            ));
        };
        if right == out {
            self.call(left, out, count);
        } else if left != out {
            copy(right, out);
            self.call(left, out, count);
        } else {
            let (low, len) = self.datatype.map.span(count).expect("the operands exist, so their span is addressable");
            // The function may read and write whole C structs, whose padding lies outside the true bounds.
            let margin = self.datatype.map.extent().unsigned_abs().min(len.max(size_of::<Line>()));
            let start = (low - margin as isize) & -(align_of::<Line>() as isize);
            let mut memory = Vec::<Line>::with_capacity((len + 2 * margin) / size_of::<Line>() + 2);
            let temporary = memory.as_mut_ptr().cast::<u8>().wrapping_offset(start.wrapping_neg());
            copy(right, temporary);
            self.call(left, temporary, count);
            copy(temporary, out);
        }
    }

    fn call(&self, input: *const u8, inout: *mut u8, count: usize) {
        let UserOp { process, function, max_count, .. } = &*self.op;
        process.lend_datatype(&self.datatype, self.handle, |handle| {
            for done in (0..count).step_by(*max_count) {
                let offset = self.datatype.map.extent().wrapping_mul(done as isize);
                let piece = (count - done).min(*max_count);
                process
                    .unlocked(|| function(input.wrapping_offset(offset), inout.wrapping_offset(offset), piece, handle));
            }
        });
    }
}
