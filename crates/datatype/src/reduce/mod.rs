//! The predefined reduction operations.

mod kernels;
mod loops;
mod reduction;

pub use kernels::kernel;
pub use reduction::Reduction;

/// Computes `out[i] = left[i] op right[i]` for `count` elements, which lie the basic type's extent apart.
///
/// `out` may equal either input but not otherwise overlap it. Pointers may be unaligned. A pair's padding is not touched.
pub type Kernel = unsafe fn(left: *const u8, right: *const u8, out: *mut u8, count: usize);

/// A predefined operation. The discriminant is its handle in the standard ABI. Integer arithmetic wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Operation {
    Sum = 0x21,
    Min = 0x22,
    Max = 0x23,
    Product = 0x24,
    BitAnd = 0x28,
    BitOr = 0x29,
    BitXor = 0x2a,
    LogicalAnd = 0x30,
    LogicalOr = 0x31,
    LogicalXor = 0x32,
    MinLocation = 0x38,
    MaxLocation = 0x39,
    /// Gives the right operand: in an accumulate, the left is the target's value and the right the origin's.
    Replace = 0x3c,
    /// Gives the left operand, and does not read the right.
    NoOp = 0x3d,
}

impl Operation {
    /// Every predefined operation.
    pub const ALL: [Operation; 14] = {
        use Operation::*;
        [
            Sum,
            Min,
            Max,
            Product,
            BitAnd,
            BitOr,
            BitXor,
            LogicalAnd,
            LogicalOr,
            LogicalXor,
            MinLocation,
            MaxLocation,
            Replace,
            NoOp,
        ]
    };

    /// The standard's name, such as `MPI_SUM`.
    pub const fn name(self) -> &'static str {
        match self {
            Operation::Sum => "MPI_SUM",
            Operation::Min => "MPI_MIN",
            Operation::Max => "MPI_MAX",
            Operation::Product => "MPI_PROD",
            Operation::BitAnd => "MPI_BAND",
            Operation::BitOr => "MPI_BOR",
            Operation::BitXor => "MPI_BXOR",
            Operation::LogicalAnd => "MPI_LAND",
            Operation::LogicalOr => "MPI_LOR",
            Operation::LogicalXor => "MPI_LXOR",
            Operation::MinLocation => "MPI_MINLOC",
            Operation::MaxLocation => "MPI_MAXLOC",
            Operation::Replace => "MPI_REPLACE",
            Operation::NoOp => "MPI_NO_OP",
        }
    }

    /// Whether the operands may be swapped. The two that may not are only for one-sided accumulates.
    pub const fn is_commutative(self) -> bool {
        !matches!(self, Operation::Replace | Operation::NoOp)
    }
}
