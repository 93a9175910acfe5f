//! `MPI::COMM_WORLD`, `MPI::INT` and their kin. Executables copy these too.
#![allow(non_upper_case_globals, reason = "C++ chose the names")]

use super::object::{Class, Object};
use crate::objects;

macro_rules! predefined {
    ($($class:ident { $($name:ident = $object:ident,)* })*) => {
        $($(
            #[unsafe(no_mangle)]
            pub static mut $name: Object<*const u8> = Object::unbound(objects::$object.start());
        )*)*

        extern "C" fn bind_to_classes() {
            // SAFETY: the loader runs this before any code that uses the objects.
            unsafe { $($($name.functions = Class::$class.functions();)*)* }
        }
    };
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = bind_to_classes;

#[unsafe(no_mangle)]
static _ZN3MPI6BOTTOME: usize = 0;
#[unsafe(no_mangle)]
static _ZN3MPI8IN_PLACEE: usize = 1;
#[unsafe(no_mangle)]
static mut _ZN3MPI9ARGV_NULLE: usize = 0;
#[unsafe(no_mangle)]
static mut _ZN3MPI10ARGVS_NULLE: usize = 0;
/// The code of the latest `MPI::Exception`.
#[unsafe(no_mangle)]
pub static _ZN3MPI9mpi_errnoE: std::sync::atomic::AtomicI32 = std::sync::atomic::AtomicI32::new(0);

predefined! {
    Datatype {
        _ZN3MPI4CHARE = ompi_mpi_char,
        _ZN3MPI5SHORTE = ompi_mpi_short,
        _ZN3MPI3INTE = ompi_mpi_int,
        _ZN3MPI4LONGE = ompi_mpi_long,
        _ZN3MPI11SIGNED_CHARE = ompi_mpi_signed_char,
        _ZN3MPI13UNSIGNED_CHARE = ompi_mpi_unsigned_char,
        _ZN3MPI14UNSIGNED_SHORTE = ompi_mpi_unsigned_short,
        _ZN3MPI8UNSIGNEDE = ompi_mpi_unsigned,
        _ZN3MPI13UNSIGNED_LONGE = ompi_mpi_unsigned_long,
        _ZN3MPI5FLOATE = ompi_mpi_float,
        _ZN3MPI6DOUBLEE = ompi_mpi_double,
        _ZN3MPI11LONG_DOUBLEE = ompi_mpi_long_double,
        _ZN3MPI4BYTEE = ompi_mpi_byte,
        _ZN3MPI6PACKEDE = ompi_mpi_packed,
        _ZN3MPI5WCHARE = ompi_mpi_wchar,
        _ZN3MPI9FLOAT_INTE = ompi_mpi_float_int,
        _ZN3MPI10DOUBLE_INTE = ompi_mpi_double_int,
        _ZN3MPI8LONG_INTE = ompi_mpi_long_int,
        _ZN3MPI6TWOINTE = ompi_mpi_2int,
        _ZN3MPI9SHORT_INTE = ompi_mpi_short_int,
        _ZN3MPI15LONG_DOUBLE_INTE = ompi_mpi_longdbl_int,
        _ZN3MPI7INTEGERE = ompi_mpi_integer,
        _ZN3MPI4REALE = ompi_mpi_real,
        _ZN3MPI16DOUBLE_PRECISIONE = ompi_mpi_dblprec,
        _ZN3MPI9F_COMPLEXE = ompi_mpi_cplex,
        _ZN3MPI7LOGICALE = ompi_mpi_logical,
        _ZN3MPI9CHARACTERE = ompi_mpi_character,
        _ZN3MPI7TWOREALE = ompi_mpi_2real,
        _ZN3MPI19TWODOUBLE_PRECISIONE = ompi_mpi_2dblprec,
        _ZN3MPI10TWOINTEGERE = ompi_mpi_2integer,
        _ZN3MPI8INTEGER1E = ompi_mpi_integer1,
        _ZN3MPI8INTEGER2E = ompi_mpi_integer2,
        _ZN3MPI8INTEGER4E = ompi_mpi_integer4,
        _ZN3MPI5REAL2E = ompi_mpi_real2,
        _ZN3MPI5REAL4E = ompi_mpi_real4,
        _ZN3MPI5REAL8E = ompi_mpi_real8,
        _ZN3MPI9LONG_LONGE = ompi_mpi_long_long_int,
        _ZN3MPI13LONG_LONG_INTE = ompi_mpi_long_long_int,
        _ZN3MPI18UNSIGNED_LONG_LONGE = ompi_mpi_unsigned_long_long,
        _ZN3MPI4BOOLE = ompi_mpi_cxx_bool,
        _ZN3MPI7COMPLEXE = ompi_mpi_cxx_cplex,
        _ZN3MPI14DOUBLE_COMPLEXE = ompi_mpi_cxx_dblcplex,
        _ZN3MPI16F_DOUBLE_COMPLEXE = ompi_mpi_dblcplex,
        _ZN3MPI19LONG_DOUBLE_COMPLEXE = ompi_mpi_cxx_ldblcplex,
        _ZN3MPI13DATATYPE_NULLE = ompi_mpi_datatype_null,
    }
    Op {
        _ZN3MPI3MAXE = ompi_mpi_op_max,
        _ZN3MPI3MINE = ompi_mpi_op_min,
        _ZN3MPI3SUME = ompi_mpi_op_sum,
        _ZN3MPI4PRODE = ompi_mpi_op_prod,
        _ZN3MPI6MAXLOCE = ompi_mpi_op_maxloc,
        _ZN3MPI6MINLOCE = ompi_mpi_op_minloc,
        _ZN3MPI4BANDE = ompi_mpi_op_band,
        _ZN3MPI3BORE = ompi_mpi_op_bor,
        _ZN3MPI4BXORE = ompi_mpi_op_bxor,
        _ZN3MPI4LANDE = ompi_mpi_op_land,
        _ZN3MPI3LORE = ompi_mpi_op_lor,
        _ZN3MPI4LXORE = ompi_mpi_op_lxor,
        _ZN3MPI7REPLACEE = ompi_mpi_op_replace,
        _ZN3MPI7OP_NULLE = ompi_mpi_op_null,
    }
    Intracomm {
        _ZN3MPI10COMM_WORLDE = ompi_mpi_comm_world,
        _ZN3MPI9COMM_SELFE = ompi_mpi_comm_self,
    }
    CommNull {
        _ZN3MPI9COMM_NULLE = ompi_mpi_comm_null,
    }
    Group {
        _ZN3MPI10GROUP_NULLE = ompi_mpi_group_null,
        _ZN3MPI11GROUP_EMPTYE = ompi_mpi_group_empty,
    }
    Window {
        _ZN3MPI8WIN_NULLE = ompi_mpi_win_null,
    }
    Info {
        _ZN3MPI9INFO_NULLE = ompi_mpi_info_null,
    }
    Request {
        _ZN3MPI12REQUEST_NULLE = ompi_request_null,
    }
    File {
        _ZN3MPI9FILE_NULLE = ompi_mpi_file_null,
    }
    Errhandler {
        _ZN3MPI15ERRHANDLER_NULLE = ompi_mpi_errhandler_null,
        _ZN3MPI16ERRORS_ARE_FATALE = ompi_mpi_errors_are_fatal,
        _ZN3MPI13ERRORS_RETURNE = ompi_mpi_errors_return,
        _ZN3MPI23ERRORS_THROW_EXCEPTIONSE = ompi_mpi_errhandler_null,
    }
}
