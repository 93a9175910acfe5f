//! The part of libpmix's interface that we use. Versions 4, 5 and 6 lay these types out alike.

use std::ffi::{CStr, c_char, c_int, c_void};

pub type Status = c_int;

pub const SUCCESS: Status = 0;
pub const ERR_UNREACH: Status = -25;
pub const ERR_LOST_CONNECTION: Status = -61;
pub const EVENT_ACTION_COMPLETE: Status = -334;

pub const RANK_WILDCARD: u32 = u32::MAX - 1;
pub const SCOPE_GLOBAL: u8 = 3;

const BOOL: u16 = 1;
const STRING: u16 = 3;
const UINT32: u16 = 14;
const BYTE_OBJECT: u16 = 27;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Proc {
    pub namespace: [c_char; 256],
    pub rank: u32,
}

#[repr(C)]
pub struct Value {
    kind: u16,
    data: Data,
}

#[repr(C)]
union Data {
    flag: bool,
    number: u32,
    /// A string has only the start.
    bytes: Bytes,
    widest: [usize; 3],
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Bytes {
    start: *mut c_char,
    len: usize,
}

#[repr(C)]
pub struct Info {
    key: [u8; 512],
    flags: u32,
    value: Value,
}

#[cfg(target_pointer_width = "64")]
const _: () = assert!(size_of::<Proc>() == 260 && size_of::<Value>() == 32 && size_of::<Info>() == 552);

/// A value in our own memory.
pub enum Found {
    Number(u32),
    Bytes(Vec<u8>),
    Other,
}

impl Value {
    /// It borrows `bytes`, which libpmix only reads.
    pub fn of_bytes(bytes: &[u8]) -> Self {
        let mut data = Data { widest: [0; 3] };
        data.bytes = Bytes { start: bytes.as_ptr().cast_mut().cast(), len: bytes.len() };
        Self { kind: BYTE_OBJECT, data }
    }

    /// Copies and frees it. Version 4 has no function for that, but all versions allocate with `malloc`.
    ///
    /// # Safety
    /// `value` comes from `PMIx_Get`, and is not used again.
    pub unsafe fn take(value: *mut Self) -> Found {
        // SAFETY: the kind says which member is set, and the value owns what that points to.
        unsafe {
            let Self { kind, data } = value.read();
            libc::free(value.cast());
            let bytes = match kind {
                UINT32 => return Found::Number(data.number),
                STRING if !data.bytes.start.is_null() => CStr::from_ptr(data.bytes.start).to_bytes().to_vec(),
                BYTE_OBJECT if !data.bytes.start.is_null() => {
                    std::slice::from_raw_parts(data.bytes.start.cast::<u8>(), data.bytes.len).to_vec()
                }
                _ => return Found::Other,
            };
            libc::free(data.bytes.start.cast());
            Found::Bytes(bytes)
        }
    }
}

impl Info {
    /// A directive that is switched on.
    pub fn flag(name: &str) -> Self {
        let (mut key, mut data) = ([0; 512], Data { widest: [0; 3] });
        key[..name.len()].copy_from_slice(name.as_bytes());
        data.flag = true;
        Self { key, flags: 0, value: Value { kind: BOOL, data } }
    }
}

pub type HandlerDone = unsafe extern "C" fn(Status, *mut Info, usize, *const c_void, *mut c_void, *mut c_void);
type Handler = unsafe extern "C" fn(
    usize,
    Status,
    *const Proc,
    *mut Info,
    usize,
    *mut Info,
    usize,
    Option<HandlerDone>,
    *mut c_void,
);

tutti_sys::functions! {
    #[derive(Clone, Copy)]
    #[allow(non_snake_case)]
    pub struct Api {
        fn PMIx_Get_version() -> *const c_char;
        fn PMIx_Error_string(status: Status) -> *const c_char;
        fn PMIx_Init(me: *mut Proc, directives: *mut Info, count: usize) -> Status;
        fn PMIx_Finalize(directives: *const Info, count: usize) -> Status;
        fn PMIx_Abort(status: c_int, message: *const c_char, victims: *mut Proc, count: usize) -> Status;
        fn PMIx_Put(scope: u8, key: *const c_char, value: *mut Value) -> Status;
        fn PMIx_Commit() -> Status;
        fn PMIx_Fence(members: *const Proc, member_count: usize, directives: *const Info, count: usize) -> Status;
        fn PMIx_Get(
            owner: *const Proc, key: *const c_char, directives: *const Info, count: usize, value: *mut *mut Value,
        ) -> Status;
        fn PMIx_Register_event_handler(
            codes: *mut Status, code_count: usize, directives: *mut Info, count: usize,
            handler: Handler, when_registered: *const c_void, token: *mut c_void,
        ) -> Status;
    }
}

impl Api {
    pub fn version(&self) -> String {
        // SAFETY: it returns a static string, and needs no `PMIx_Init`.
        unsafe { CStr::from_ptr((self.PMIx_Get_version)()) }.to_string_lossy().into()
    }

    pub fn name_of(&self, status: Status) -> String {
        // SAFETY: it returns a static string for any status, and needs no `PMIx_Init`.
        unsafe { CStr::from_ptr((self.PMIx_Error_string)(status)) }.to_string_lossy().into()
    }
}
