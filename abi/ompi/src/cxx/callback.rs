//! Reductions, generalized requests and data representations written in C++.

use std::ffi::{c_char, c_void};

use tutti_capi::arguments::{CValue, enter, null_argument, read_string};
use tutti_capi::prelude::ConversionCallback;
use tutti_core::errhandler::Subject;
use tutti_core::error::{Result, SUCCESS};
use tutti_core::handle::FileHandle;

use super::object::{Class, Object};
use crate::c::{ConversionFn, Datatype, Op, Status};

type Pointer = *mut c_void;
type Reduction = extern "C-unwind" fn(*const u8, *mut u8, i32, &Object<Datatype>);

/// `MPI::Op::Init` gives this to `MPI_Op_create`, although it has a fifth argument, and then calls the next function.
#[unsafe(no_mangle)]
extern "C-unwind" fn ompi_mpi_cxx_op_intercept(
    input: *const u8,
    output: *mut u8,
    count: &i32,
    datatype: &Datatype,
    function: Reduction,
) {
    function(input, output, *count, &Object::holding(Class::Datatype, *datatype));
}

#[unsafe(no_mangle)]
extern "C-unwind" fn ompi_op_set_cxx_callback(op: Op, function: Option<Reduction>) {
    enter("MPI::Op::Init", true, Subject::None, |process| {
        let Some(function) = function else { return process.free_op(op.load()).and(Err(null_argument("function"))) };
        let call = move |input, output, count, datatype| {
            ompi_mpi_cxx_op_intercept(input, output, &(count as i32), &CValue::store(datatype), function);
        };
        process.redefine_op(op.load(), Box::new(call), i32::MAX as usize)
    });
}

/// What `MPI::Grequest::Start` passes as the extra state. It comes from `new`.
#[repr(C)]
struct Generalized {
    state: Pointer,
    query: Option<extern "C-unwind" fn(Pointer, &mut Object<Status>) -> i32>,
    free: Option<extern "C-unwind" fn(Pointer) -> i32>,
    cancel: Option<extern "C-unwind" fn(Pointer, bool) -> i32>,
}

#[unsafe(no_mangle)]
extern "C-unwind" fn ompi_mpi_cxx_grequest_query_fn_intercept(request: &Generalized, status: &mut Status) -> i32 {
    let mut object = Object::holding(Class::Status, *status);
    let code = request.query.map_or(SUCCESS, |query| query(request.state, &mut object));
    *status = object.value;
    code
}

#[unsafe(no_mangle)]
extern "C-unwind" fn ompi_mpi_cxx_grequest_cancel_fn_intercept(request: &Generalized, is_complete: i32) -> i32 {
    request.cancel.map_or(SUCCESS, |cancel| cancel(request.state, is_complete != 0))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn ompi_mpi_cxx_grequest_free_fn_intercept(request: *mut Generalized) -> i32 {
    // SAFETY: this is the last use of what `new` made, and `_ZdlPv` is `operator delete`.
    let Generalized { state, free, .. } = unsafe {
        let contents = request.read();
        let delete = libc::dlsym(libc::RTLD_DEFAULT, c"_ZdlPv".as_ptr());
        std::mem::transmute::<Pointer, Option<extern "C" fn(*mut Generalized)>>(delete).inspect(|it| it(request));
        contents
    };
    free.map_or(SUCCESS, |free| free(state))
}

type Extent = Option<extern "C-unwind" fn(&Object<Datatype>, &mut isize, Pointer)>;

#[repr(transparent)]
struct Conversion(Option<extern "C-unwind" fn(*mut u8, &mut Object<Datatype>, i32, *mut u8, i64, Pointer)>);

impl Conversion {
    fn wrap(self, _name: &str, state: Pointer) -> Result<ConversionCallback> {
        let Some(function) = self.0 else { return Ok(None) };
        Ok(Some(Box::new(move |native, datatype, count, stored, position| {
            function(native, &mut Object::new(Class::Datatype, datatype), count as i32, stored, position as i64, state);
            SUCCESS
        })))
    }
}

macro_rules! register_datarep {
    ($($read:ty, $write:ty: $name:ident;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name(name: *const c_char, read: $read, write: $write, extent: Extent, state: Pointer) {
            enter("MPI::Register_datarep", true, Subject::File(FileHandle::NULL), |process| {
                let function = extent.ok_or_else(|| null_argument("dtype_file_extent_fn"))?;
                let extent = Box::new(move |datatype| {
                    let mut extent = 0;
                    function(&Object::new(Class::Datatype, datatype), &mut extent, state);
                    (SUCCESS, extent)
                });
                let (read, write) = (read.wrap("read_conversion_fn", state)?, write.wrap("write_conversion_fn", state)?);
                // SAFETY: the program passes a string.
                let name = unsafe { read_string(name, "datarep") }?;
                tutti_capi::io::register_datarep(process, name, read, write, extent)
            });
        }
    )*};
}

register_datarep! {
    Conversion, Conversion:
    _ZN3MPI16Register_datarepEPKcPFvPvRNS_8DatatypeEiS2_xS2_ES6_PFvRKS3_RlS2_ES2_;
    ConversionFn<i32>, Conversion:
    _ZN3MPI16Register_datarepEPKcPFiPvP15ompi_datatype_tiS2_xS2_EPFvS2_RNS_8DatatypeEiS2_xS2_EPFvRKS7_RlS2_ES2_;
    Conversion, ConversionFn<i32>:
    _ZN3MPI16Register_datarepEPKcPFvPvRNS_8DatatypeEiS2_xS2_EPFiS2_P15ompi_datatype_tiS2_xS2_EPFvRKS3_RlS2_ES2_;
    ConversionFn<i32>, ConversionFn<i32>:
    _ZN3MPI16Register_datarepEPKcPFiPvP15ompi_datatype_tiS2_xS2_ES6_PFvRKNS_8DatatypeERlS2_ES2_;
}
