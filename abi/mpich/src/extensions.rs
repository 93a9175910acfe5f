//! The `MPIX_` functions of MPICH and Intel MPI. Binaries that bind at load time need them all to exist.

use std::ffi::{CString, c_char, c_void};
use std::ptr;

use tutti_capi::arguments::{CValue, OutSlot, array_length, enter, null_argument, read_string};
use tutti_capi::prelude::{Class, Error, Process, Result};
use tutti_core::errhandler::Subject;

use crate::c;
use crate::common::entry_points as mpi;

/// Exports each function under its name and its profiling name. The bodies are as unsafe as any entry point's.
macro_rules! exports {
    ($(fn $name:ident($($parameter:ident: $type:ty),*) -> $returns:ty $body:block)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("P", stringify!($name)))]
            unsafe extern "C-unwind" fn profiled($($parameter: $type),*) -> $returns $body

            #[unsafe(export_name = stringify!($name))]
            unsafe extern "C-unwind" fn plain($($parameter: $type),*) -> $returns {
                // SAFETY: the program's promises are the same for both.
                unsafe { profiled($($parameter),*) }
            }
        };
    )*};
}

/// Each declares its parameters up to the object whose error handler is called. A callee may leave the rest unread.
macro_rules! unsupported {
    ($($feature:literal { $($name:ident($($($skipped:ident)* => $subject:ident)?))* })*) => {$($(
        exports! {
            fn $name($($($skipped: usize,)* object: c::$subject)?) -> c::ErrorCode {
                $($(let _ = $skipped;)*)?
                let subject = [$(Subject::$subject(object.load()),)? Subject::None][0];
                call(stringify!($name), subject, |_| Err(lacking($feature)))
            }
        }
    )*)*};
}

fn call(name: &'static str, subject: Subject, handler: impl FnOnce(&Process) -> Result<()>) -> c::ErrorCode {
    CValue::store(enter(name, false, subject, handler))
}

fn lacking(feature: &str) -> Error {
    Error::new(Class::UnsupportedOperation, format!("Tutti does not have this extension of MPICH's ABI ({feature})."))
}

/// # Safety
/// `flag` is null or writable.
unsafe fn answer_no(flag: *mut i32, name: &str) -> Result<()> {
    // SAFETY: the caller vouches for the pointer.
    unsafe { OutSlot::new(flag, name) }?.get().set(false)
}

exports! {
    fn MPIX_Query_cuda_support() -> i32 { 0 }
    fn MPIX_Query_hip_support() -> i32 { 0 }
    fn MPIX_Query_ze_support() -> i32 { 0 }

    fn MPIX_GPU_query_support(gpu_type: i32, is_supported: *mut i32) -> c::ErrorCode {
        call("MPIX_GPU_query_support", Subject::None, |_| match gpu_type {
            // SAFETY: the program vouches for the pointer.
            0..=2 => unsafe { answer_no(is_supported, "is_supported") },
            _ => Err(Error::new(Class::Arg, format!("gpu_type is {gpu_type}, which is no MPIX_GPU_SUPPORT_ constant."))),
        })
    }

    fn MPIX_Comm_test_threadcomm(comm: c::Comm, flag: *mut i32) -> c::ErrorCode {
        call("MPIX_Comm_test_threadcomm", Subject::Comm(comm.load()), |process| {
            process.comm(comm.load())?;
            // SAFETY: the program vouches for the pointer.
            unsafe { answer_no(flag, "flag") }
        })
    }

    fn MPIX_Request_is_complete(request: c::Request) -> i32 {
        let mut flag = 0;
        // SAFETY: the flag is writable, and the status is ignored.
        unsafe { mpi::PMPI_Request_get_status(request, &mut flag, ptr::null_mut()) };
        flag
    }

    fn MPIX_Info_set_hex(info: c::Info, key: *const c_char, value: *const u8, value_size: i32) -> c::ErrorCode {
        call("MPIX_Info_set_hex", Subject::None, |process| {
            let len = array_length(value_size.into(), "value_size", Class::Arg)?;
            if value.is_null() {
                return Err(null_argument("value"));
            }
            // SAFETY: the program vouches for the key and for that many bytes.
            let (key, bytes) = unsafe { (read_string(key, "key")?, std::slice::from_raw_parts(value, len)) };
            let digits: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            tutti_capi::info::info_set(process, info.load(), key, &CString::new(digits).expect("digits are not NUL"))
        })
    }

    fn MPIX_Delete_error_class(class: c::ErrorCode) -> c::ErrorCode {
        call("MPIX_Delete_error_class", Subject::None, |process| process.codes.remove_class(class.load()))
    }

    fn MPIX_Delete_error_code(code: c::ErrorCode) -> c::ErrorCode {
        call("MPIX_Delete_error_code", Subject::None, |process| process.codes.remove_code(code.load()))
    }

    fn MPIX_Delete_error_string(code: c::ErrorCode) -> c::ErrorCode {
        call("MPIX_Delete_error_string", Subject::None, |process| process.codes.remove_text(code.load()))
    }

    // It has no way to fail, and its argument could only come from `MPIX_Async_start`.
    fn MPIX_Async_get_state() -> *mut c_void { ptr::null_mut() }
}

