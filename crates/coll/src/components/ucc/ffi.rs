//! The part of `ucc/api/ucc.h` that is used. UCC only ever appends to its structures.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fmt;
use std::mem::offset_of;

pub type Handle = *mut c_void;
pub type Status = c_int;

/// The oldest API that has all that is used here.
pub const API_VERSION: (u32, u32) = (1, 1);

macro_rules! constants {
    ($($name:ident: $type:ty = $value:expr;)*) => {
        $(pub const $name: $type = $value;)*
        const CONSTANTS: &[(&str, i64)] = &[$((concat!("UCC_", stringify!($name)), $name as i64)),*];
    };
}

constants! {
    OK: Status = 0;
    INPROGRESS: Status = 1;
    ERR_NOT_SUPPORTED: Status = -1;
    ERR_NOT_IMPLEMENTED: Status = -2;
    ERR_NO_MESSAGE: Status = -6;
    ERR_TIMED_OUT: Status = -8;
    LIB_PARAM_FIELD_THREAD_MODE: u64 = 1;
    THREAD_MULTIPLE: u32 = 2;
    TEAM_PARAM_FIELD_EP: u64 = 1 << 2;
    TEAM_PARAM_FIELD_EP_RANGE: u64 = 1 << 4;
    TEAM_PARAM_FIELD_OOB: u64 = 1 << 7;
    TEAM_PARAM_FIELD_ID: u64 = 1 << 11;
    COLLECTIVE_EP_RANGE_CONTIG: u32 = 0;
    MEMORY_TYPE_HOST: u32 = 0;
    COLL_ARGS_FIELD_FLAGS: u64 = 1;
    COLL_ARGS_FLAG_IN_PLACE: u64 = 1;
    COLL_ARGS_FLAG_COUNT_64BIT: u64 = 1 << 2;
    COLL_ARGS_FLAG_DISPLACEMENTS_64BIT: u64 = 1 << 3;
    COLL_ARGS_FLAG_CONTIG_DST_BUFFER: u64 = 1 << 5;
    COLL_TYPE_ALLGATHER: u32 = 1;
    COLL_TYPE_ALLGATHERV: u32 = 1 << 1;
    COLL_TYPE_ALLREDUCE: u32 = 1 << 2;
    COLL_TYPE_ALLTOALL: u32 = 1 << 3;
    COLL_TYPE_ALLTOALLV: u32 = 1 << 4;
    COLL_TYPE_BARRIER: u32 = 1 << 5;
    COLL_TYPE_BCAST: u32 = 1 << 6;
    COLL_TYPE_GATHER: u32 = 1 << 9;
    COLL_TYPE_GATHERV: u32 = 1 << 10;
    COLL_TYPE_REDUCE: u32 = 1 << 11;
    COLL_TYPE_REDUCE_SCATTER: u32 = 1 << 12;
    COLL_TYPE_REDUCE_SCATTERV: u32 = 1 << 13;
    COLL_TYPE_SCATTER: u32 = 1 << 14;
    COLL_TYPE_SCATTERV: u32 = 1 << 15;
    DT_INT8: u64 = 0;
    DT_INT16: u64 = 1 << 3;
    DT_INT32: u64 = 2 << 3;
    DT_INT64: u64 = 3 << 3;
    DT_UINT8: u64 = 5 << 3;
    DT_UINT16: u64 = 6 << 3;
    DT_UINT32: u64 = 7 << 3;
    DT_UINT64: u64 = 8 << 3;
    DT_FLOAT32: u64 = 11 << 3;
    DT_FLOAT64: u64 = 12 << 3;
    OP_SUM: u32 = 0;
    OP_PROD: u32 = 1;
    OP_MAX: u32 = 2;
    OP_MIN: u32 = 3;
    OP_LAND: u32 = 4;
    OP_LOR: u32 = 5;
    OP_BAND: u32 = 7;
    OP_BOR: u32 = 8;
    OP_BXOR: u32 = 9;
}

/// Fields that are only ever zero are arrays of words.
macro_rules! structures {
    ($($name:ident = $in_c:literal { $($field:ident: $type:ty),* $(,)? })*) => {
        $(
            #[repr(C)]
            #[derive(Clone, Copy, Default)]
            pub struct $name { $(pub $field: $type),* }
        )*

        /// C expressions over UCC's header, each with the value that is assumed for it.
        pub fn layouts() -> Vec<(String, i64)> {
            let mut facts: Vec<_> = CONSTANTS.iter().map(|&(name, value)| (name.to_owned(), value)).collect();
            $(
                facts.push((format!("sizeof({})", $in_c), size_of::<$name>() as i64));
                $(
                    let field = stringify!($field).trim_start_matches("r#");
                    facts.push((format!("offsetof({}, {field})", $in_c), offset_of!($name, $field) as i64));
                )*
            )*
            facts
        }
    };
}

