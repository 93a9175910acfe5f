//! Error handlers written in C++, and `MPI::ERRORS_THROW_EXCEPTIONS`.

use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Once, OnceLock};
use std::{mem, ptr};

use tutti_capi::arguments::{CValue, enter, null_argument};
use tutti_core::errhandler::{Subject, report};
use tutti_core::error::Error;
use tutti_core::handle::{ErrhandlerHandle, kind};

use super::object::{Class, Object, Wrapped};
use super::predefined::{_ZN3MPI9mpi_errnoE as LATEST_CODE, _ZN3MPI23ERRORS_THROW_EXCEPTIONSE as THROW_EXCEPTIONS};
use crate::c::{Errhandler, ErrorCode, Opaque};
use crate::common::own::MPI_MAX_ERROR_STRING;

type Handler<K> = Option<unsafe extern "C-unwind" fn(*mut Object<Opaque<K>>, *mut ErrorCode, ...)>;

fn create<K: Wrapped + 'static>(call: &'static str, function: Handler<K>) -> Object<Errhandler> {
    let mut created = ErrhandlerHandle::NULL;
    enter(call, true, Subject::None, |process| {
        let function = function.ok_or_else(|| null_argument("function"))?;
        created = process.create_errhandler::<K>(Box::new(move |object, code| {
            let mut code: ErrorCode = CValue::store(code);
            // SAFETY: the program has promised this signature. The null ends the variable arguments.
            unsafe { function(&mut K::object(object), &mut code, ptr::null::<u8>()) };
            code.load()
        }))?;
        Ok(())
    });
    Object::new(Class::Errhandler, created)
}

macro_rules! creators {
    ($($name:ident: $kind:ident, $call:literal;)*) => {$(
        const _: () = {
            /// On x86-64, room for a result that has a destructor is the first argument, and is returned.
            #[cfg_attr(target_arch = "x86_64", unsafe(export_name = stringify!($name)))]
            extern "C-unwind" fn create_in(
                result: &mut mem::MaybeUninit<Object<Errhandler>>,
                function: Handler<kind::$kind>,
            ) -> &mut Object<Errhandler> {
                result.write(create($call, function))
            }

            /// On aarch64, its address is in `x8`.
            #[cfg(target_arch = "aarch64")]
            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            extern "C" fn $name() {
                std::arch::naked_asm!("mov x1, x0", "mov x0, x8", "b {}", sym create_in)
            }
        };
    )*};
}

creators! {
    _ZN3MPI4Comm17Create_errhandlerEPFvRS0_PizE: Comm, "MPI::Comm::Create_errhandler";
    _ZN3MPI3Win17Create_errhandlerEPFvRS0_PizE: Window, "MPI::Win::Create_errhandler";
    _ZN3MPI4File17Create_errhandlerEPFvRS0_PizE: File, "MPI::File::Create_errhandler";
}

/// `MPI::Init` calls this after `MPI_Init`.
#[unsafe(export_name = "_ZN3MPI20InitializeInterceptsEv")]
extern "C-unwind" fn create_throwing_handler() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        enter("MPI::Init", false, Subject::None, |process| {
            let handle = process.create_lasting_errhandler(Box::new(|_, code| throw(code)))?;
            // SAFETY: no thread may use the object before `MPI::Init` has returned, and it holds a handle.
            unsafe { (&raw mut THROW_EXCEPTIONS.value).cast::<Errhandler>().write(CValue::store(handle)) };
            Ok(())
        });
    });
}

/// `MPI::Exception`.
#[repr(C)]
struct Exception {
    code: i32,
    /// From `new[]`.
    text: *mut c_char,
    class: i32,
}

/// The parts of the program's C++ library that a `throw` needs.
struct Runtime {
    allocate_exception: extern "C" fn(usize) -> *mut Exception,
    throw: unsafe extern "C-unwind" fn(*mut Exception, &'static [usize; 2], unsafe extern "C" fn(*mut Exception)) -> !,
    new_array: extern "C-unwind" fn(usize) -> *mut c_char,
    delete_array: unsafe extern "C" fn(*mut c_char),
    /// A `std::type_info`. C++ matches these by the name that they hold.
    exception_type: [usize; 2],
}

fn runtime() -> Option<&'static Runtime> {
    /// # Safety
    /// `T` is the symbol's address or its type of function.
    unsafe fn find<T>(name: &CStr) -> Option<T> {
        // SAFETY: the name is a string, and the caller vouches for the type.
        unsafe {
            let address: *mut c_void = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
            (!address.is_null()).then(|| mem::transmute_copy(&address))
        }
    }
    static RUNTIME: OnceLock<Option<Runtime>> = OnceLock::new();
    // SAFETY: the Itanium C++ ABI fixes these names and types.
    let find_all = || unsafe {
        let class_type_functions = find::<*const usize>(c"_ZTVN10__cxxabiv117__class_type_infoE")?.add(2);
        Some(Runtime {
            allocate_exception: find(c"__cxa_allocate_exception")?,
            throw: find(c"__cxa_throw")?,
            new_array: find(c"_Znam")?,
            delete_array: find(c"_ZdaPv")?,
            exception_type: [class_type_functions as usize, c"N3MPI9ExceptionE".as_ptr() as usize],
        })
    };
    RUNTIME.get_or_init(find_all).as_ref()
}

fn throw(neutral_code: i32) -> ! {
    unsafe extern "C-unwind" {
        fn PMPI_Error_class(code: i32, class: *mut i32) -> i32;
        fn PMPI_Error_string(code: i32, text: *mut c_char, len: *mut i32) -> i32;
    }
    unsafe extern "C" fn destroy(exception: *mut Exception) {
        // SAFETY: C++ passes the exception that was thrown below.
        runtime().inspect(|runtime| unsafe { (runtime.delete_array)((*exception).text) });
    }
    let Some(runtime) = runtime() else {
        let cause = "MPI::Exception cannot be thrown, since the program has no shared C++ library.";
        report::fatal("MPI::ERRORS_THROW_EXCEPTIONS", &Error::from_code(neutral_code, cause))
    };
    let ErrorCode(code) = CValue::store(neutral_code);
    LATEST_CODE.store(code, Relaxed);
    let (text, mut class) = ((runtime.new_array)(MPI_MAX_ERROR_STRING as usize), code);
    // SAFETY: the text and the exception have the sizes that were asked for.
    unsafe {
        text.write_bytes(0, MPI_MAX_ERROR_STRING as usize);
        // A program may raise any number, and asking about an unknown one would raise again.
        if tutti_core::process::enter().codes.class_of(neutral_code).is_ok() {
            PMPI_Error_class(code, &mut class);
            PMPI_Error_string(code, text, &mut 0);
        }
        let exception = (runtime.allocate_exception)(size_of::<Exception>());
        exception.write(Exception { code, text, class });
        (runtime.throw)(exception, &runtime.exception_type, destroy)
    }
}
