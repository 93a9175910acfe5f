//! The integers whose special values an older ABI chooses, converted by the names in its `constants.txt`.
//!
//! Each conversion is one to one. A bad value thus stays bad, and a program's own error codes come back unchanged.

use tutti_capi::arguments::CValue;

use crate::common::{neutral, own};

macro_rules! integer {
    ($name:ident, $load:expr, $store:expr) => {
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $name(pub i32);

        impl CValue<i32> for $name {
            #[inline(always)]
            fn load(self) -> i32 {
                $load(self.0)
            }

            #[inline(always)]
            fn store(value: i32) -> Self {
                Self($store(value))
            }
        }

        impl From<$name> for i32 {
            #[inline(always)]
            fn from(value: $name) -> i32 {
                value.0
            }
        }
    };
}

macro_rules! renumbering {
    ($from:ident, $to:ident: $($constant:ident)*) => {
        const { &Renumbering::new([$($from::$constant),*], [$($to::$constant),*]) }
    };
}

macro_rules! enumerations {
    ($($name:ident: $($constant:ident)*;)*) => {$(
        integer!(
            $name,
            |value| renumbering!(own, neutral: $($constant)*).apply(value),
            |value| renumbering!(neutral, own: $($constant)*).apply(value)
        );
    )*};
}

macro_rules! flags {
    ($($name:ident: $($constant:ident)*;)*) => {$(
        integer!(
            $name,
            |value| renumbering!(own, neutral: $($constant)*).apply_to_bits(value),
            |value| renumbering!(neutral, own: $($constant)*).apply_to_bits(value)
        );
    )*};
}

macro_rules! error_codes {
    ($($constant:ident)*) => {
        integer!(
            ErrorCode,
            |code| if code == 0 { 0 } else { load_error(code) },
            |code| if code == 0 { 0 } else { store_error(code) }
        );

        #[cold]
        fn load_error(code: i32) -> i32 {
            let code = move_last_code(code, own::MPI_ERR_LASTCODE, neutral::MPI_ERR_LASTCODE);
            renumbering!(own, neutral: $($constant)*).apply(code)
        }

        #[cold]
        fn store_error(code: i32) -> i32 {
            let code = renumbering!(neutral, own: $($constant)*).apply(code);
            move_last_code(code, neutral::MPI_ERR_LASTCODE, own::MPI_ERR_LASTCODE)
        }
    };
}

/// `MPI_UNDEFINED` is the same everywhere.
pub type Color = i32;
/// The core knows the ABI's default.
pub type DistributionArgument = i32;

enumerations! {
    Combiner: MPI_COMBINER_NAMED MPI_COMBINER_DUP MPI_COMBINER_CONTIGUOUS MPI_COMBINER_VECTOR MPI_COMBINER_HVECTOR
        MPI_COMBINER_INDEXED MPI_COMBINER_HINDEXED MPI_COMBINER_INDEXED_BLOCK MPI_COMBINER_HINDEXED_BLOCK
        MPI_COMBINER_STRUCT MPI_COMBINER_SUBARRAY MPI_COMBINER_DARRAY MPI_COMBINER_F90_REAL MPI_COMBINER_F90_COMPLEX
        MPI_COMBINER_F90_INTEGER MPI_COMBINER_RESIZED;
    Comparison: MPI_IDENT MPI_CONGRUENT MPI_SIMILAR MPI_UNEQUAL;
    Distribution: MPI_DISTRIBUTE_NONE MPI_DISTRIBUTE_BLOCK MPI_DISTRIBUTE_CYCLIC;
    Keyval: MPI_KEYVAL_INVALID MPI_TAG_UB MPI_IO MPI_HOST MPI_WTIME_IS_GLOBAL MPI_APPNUM MPI_LASTUSEDCODE
        MPI_UNIVERSE_SIZE MPI_WIN_BASE MPI_WIN_DISP_UNIT MPI_WIN_SIZE MPI_WIN_CREATE_FLAVOR MPI_WIN_MODEL;
    LockType: MPI_LOCK_EXCLUSIVE MPI_LOCK_SHARED;
    Order: MPI_ORDER_C MPI_ORDER_FORTRAN;
    Rank: MPI_ANY_SOURCE MPI_PROC_NULL MPI_ROOT;
    SplitType: MPI_COMM_TYPE_SHARED MPI_COMM_TYPE_HW_UNGUIDED MPI_COMM_TYPE_HW_GUIDED MPI_COMM_TYPE_RESOURCE_GUIDED;
    Tag: MPI_ANY_TAG;
    ThreadLevel: MPI_THREAD_SINGLE MPI_THREAD_FUNNELED MPI_THREAD_SERIALIZED MPI_THREAD_MULTIPLE;
    Topology: MPI_CART MPI_GRAPH MPI_DIST_GRAPH;
    Typeclass: MPI_TYPECLASS_INTEGER MPI_TYPECLASS_REAL MPI_TYPECLASS_COMPLEX;
    Whence: MPI_SEEK_CUR MPI_SEEK_END MPI_SEEK_SET;
}

flags! {
    AccessMode: MPI_MODE_APPEND MPI_MODE_CREATE MPI_MODE_DELETE_ON_CLOSE MPI_MODE_EXCL MPI_MODE_RDONLY MPI_MODE_RDWR
        MPI_MODE_SEQUENTIAL MPI_MODE_UNIQUE_OPEN MPI_MODE_WRONLY;
    Assertions: MPI_MODE_NOCHECK MPI_MODE_NOPRECEDE MPI_MODE_NOPUT MPI_MODE_NOSTORE MPI_MODE_NOSUCCEED;
}

