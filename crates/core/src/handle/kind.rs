//! One marker type for each kind of handle.

use std::hash::Hash;

use super::PREDEFINED_END;
use crate::error::{Class, Error};

pub(super) const GENERATION_BITS: u32 = 5;
const REQUEST_TAG: u32 = 1 << 29;
const OBJECT_INDEX_BITS: u32 = 20;
const REQUEST_INDEX_BITS: u32 = 24;

pub trait Kind: Copy + Eq + Hash + 'static {
    const INFO: KindInfo;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KindInfo {
    /// What messages call an object of this kind.
    pub noun: &'static str,
    pub null_name: &'static str,
    /// The class of error for a bad handle.
    pub class: Class,
    pub null: u32,
    /// How many values, from `null` on, are reserved for predefined handles.
    pub reserved: u32,
    /// The bits above the generation.
    pub tag: u32,
    pub index_bits: u32,
}

macro_rules! kinds {
    ($($name:ident: $noun:literal, $null_name:literal = $null:literal + $reserved:literal, $class:ident, $tag:expr;)*) => {
        $(
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub enum $name {}

            impl Kind for $name {
                const INFO: KindInfo = KindInfo {
                    noun: $noun,
                    null_name: $null_name,
                    class: Class::$class,
                    null: $null,
                    reserved: $reserved,
                    tag: $tag,
                    index_bits: if $tag == REQUEST_TAG { REQUEST_INDEX_BITS } else { OBJECT_INDEX_BITS },
                };
            }
        )*
        const ALL: &[KindInfo] = &[$($name::INFO),*];
    };
}

const fn object_tag(number: u32) -> u32 {
    number << (OBJECT_INDEX_BITS + GENERATION_BITS)
}

kinds! {
    Comm: "communicator", "MPI_COMM_NULL" = 0x100 + 3, Comm, object_tag(1);
    Group: "group", "MPI_GROUP_NULL" = 0x108 + 2, Group, object_tag(2);
    Datatype: "datatype", "MPI_DATATYPE_NULL" = 0x200 + 0x100, Type, object_tag(3);
    Op: "reduction operation", "MPI_OP_NULL" = 0x20 + 0x20, Op, object_tag(4);
    Window: "window", "MPI_WIN_NULL" = 0x110 + 1, Win, object_tag(5);
    File: "file", "MPI_FILE_NULL" = 0x118 + 1, File, object_tag(6);
    Session: "session", "MPI_SESSION_NULL" = 0x120 + 1, Session, object_tag(7);
    Message: "message", "MPI_MESSAGE_NULL" = 0x128 + 2, Request, object_tag(8);
    Info: "info object", "MPI_INFO_NULL" = 0x130 + 2, Info, object_tag(9);
    Errhandler: "error handler", "MPI_ERRHANDLER_NULL" = 0x140 + 4, Errhandler, object_tag(10);
    Request: "request", "MPI_REQUEST_NULL" = 0x180 + 2, Request, REQUEST_TAG;
}

impl KindInfo {
    fn covers(&self, raw: u32) -> bool {
        let above_generation = u32::MAX << (self.index_bits + GENERATION_BITS);
        raw.wrapping_sub(self.null) < self.reserved || raw & above_generation == self.tag
    }

    /// `was_issued` says whether the handle's index has ever been in use.
    #[cold]
    #[inline(never)]
    pub(super) fn invalid(&self, raw: u32, was_issued: bool) -> Error {
        let noun = self.noun;
        let cause = match ALL.iter().find(|kind| kind.covers(raw)) {
            Some(kind) if raw == kind.null => format!("The {noun} is {}.", kind.null_name),
            Some(kind) if kind != self => {
                format!("The {noun} argument, {raw:#x}, is a handle of another kind ({}).", kind.noun)
            }
            Some(_) if matches!(raw, 0x101 | 0x102) => "MPI_COMM_WORLD and MPI_COMM_SELF exist only between MPI_Init \
                 and MPI_Finalize. In a session, use MPI_Comm_create_from_group."
                .to_owned(),
            Some(_) if raw < PREDEFINED_END => format!("The predefined {noun} {raw:#x} cannot be used here."),
            Some(_) if was_issued => format!("The {noun} {raw:#x} has already been freed."),
            _ => format!("The {noun} argument, {raw:#x}, is not a handle. Was it ever set?"),
        };
        Error::new(self.class, cause)
    }
}
