//! What gfortran makes a program import from MPICH's and Open MPI's modules, besides the MPI procedures.

use super::names::{Abi, export};
use crate::constants::Constant;

const HANDLES: [&str; 11] =
    ["comm", "datatype", "errhandler", "file", "group", "info", "message", "op", "request", "session", "win"];

/// The endings of the procedures behind `MPI_SIZEOF`, with their answers.
const MPICH_SIZES: &str = "ch=1 ch1=1 i=4 i1=1 i2=2 i4=4 i8=8 l=4 l4=4 r=4 r4=4 d=8 r8=8 cx=8 cx8=8 cx16=16";
const MPICH_F08_SIZES: &str = "character=1 logical=4 xint8=1 xint16=2 xint32=4 xint64=8 xreal32=4 xreal64=8 \
    xreal128=16 xcomplex32=8 xcomplex64=16 xcomplex128=32";
const OPEN_MPI_SIZES: &str = "character=1 logical=4 int8=1 int16=2 int32=4 int64=8 real32=4 real64=8 real128=16 \
    complex32=8 complex64=16 complex128=32";

/// The last word of each constant's value is its number in Fortran, or another constant.
pub fn generate(abi: Abi, constants: &[Constant]) -> String {
    let (of_constants, of_types, status_size) = match abi {
        Abi::Mpich => ("mpi_f08_compile_constants", ["mpi_f08_types", "mpi_constants"], 20),
        _ => ("mpi_f08_types", ["mpi_f08_types", "mpi_types"], 24),
    };
    let mut text = handle_constants(of_constants, constants) + &operators(abi) + &sizes(abi);
    for module in of_types {
        text.extend(HANDLES.map(|name| type_description(module, name, 4)));
        text += &type_description(module, "status", status_size);
    }
    text
}

/// A named constant of a derived type is passed as the address of the module's copy.
fn handle_constants(module: &str, constants: &[Constant]) -> String {
    let first = |name: &str| constants.iter().position(|constant| constant.name == name);
    let is_handle = |c_type: &str| HANDLES.contains(&c_type.to_lowercase().trim_start_matches("mpi_"));
    let handles =
        constants.iter().enumerate().filter(|(at, one)| is_handle(one.c_type) && first(one.name) == Some(*at));
    let definition = |(_, constant): (usize, &Constant)| {
        let value = first(constant.value).map_or(constant.value, |at| constants[at].value);
        let (name, number) = (constant.name.to_lowercase(), value.rsplit(' ').next().unwrap_or(value));
        format!("#[unsafe(no_mangle)] static __{module}_MOD_{name}: u32 = {number};\n")
    };
    handles.map(definition).collect()
}

fn operators(abi: Abi) -> String {
    let names = |mpich: &str, open_mpi: &str| -> Vec<String> {
        let of_handle = |handle: &str| match abi {
            Abi::Mpich => [mpich.to_owned(), format!("f08_{mpich}_f"), format!("f_{mpich}_f08")]
                .map(|ending| format!("__mpi_f08_types_MOD_mpi_{handle}_{ending}"))
                .into_iter()
                .chain([format!("__mpi_constants_MOD_{handle}{mpich}")])
                .collect(),
            _ => {
                ["f08_types", "types"].map(|module| format!("__mpi_{module}_MOD_ompi_{handle}_op_{open_mpi}")).to_vec()
            }
        };
        HANDLES.into_iter().flat_map(of_handle).collect()
    };
    export("are_equal", &names("eq", "eq")) + &export("differ", &names("neq", "ne"))
}

fn sizes(abi: Abi) -> String {
    let each = |list: &str, names: &dyn Fn(&str) -> Vec<String>| -> String {
        let pairs = list.split_whitespace().filter_map(|pair| pair.split_once('='));
        pairs.map(|(ending, size)| export(&format!("size_is::<{size}>"), &names(ending))).collect()
    };
    if abi == Abi::Mpich {
        let classic =
            |ending: &str| ["", "v"].map(|rank| format!("__mpi_sizeofs_MOD_mpi_sizeof_{ending}{rank}")).to_vec();
        return each(MPICH_SIZES, &classic)
            + &each(MPICH_F08_SIZES, &|ending| vec![format!("__mpi_f08_types_MOD_mpi_sizeof_{ending}")]);
    }
    each(OPEN_MPI_SIZES, &|ending| {
        let ranks = (1..=15).map(|rank| format!("r{rank}")).chain(["scalar".into()]);
        ranks.flat_map(|rank| ["", "p"].map(|prefix| format!("{prefix}mpi_sizeof_{ending}_{rank}_"))).collect()
    })
}

/// A program needs it to give a value of the type to a `CLASS(*)` variable.
fn type_description(module: &str, name: &str, size: usize) -> String {
    let full_name = format!("{module}_Mpi_{name}");
    let hash =
        full_name.bytes().fold(0u32, |hash, byte| hash.wrapping_mul(65599).wrapping_add(byte.into())) % 100_000_000;
    let [initial, table, copy] =
        ["def_init", "vtab", "copy"].map(|what| format!("__{module}_MOD___{what}_{full_name}"));
    format!(
        "#[unsafe(no_mangle)] static {initial}: [u32; {size} / size_of::<u32>()] = [0; _];\n\
         #[unsafe(no_mangle)] static {table}: TypeDescription = TypeDescription::new({hash}, &{initial}, {copy});\n"
    ) + &export(&format!("copy_value::<{size}>"), &[copy])
}