structures! {
    LibParams = "ucc_lib_params_t" { mask: u64, thread_mode: u32, coll_types: u64, reduction_types: u64, sync_type: u32 }
    Oob = "ucc_oob_coll_t" {
        allgather: Option<unsafe extern "C" fn(Handle, Handle, usize, Handle, *mut Handle) -> Status>,
        req_test: Option<unsafe extern "C" fn(Handle) -> Status>,
        req_free: Option<unsafe extern "C" fn(Handle) -> Status>,
        coll_info: Handle,
        n_oob_eps: u32,
        oob_ep: u32,
    }
    ContextParams = "ucc_context_params_t" {
        mask: u64,
        r#type: u32,
        sync_type: u32,
        oob: Oob,
        ctx_id: u64,
        mem_params: [u64; 2],
    }
    TeamParams = "ucc_team_params_t" {
        mask: u64,
        flags: u64,
        ordering: u32,
        outstanding_colls: u64,
        ep: u64,
        ep_list: u64,
        ep_range: u32,
        team_size: u64,
        sync_type: u32,
        oob: Oob,
        p2p_conn: [u64; 5],
        mem_params: [u64; 2],
        ep_map: [u64; 4],
        id: u64,
    }
    Plain = "ucc_coll_buffer_info_t" { buffer: Handle, count: u64, datatype: u64, mem_type: u32 }
    Listed = "ucc_coll_buffer_info_v_t" {
        buffer: Handle,
        counts: *const usize,
        displacements: *const usize,
        datatype: u64,
        mem_type: u32,
    }
    Arguments = "ucc_coll_args_t" {
        mask: u64,
        coll_type: u32,
        src: Memory,
        dst: Memory,
        op: u32,
        flags: u64,
        root: u64,
        error_type: u32,
        tag: u16,
        global_work_buffer: u64,
        cb: [u64; 2],
        timeout: f64,
        active_set: [u64; 3],
        src_memh: u64,
        dst_memh: u64,
    }
    Request = "ucc_coll_req_t" { status: Status }
}

#[repr(C)]
#[derive(Clone, Copy)]
pub union Memory {
    pub plain: Plain,
    pub listed: Listed,
}

impl Default for Memory {
    fn default() -> Self {
        Self { listed: Listed::default() }
    }
}

tutti_sys::functions! {
    pub struct Api {
        fn ucc_get_version(major: *mut u32, minor: *mut u32, release: *mut u32);
        fn ucc_status_string(status: Status) -> *const c_char;
        fn ucc_lib_config_read(prefix: *const c_char, file: *const c_char, config: *mut Handle) -> Status;
        fn ucc_lib_config_release(config: Handle);
        fn ucc_init_version(major: u32, minor: u32, params: *const LibParams, config: Handle, lib: *mut Handle) -> Status;
        fn ucc_finalize(lib: Handle) -> Status;
        fn ucc_context_config_read(lib: Handle, file: *const c_char, config: *mut Handle) -> Status;
        fn ucc_context_config_modify(config: Handle, part: *const c_char, name: *const c_char, to: *const c_char) -> Status;
        fn ucc_context_config_release(config: Handle);
        fn ucc_context_create(lib: Handle, params: *const ContextParams, config: Handle, context: *mut Handle) -> Status;
        fn ucc_context_progress(context: Handle) -> Status;
        fn ucc_context_destroy(context: Handle) -> Status;
        fn ucc_team_create_post(contexts: *mut Handle, count: u32, params: *const TeamParams, team: *mut Handle) -> Status;
        fn ucc_team_create_test(team: Handle) -> Status;
        fn ucc_team_destroy(team: Handle) -> Status;
        fn ucc_collective_init(arguments: *mut Arguments, request: *mut *mut Request, team: Handle) -> Status;
        fn ucc_collective_post(request: *mut Request) -> Status;
        fn ucc_collective_finalize(request: *mut Request) -> Status;
    }
}

/// What UCC has refused, and why. Travels in [`Failure::Task`](tutti_engine::Failure::Task).
#[derive(Debug)]
pub struct UccFailure(pub(super) String);

impl fmt::Display for UccFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl From<std::io::Error> for UccFailure {
    fn from(cause: std::io::Error) -> Self {
        Self(cause.to_string())
    }
}

impl Api {
    pub fn version(&self) -> [u32; 3] {
        let [mut major, mut minor, mut release] = [0; 3];
        // SAFETY: it writes three numbers.
        unsafe { (self.ucc_get_version)(&mut major, &mut minor, &mut release) };
        [major, minor, release]
    }

    pub fn check(&self, what: &str, status: Status) -> Result<(), UccFailure> {
        if status >= OK {
            return Ok(());
        }
        // SAFETY: UCC has a static text for every status.
        let cause = unsafe { CStr::from_ptr((self.ucc_status_string)(status)) }.to_string_lossy();
        Err(UccFailure(format!("{what} has failed with status {status} ({cause})")))
    }
}