unsupported! {
    "fault tolerance" {
        MPIX_Comm_agree(=> Comm)
        MPIX_Comm_failure_ack(=> Comm)
        MPIX_Comm_failure_get_acked(=> Comm)
        MPIX_Comm_get_failed(=> Comm)
        MPIX_Comm_revoke(=> Comm)
        MPIX_Comm_shrink(=> Comm)
    }
    "streams" {
        MPIX_Allreduce_enqueue(sendbuf recvbuf count datatype op => Comm)
        MPIX_Allreduce_enqueue_c(sendbuf recvbuf count datatype op => Comm)
        MPIX_Comm_get_stream(=> Comm)
        MPIX_Irecv_enqueue(buf count datatype source tag => Comm)
        MPIX_Irecv_enqueue_c(buf count datatype source tag => Comm)
        MPIX_Isend_enqueue(buf count datatype dest tag => Comm)
        MPIX_Isend_enqueue_c(buf count datatype dest tag => Comm)
        MPIX_Recv_enqueue(buf count datatype source tag => Comm)
        MPIX_Recv_enqueue_c(buf count datatype source tag => Comm)
        MPIX_Send_enqueue(buf count datatype dest tag => Comm)
        MPIX_Send_enqueue_c(buf count datatype dest tag => Comm)
        MPIX_Start_progress_thread()
        MPIX_Stop_progress_thread()
        MPIX_Stream_comm_create(=> Comm)
        MPIX_Stream_comm_create_multiplex(=> Comm)
        MPIX_Stream_create()
        MPIX_Stream_free()
        MPIX_Stream_irecv(buf count datatype source tag => Comm)
        MPIX_Stream_irecv_c(buf count datatype source tag => Comm)
        MPIX_Stream_isend(buf count datatype dest tag => Comm)
        MPIX_Stream_isend_c(buf count datatype dest tag => Comm)
        MPIX_Stream_progress()
        MPIX_Stream_recv(buf count datatype source tag => Comm)
        MPIX_Stream_recv_c(buf count datatype source tag => Comm)
        MPIX_Stream_send(buf count datatype dest tag => Comm)
        MPIX_Stream_send_c(buf count datatype dest tag => Comm)
        MPIX_Wait_enqueue()
        MPIX_Waitall_enqueue()
    }
    "communicators of threads" {
        MPIX_Threadcomm_finish(=> Comm)
        MPIX_Threadcomm_free()
        MPIX_Threadcomm_init(=> Comm)
        MPIX_Threadcomm_start(=> Comm)
    }
    "callbacks that the library polls" {
        MPIX_Async_spawn()
        MPIX_Async_start()
        MPIX_Grequest_class_allocate()
        MPIX_Grequest_class_create()
        MPIX_Grequest_start()
    }
    "callbacks with a destructor" {
        MPIX_Comm_create_errhandler_x()
        MPIX_File_create_errhandler_x()
        MPIX_Op_create_x()
        MPIX_Session_create_errhandler_x()
        MPIX_Win_create_errhandler_x()
    }
    "datatypes as I/O vectors" {
        MPIX_Type_iov()
        MPIX_Type_iov_len()
    }
    "notified access to windows" {
        MPIX_Get_notify(origin count datatype rank disp target_count target_datatype index => Window)
        MPIX_Get_notify_c(origin count datatype rank disp target_count target_datatype index => Window)
        MPIX_Put_notify(origin count datatype rank disp target_count target_datatype index => Window)
        MPIX_Put_notify_c(origin count datatype rank disp target_count target_datatype index => Window)
        MPIX_Win_create_notify(=> Window)
        MPIX_Win_free_notify(=> Window)
        MPIX_Win_get_notify(=> Window)
        MPIX_Win_get_notify_request(=> Window)
        MPIX_Win_set_notify(=> Window)
    }
}
