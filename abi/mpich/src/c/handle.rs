//! Handles. MPICH's predefined ones never have both top bits set, so all others are the core's with those bits added.

use std::marker::PhantomData;

use tutti_capi::arguments::CValue;
use tutti_core::handle::{DatatypeHandle, Handle, Kind, kind};

use crate::common::{neutral, own};

const CREATED: u32 = 0xc000_0000;

/// A predefined handle's value here and in the core.
type Pair = (u32, u32);

/// A kind of handle, with its predefined values.
pub trait Numbered: Kind {
    const PAIRS: &[Pair];

    #[inline(always)]
    fn find(value: u32) -> Option<u32> {
        Self::PAIRS.iter().find(|pair| pair.0 == value).map(|pair| pair.1)
    }
}

macro_rules! pairs {
    ($($name:ident)* $(, $more:expr)*) => { &[$((own::$name as u32, neutral::$name as u32),)* $($more),*] };
}

macro_rules! few {
    ($($kind:ident: $($name:ident)*;)*) => {$(
        impl Numbered for kind::$kind {
            const PAIRS: &[Pair] = pairs!($($name)*);
        }
    )*};
}

macro_rules! many {
    ($kind:ident: $($pairs:tt)*) => {
        impl Numbered for kind::$kind {
            const PAIRS: &[Pair] = pairs!($($pairs)*);

            #[inline(always)]
            fn find(value: u32) -> Option<u32> {
                static SLOTS: [Pair; 256] = by_slot(kind::$kind::PAIRS);
                let pair = &SLOTS[slot(value)];
                (pair.0 == value).then_some(pair.1)
            }
        }
    };
}

few! {
    Comm: MPI_COMM_WORLD MPI_COMM_SELF MPI_COMM_NULL;
    Errhandler: MPI_ERRHANDLER_NULL MPI_ERRORS_ARE_FATAL MPI_ERRORS_ABORT MPI_ERRORS_RETURN;
    File: MPI_FILE_NULL;
    Group: MPI_GROUP_NULL MPI_GROUP_EMPTY;
    Info: MPI_INFO_NULL MPI_INFO_ENV;
    Message: MPI_MESSAGE_NULL MPI_MESSAGE_NO_PROC;
    Request: MPI_REQUEST_NULL;
    Session: MPI_SESSION_NULL;
    Window: MPI_WIN_NULL;
}

many! {
    Op: MPI_OP_NULL MPI_SUM MPI_MIN MPI_MAX MPI_PROD MPI_BAND MPI_BOR MPI_BXOR MPI_LAND MPI_LOR MPI_LXOR MPI_MINLOC
        MPI_MAXLOC MPI_REPLACE MPI_NO_OP
}

many! {
    Datatype:
        MPI_DATATYPE_NULL MPI_AINT MPI_COUNT MPI_OFFSET MPI_PACKED MPI_SHORT MPI_INT MPI_LONG MPI_LONG_LONG
        MPI_UNSIGNED_SHORT MPI_UNSIGNED MPI_UNSIGNED_LONG MPI_UNSIGNED_LONG_LONG MPI_FLOAT MPI_C_FLOAT_COMPLEX
        MPI_CXX_FLOAT_COMPLEX MPI_DOUBLE MPI_C_DOUBLE_COMPLEX MPI_CXX_DOUBLE_COMPLEX MPI_LOGICAL MPI_INTEGER
        MPI_REAL MPI_COMPLEX MPI_DOUBLE_PRECISION MPI_DOUBLE_COMPLEX MPI_CHARACTER MPI_LONG_DOUBLE
        MPI_C_LONG_DOUBLE_COMPLEX MPI_CXX_LONG_DOUBLE_COMPLEX MPI_FLOAT_INT MPI_DOUBLE_INT MPI_LONG_INT MPI_2INT
        MPI_SHORT_INT MPI_LONG_DOUBLE_INT MPI_2REAL MPI_2DOUBLE_PRECISION MPI_2INTEGER MPI_C_BOOL MPI_CXX_BOOL
        MPI_WCHAR MPI_INT8_T MPI_UINT8_T MPI_CHAR MPI_SIGNED_CHAR MPI_UNSIGNED_CHAR MPI_BYTE MPI_INT16_T
        MPI_UINT16_T MPI_INT32_T MPI_UINT32_T MPI_INT64_T MPI_UINT64_T MPI_LOGICAL1 MPI_INTEGER1 MPI_LOGICAL2
        MPI_INTEGER2 MPI_REAL2 MPI_LOGICAL4 MPI_INTEGER4 MPI_REAL4 MPI_COMPLEX4 MPI_LOGICAL8 MPI_INTEGER8 MPI_REAL8
        MPI_COMPLEX8 MPI_LOGICAL16 MPI_INTEGER16 MPI_REAL16 MPI_COMPLEX16 MPI_COMPLEX32,
        (own::MPI_LB as u32, DatatypeHandle::LB.raw()),
        (own::MPI_UB as u32, DatatypeHandle::UB.raw()),
        (own::MPIX_C_FLOAT16 as u32, neutral::MPI_REAL2 as u32)
}

/// The top bit and the lowest seven tell the predefined handles of one kind apart.
#[inline(always)]
const fn slot(value: u32) -> usize {
    value.rotate_left(1) as u8 as usize
}

const fn by_slot(pairs: &[Pair]) -> [Pair; 256] {
    let (mut slots, mut index) = ([(0, 0); 256], 0);
    while index < pairs.len() {
        let place = &mut slots[slot(pairs[index].0)];
        assert!(place.0 == 0, "two predefined handles share a slot");
        *place = pairs[index];
        index += 1;
    }
    slots
}

/// A handle that C takes for an `int`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Int<K>(u32, PhantomData<K>);

impl<K: Numbered> CValue<Handle<K>> for Int<K> {
    #[inline(always)]
    fn load(self) -> Handle<K> {
        Handle::from_raw(match self.0 {
            CREATED.. => self.0 - CREATED,
            value => K::find(value).unwrap_or_else(|| not_a_handle(value)),
        })
    }

    #[inline(always)]
    fn store(handle: Handle<K>) -> Self {
        let predefined =
            if handle.is_predefined() { K::PAIRS.iter().find(|pair| pair.1 == handle.raw()) } else { None };
        Self(predefined.map_or(handle.raw() | CREATED, |pair| pair.0), PhantomData)
    }
}

/// A value that the core refuses. Where that is safe it is the program's own, for the message to show.
#[inline(always)]
fn not_a_handle(value: u32) -> u32 {
    std::hint::cold_path();
    if value == 0 || value & CREATED != 0 { value } else { u32::MAX }
}

/// A handle of any kind in Fortran, where it has the same value.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Fint(pub i32);

impl<K: Numbered> CValue<Handle<K>> for Fint {
    #[inline(always)]
    fn load(self) -> Handle<K> {
        Int::<K>(self.0.cast_unsigned(), PhantomData).load()
    }

    #[inline(always)]
    fn store(handle: Handle<K>) -> Self {
        Self(Int::<K>::store(handle).0.cast_signed())
    }
}

/// The one handle that C takes for a pointer.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct File(usize);

impl CValue<Handle<kind::File>> for File {
    fn load(self) -> Handle<kind::File> {
        Int::<kind::File>(self.0.try_into().unwrap_or(u32::MAX), PhantomData).load()
    }

    fn store(handle: Handle<kind::File>) -> Self {
        Self(Int::<kind::File>::store(handle).0 as usize)
    }
}
