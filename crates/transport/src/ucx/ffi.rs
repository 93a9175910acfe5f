//! The part of `libucp` that is used here, as of UCX 1.13. Later versions append fields, which they read only when a
//! mask says so. A test compares all of this with the installed headers.

use std::ffi::{c_char, c_int, c_uint, c_void};

/// A context, worker, endpoint, request, key or the like.
pub type Handle = *mut c_void;
pub type Status = i8;
/// Null if the operation is complete, a negative [`Status`] if it has failed, and otherwise a request.
pub type Started = *mut c_void;

pub const API_VERSION: (c_uint, c_uint) = (1, 13);

macro_rules! constants {
    ($($name:ident: $type:ty = $value:expr;)*) => {
        $(pub const $name: $type = $value;)*
        #[cfg(test)]
        pub const CONSTANTS: &[(&str, i64)] = &[$((stringify!($name), $name as i64)),*];
    };
}

/// Every field is a number, a raw pointer or an optional function, so zeroes are valid.
macro_rules! structs {
    ($($name:ident = $c_name:literal { $($field:ident: $type:ty,)* })*) => {
        $(
            #[repr(C)]
            pub struct $name { $(pub $field: $type,)* }

            impl Default for $name {
                fn default() -> Self {
                    // SAFETY: see above.
                    unsafe { std::mem::zeroed() }
                }
            }
        )*
        /// The struct's name in C, the field's, its offset and its size.
        #[cfg(test)]
        pub const FIELDS: &[(&str, &str, usize, usize)] =
            &[$($(($c_name, stringify!($field), std::mem::offset_of!($name, $field), size_of::<$type>()),)*)*];
    };
}

constants! {
    UCS_OK: Status = 0;
    UCS_INPROGRESS: Status = 1;
    UCS_ERR_BUSY: Status = -15;
    UCS_ERR_LAST: Status = -100;
    UCS_THREAD_MODE_SERIALIZED: c_uint = 1;
    UCS_LOG_LEVEL_FATAL: c_uint = 0;
    UCS_LOG_FUNC_RC_STOP: c_uint = 0;
    UCS_LOG_FUNC_RC_CONTINUE: c_uint = 1;

    UCP_PARAM_FIELD_FEATURES: u64 = 1;
    UCP_PARAM_FIELD_ESTIMATED_NUM_EPS: u64 = 1 << 6;
    UCP_FEATURE_RMA: u64 = 1 << 1;
    UCP_FEATURE_AMO32: u64 = 1 << 2;
    UCP_FEATURE_AMO64: u64 = 1 << 3;
    UCP_FEATURE_WAKEUP: u64 = 1 << 4;
    UCP_FEATURE_AM: u64 = 1 << 6;

    UCP_WORKER_PARAM_FIELD_THREAD_MODE: u64 = 1;
    UCP_WORKER_PARAM_FIELD_FLAGS: u64 = 1 << 5;
    UCP_WORKER_FLAG_IGNORE_REQUEST_LEAK: u64 = 1;

    UCP_EP_PARAM_FIELD_REMOTE_ADDRESS: u64 = 1;
    UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE: u64 = 1 << 1;
    UCP_EP_PARAM_FIELD_ERR_HANDLER: u64 = 1 << 2;
    UCP_ERR_HANDLING_MODE_PEER: c_uint = 1;
    UCP_EP_CLOSE_FLAG_FORCE: u32 = 1;

    UCP_AM_HANDLER_PARAM_FIELD_ID: u64 = 1;
    UCP_AM_HANDLER_PARAM_FIELD_FLAGS: u64 = 1 << 1;
    UCP_AM_HANDLER_PARAM_FIELD_CB: u64 = 1 << 2;
    UCP_AM_HANDLER_PARAM_FIELD_ARG: u64 = 1 << 3;
    UCP_AM_FLAG_WHOLE_MSG: u32 = 1;
    UCP_AM_SEND_FLAG_EAGER: u32 = 1 << 1;
    UCP_AM_SEND_FLAG_RNDV: u32 = 1 << 2;
    UCP_AM_RECV_ATTR_FLAG_RNDV: u64 = 1 << 17;

    UCP_OP_ATTR_FIELD_CALLBACK: u32 = 1 << 1;
    UCP_OP_ATTR_FIELD_USER_DATA: u32 = 1 << 2;
    UCP_OP_ATTR_FIELD_DATATYPE: u32 = 1 << 3;
    UCP_OP_ATTR_FIELD_FLAGS: u32 = 1 << 4;
    UCP_OP_ATTR_FIELD_REPLY_BUFFER: u32 = 1 << 5;
    UCP_DATATYPE_CONTIG: u64 = 0;
    UCP_DATATYPE_SHIFT: u64 = 3;

    UCP_MEM_MAP_PARAM_FIELD_ADDRESS: u64 = 1;
    UCP_MEM_MAP_PARAM_FIELD_LENGTH: u64 = 1 << 1;
    UCP_ATOMIC_OP_ADD: c_uint = 0;
    UCP_ATOMIC_OP_SWAP: c_uint = 1;
    UCP_ATOMIC_OP_CSWAP: c_uint = 2;
    UCP_ATOMIC_OP_AND: c_uint = 3;
    UCP_ATOMIC_OP_OR: c_uint = 4;
    UCP_ATOMIC_OP_XOR: c_uint = 5;
}

pub type Arrived = unsafe extern "C" fn(Handle, *const c_void, usize, Handle, usize, *const ArrivalParams) -> Status;
pub type Broken = unsafe extern "C" fn(Handle, Handle, Status);
/// The arguments after the level are not needed.
pub type Logger = extern "C" fn(*const c_char, c_uint, *const c_char, c_uint) -> c_uint;

