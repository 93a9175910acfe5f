//! Constants, sentinels and handle types.

use super::Binding;
use crate::constants::Constant;

const HANDLES: [&str; 11] =
    ["Comm", "Datatype", "Errhandler", "File", "Group", "Info", "Message", "Op", "Request", "Session", "Win"];

/// The integers that C does not have. A status has C's layout.
const FORTRAN_ONLY: [(&str, i32); 8] = [
    ("MPI_INTEGER_KIND", 4),
    ("MPI_ADDRESS_KIND", 8),
    ("MPI_OFFSET_KIND", 8),
    ("MPI_COUNT_KIND", 8),
    ("MPI_STATUS_SIZE", 8),
    ("MPI_SOURCE", 1),
    ("MPI_TAG", 2),
    ("MPI_ERROR", 3),
];

pub fn constants(constants: &[Constant], binding: Binding) -> String {
    let line = |declared: &str, name: &str, value: &str| format!("      {declared}, PARAMETER :: {name} = {value}\n");
    let mut text: String = FORTRAN_ONLY.iter().map(|(name, value)| line("INTEGER", name, &value.to_string())).collect();
    for name in ["MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING"] {
        text += &line("LOGICAL", name, if binding == Binding::F08 { ".TRUE." } else { ".FALSE." });
    }
    for &Constant { name, c_type, value } in constants {
        let is_handle = c_type.strip_prefix("MPI_").is_some_and(|name| HANDLES.contains(&name));
        let number = value.strip_prefix("0x").and_then(|digits| u32::from_str_radix(digits, 16).ok());
        text += &match (c_type, number) {
            _ if name.starts_with("MPI_T_") || name.starts_with("MPI_F_") => continue,
            ("MPI_Offset", _) => line("INTEGER(KIND=8)", name, value),
            _ if !is_handle && c_type != "int" => continue,
            (_, Some(number)) if is_handle && binding == Binding::F08 => {
                line(&format!("TYPE({c_type})"), name, &format!("{c_type}({number})"))
            }
            (_, None) if is_handle && binding == Binding::F08 => line(&format!("TYPE({c_type})"), name, value),
            (_, Some(number)) => line("INTEGER", name, &number.to_string()),
            (_, None) => line("INTEGER", name, value),
        };
    }
    text
}

/// The library knows each of these by its address, so every binding puts it in the same common block.
pub fn sentinels(binding: Binding) -> String {
    let (status, one, many) = match binding {
        Binding::Integers => ("INTEGER", "(MPI_STATUS_SIZE)", "(MPI_STATUS_SIZE, 1)"),
        Binding::F08 => ("TYPE(MPI_Status)", "", "(1)"),
    };
    let sentinels = [
        ("BOTTOM", "INTEGER", ""),
        ("IN_PLACE", "INTEGER", ""),
        ("BUFFER_AUTOMATIC", "INTEGER", ""),
        ("UNWEIGHTED", "INTEGER", "(1)"),
        ("WEIGHTS_EMPTY", "INTEGER", "(1)"),
        ("ERRCODES_IGNORE", "INTEGER", "(1)"),
        ("ARGV_NULL", "CHARACTER", "(1)"),
        ("ARGVS_NULL", "CHARACTER", "(1, 1)"),
        ("STATUS_IGNORE", status, one),
        ("STATUSES_IGNORE", status, many),
    ];
    let declare = |(name, declared, shape): (&str, &str, &str)| {
        let block = format!("/tutti_f_{}/", name.to_lowercase());
        format!("      {declared} :: MPI_{name}{shape}\n      COMMON {block} MPI_{name}\n      BIND(C) :: {block}\n")
    };
    sentinels.map(declare).concat()
}

/// Repeats each run of lines that hold `@HANDLE@` for every handle type.
pub fn for_each_handle(template: &str) -> String {
    const MARK: &str = "@HANDLE@";
    let lines: Vec<_> = template.split_inclusive('\n').collect();
    let expand = |run: &[&str]| match run.concat() {
        text if text.contains(MARK) => HANDLES.map(|handle| text.replace(MARK, &format!("MPI_{handle}"))).concat(),
        text => text,
    };
    lines.chunk_by(|one, next| one.contains(MARK) == next.contains(MARK)).map(expand).collect()
}

/// `mpif.h` must stay Fortran 2003, which has no argument of any type and rank. So its `MPI_SIZEOF` has a procedure
/// for the scalars, and one for the vectors, of each type. `body` gets an expression for one element.
fn sizeof_specifics(body: impl Fn(&str) -> String) -> String {
    let kinds = [("INTEGER", &[1, 2, 4, 8][..]), ("REAL", &[4, 8]), ("COMPLEX", &[4, 8]), ("LOGICAL", &[4])];
    let types = kinds.into_iter().flat_map(|(name, kinds)| {
        kinds.iter().map(move |kind| (format!("{name}{kind}"), format!("{name}(KIND={kind})")))
    });
    let mut text = String::new();
    for (label, declared) in types.chain([("CHARACTER".into(), "CHARACTER(LEN=*)".into())]) {
        for (plural, shape, element) in [("", "", "X"), ("S", "(*)", "X(1)")] {
            text += &format!("      SUBROUTINE TUTTI_SIZEOF_{label}{plural}(X, SIZE, IERROR)\n");
            text += &format!("        {declared} :: X{shape}\n        INTEGER :: SIZE, IERROR\n");
            text += &format!("{}      END SUBROUTINE\n", body(element));
        }
    }
    text
}

pub fn sizeof_interfaces() -> String {
    sizeof_specifics(|_| String::new())
}

pub fn sizeof_procedures() -> String {
    let body = |element: &str| format!("        SIZE = STORAGE_SIZE({element}) / 8\n        IERROR = 0\n");
    format!("! The procedures behind MPI_SIZEOF in mpif.h.\n{}", sizeof_specifics(body))
}