error_codes! {
    MPI_ERR_BUFFER MPI_ERR_COUNT MPI_ERR_TYPE MPI_ERR_TAG MPI_ERR_COMM MPI_ERR_RANK MPI_ERR_REQUEST MPI_ERR_ROOT
    MPI_ERR_GROUP MPI_ERR_OP MPI_ERR_TOPOLOGY MPI_ERR_DIMS MPI_ERR_ARG MPI_ERR_UNKNOWN MPI_ERR_TRUNCATE MPI_ERR_OTHER
    MPI_ERR_INTERN MPI_ERR_PENDING MPI_ERR_IN_STATUS MPI_ERR_ACCESS MPI_ERR_AMODE MPI_ERR_ASSERT MPI_ERR_BAD_FILE
    MPI_ERR_BASE MPI_ERR_CONVERSION MPI_ERR_DISP MPI_ERR_DUP_DATAREP MPI_ERR_FILE_EXISTS MPI_ERR_FILE_IN_USE
    MPI_ERR_FILE MPI_ERR_INFO_KEY MPI_ERR_INFO_NOKEY MPI_ERR_INFO_VALUE MPI_ERR_INFO MPI_ERR_IO MPI_ERR_KEYVAL
    MPI_ERR_LOCKTYPE MPI_ERR_NAME MPI_ERR_NO_MEM MPI_ERR_NOT_SAME MPI_ERR_NO_SPACE MPI_ERR_NO_SUCH_FILE MPI_ERR_PORT
    MPI_ERR_QUOTA MPI_ERR_READ_ONLY MPI_ERR_RMA_ATTACH MPI_ERR_RMA_CONFLICT MPI_ERR_RMA_RANGE MPI_ERR_RMA_SHARED
    MPI_ERR_RMA_SYNC MPI_ERR_SERVICE MPI_ERR_SIZE MPI_ERR_SPAWN MPI_ERR_UNSUPPORTED_DATAREP
    MPI_ERR_UNSUPPORTED_OPERATION MPI_ERR_WIN MPI_ERR_RMA_FLAVOR MPI_ERR_PROC_ABORTED MPI_ERR_VALUE_TOO_LARGE
    MPI_ERR_SESSION MPI_ERR_ERRHANDLER MPI_ERR_ABI MPI_T_ERR_CANNOT_INIT MPI_T_ERR_NOT_ACCESSIBLE
    MPI_T_ERR_NOT_INITIALIZED MPI_T_ERR_NOT_SUPPORTED MPI_T_ERR_MEMORY MPI_T_ERR_INVALID MPI_T_ERR_INVALID_INDEX
    MPI_T_ERR_INVALID_ITEM MPI_T_ERR_INVALID_SESSION MPI_T_ERR_INVALID_HANDLE MPI_T_ERR_INVALID_NAME
    MPI_T_ERR_OUT_OF_HANDLES MPI_T_ERR_OUT_OF_SESSIONS MPI_T_ERR_CVAR_SET_NOT_NOW MPI_T_ERR_CVAR_SET_NEVER
    MPI_T_ERR_PVAR_NO_WRITE MPI_T_ERR_PVAR_NO_STARTSTOP MPI_T_ERR_PVAR_NO_ATOMIC
}

/// The `disp` of `MPI_File_set_view`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ViewDisplacement(pub i64);

impl CValue<i64> for ViewDisplacement {
    fn load(self) -> i64 {
        match self.0 {
            own::MPI_DISPLACEMENT_CURRENT => neutral::MPI_DISPLACEMENT_CURRENT,
            neutral::MPI_DISPLACEMENT_CURRENT => own::MPI_DISPLACEMENT_CURRENT,
            other => other,
        }
    }

    fn store(value: i64) -> Self {
        Self(Self(value).load())
    }
}

/// Turns each of `from` into its partner in `to`, and leaves alone what is in neither.
struct Renumbering<const N: usize> {
    from: [i32; N],
    to: [i32; N],
    lowest: i32,
    highest: i32,
}

impl<const N: usize> Renumbering<N> {
    const fn new(from: [i32; N], to: [i32; N]) -> Self {
        let (mut lowest, mut highest, mut index) = (i32::MAX, i32::MIN, 0);
        while index < 2 * N {
            let value = if index < N { from[index] } else { to[index - N] };
            lowest = if value < lowest { value } else { lowest };
            highest = if value > highest { value } else { highest };
            index += 1;
        }
        Self { from, to, lowest, highest }
    }

    /// An ordinary rank or tag costs one comparison.
    #[inline(always)]
    fn apply(&self, value: i32) -> i32 {
        if !(self.lowest..=self.highest).contains(&value) {
            return value;
        }
        std::hint::cold_path();
        match self.from.iter().position(|&from| from == value) {
            Some(index) => self.to[index],
            None => self.displace(value),
        }
    }

    /// A value that is special only in `to` takes one that `from` has left vacant.
    #[cold]
    #[inline(never)]
    fn displace(&self, mut value: i32) -> i32 {
        while let Some(index) = self.to.iter().position(|&to| to == value) {
            value = self.from[index];
        }
        value
    }

    /// For sets of flags that use the same bits in another order.
    #[inline(always)]
    fn apply_to_bits(&self, value: i32) -> i32 {
        let unknown = self.from.iter().fold(value, |rest, from| rest & !from);
        self.from.iter().zip(&self.to).fold(unknown, |bits, (from, to)| bits | if value & from != 0 { *to } else { 0 })
    }
}

/// Codes that a program adds follow `MPI_ERR_LASTCODE`. This rotates all that lies above the predefined classes.
fn move_last_code(code: i32, from: i32, to: i32) -> i32 {
    let first = from.min(to);
    if code < first {
        return code;
    }
    let len = i64::from(i32::MAX - first) + 1;
    first + (i64::from(code - first) + i64::from(to - from)).rem_euclid(len) as i32
}