#[repr(C)]
pub struct ErrorHandler(pub Option<Broken>, pub Handle);

structs! {
    ContextParams = "ucp_params_t" {
        field_mask: u64,
        features: u64,
        request_size: usize,
        request_init: Handle,
        request_cleanup: Handle,
        tag_sender_mask: u64,
        mt_workers_shared: c_int,
        estimated_num_eps: usize,
        estimated_num_ppn: usize,
        name: *const c_char,
    }
    WorkerParams = "ucp_worker_params_t" {
        field_mask: u64,
        thread_mode: c_uint,
        cpu_mask: [u64; 16],
        events: c_uint,
        user_data: Handle,
        event_fd: c_int,
        flags: u64,
        name: *const c_char,
        am_alignment: usize,
        client_id: u64,
    }
    EndpointParams = "ucp_ep_params_t" {
        field_mask: u64,
        address: *const u8,
        err_mode: c_uint,
        err_handler: ErrorHandler,
        user_data: Handle,
        flags: c_uint,
        sockaddr: [usize; 2],
        conn_request: Handle,
        name: *const c_char,
        local_sockaddr: [usize; 2],
    }
    HandlerParams = "ucp_am_handler_param_t" {
        field_mask: u64,
        id: c_uint,
        flags: u32,
        cb: Option<Arrived>,
        arg: Handle,
    }
    ArrivalParams = "ucp_am_recv_param_t" {
        recv_attr: u64,
        reply_ep: Handle,
    }
    MapParams = "ucp_mem_map_params_t" {
        field_mask: u64,
        address: *mut u8,
        length: usize,
        flags: c_uint,
        prot: c_uint,
        memory_type: c_uint,
    }
    RequestParams = "ucp_request_param_t" {
        op_attr_mask: u32,
        flags: u32,
        request: Handle,
        cb: *const (),
        datatype: u64,
        user_data: Handle,
        reply_buffer: *mut u8,
        memory_type: c_uint,
        recv_info: Handle,
        memh: Handle,
    }
}

tutti_sys::functions! {
    pub struct Api {
        fn ucs_status_string(status: Status) -> *const c_char;
        fn ucs_log_push_handler(handler: Logger);
        fn ucp_get_version(major: *mut c_uint, minor: *mut c_uint, release: *mut c_uint);
        fn ucp_config_read(prefix: *const c_char, file: *const c_char, config: *mut Handle) -> Status;
        fn ucp_config_modify(config: Handle, name: *const c_char, value: *const c_char) -> Status;
        fn ucp_config_release(config: Handle);
        fn ucp_init_version(
            major: c_uint, minor: c_uint, params: *const ContextParams, config: Handle, context: *mut Handle,
        ) -> Status;
        fn ucp_cleanup(context: Handle);
        fn ucp_worker_create(context: Handle, params: *const WorkerParams, worker: *mut Handle) -> Status;
        fn ucp_worker_destroy(worker: Handle);
        fn ucp_worker_get_address(worker: Handle, address: *mut *mut u8, len: *mut usize) -> Status;
        fn ucp_worker_release_address(worker: Handle, address: *mut u8);
        fn ucp_worker_get_efd(worker: Handle, fd: *mut c_int) -> Status;
        fn ucp_worker_set_am_recv_handler(worker: Handle, params: *const HandlerParams) -> Status;
        fn ucp_worker_progress(worker: Handle) -> c_uint;
        fn ucp_worker_arm(worker: Handle) -> Status;
        fn ucp_ep_create(worker: Handle, params: *const EndpointParams, endpoint: *mut Handle) -> Status;
        fn ucp_ep_close_nbx(endpoint: Handle, params: *const RequestParams) -> Started;
        fn ucp_am_send_nbx(
            endpoint: Handle, id: c_uint, header: *const c_void, header_len: usize, data: *const u8, len: usize,
            params: *const RequestParams,
        ) -> Started;
        fn ucp_am_recv_data_nbx(
            worker: Handle, descriptor: Handle, place: *mut u8, len: usize, params: *const RequestParams,
        ) -> Started;
        fn ucp_am_data_release(worker: Handle, descriptor: Handle);
        fn ucp_request_free(request: Handle);
        fn ucp_mem_map(context: Handle, params: *const MapParams, memory: *mut Handle) -> Status;
        fn ucp_mem_unmap(context: Handle, memory: Handle) -> Status;
        fn ucp_rkey_pack(context: Handle, memory: Handle, packed: *mut *mut u8, len: *mut usize) -> Status;
        fn ucp_rkey_buffer_release(packed: *mut u8);
        fn ucp_ep_rkey_unpack(endpoint: Handle, packed: *const u8, key: *mut Handle) -> Status;
        fn ucp_rkey_destroy(key: Handle);
        fn ucp_put_nbx(
            endpoint: Handle, from: *const u8, len: usize, address: u64, key: Handle, params: *const RequestParams,
        ) -> Started;
        fn ucp_get_nbx(
            endpoint: Handle, to: *mut u8, len: usize, address: u64, key: Handle, params: *const RequestParams,
        ) -> Started;
        fn ucp_atomic_op_nbx(
            endpoint: Handle, code: c_uint, operand: *const u64, count: usize, address: u64, key: Handle,
            params: *const RequestParams,
        ) -> Started;
        fn ucp_ep_flush_nbx(endpoint: Handle, params: *const RequestParams) -> Started;
    }
}
