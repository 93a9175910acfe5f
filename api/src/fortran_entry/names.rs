//! The symbols by which each ABI's Fortran programs call a procedure.

use super::body::Body;
use super::has_choice_buffer;
use crate::table::Form;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Abi {
    Standard,
    Mpich,
    OpenMpi,
}

/// Procedures that the table lacks or C spells otherwise, in `mpif.h`. Each has a body of its name.
const OTHERS: &str = "f_sync_reg status_f2f08 status_f082f address errhandler_create errhandler_get errhandler_set \
    type_extent type_lb type_ub type_hvector type_hindexed type_struct";

/// The predefined callbacks, and their bodies.
const CALLBACKS: [(&str, &str); 4] = [
    ("dup_fn", "duplicate"),
    ("null_copy_fn", "copy_nothing"),
    ("null_delete_fn", "delete_nothing"),
    ("conversion_fn_null", "convert_nothing"),
];

impl Abi {
    /// By its folder in `abi/`.
    pub fn named(name: &str) -> Self {
        match name {
            "mpich" => Self::Mpich,
            "ompi" => Self::OpenMpi,
            _ => Self::Standard,
        }
    }

    pub(super) fn has(self, form: Form) -> bool {
        form == Form::Plain || self != Self::OpenMpi
    }

    /// Open MPI's `mpi_f08` passes plain addresses.
    pub(super) fn has_descriptors(self) -> bool {
        self != Self::OpenMpi
    }

    /// The names in `mpif.h` and the module `mpi`, as compilers with each habit write them.
    fn classic(self, name: &str) -> Vec<String> {
        let mut names = vec![format!("mpi_{name}_"), format!("mpi_{name}__")];
        if self != Self::Standard {
            names.extend([format!("mpi_{name}"), format!("MPI_{}", name.to_uppercase())]);
        }
        let profiled = |name: &String| format!("{}{name}", if name.starts_with('M') { 'P' } else { 'p' });
        names.iter().map(profiled).chain(names.clone()).collect()
    }

    /// `suffix` is `f08` or `f08ts`.
    fn modern(self, name: &str, form: Form, suffix: &str) -> Vec<String> {
        let mut stems = vec![format!("{name}{}_{suffix}_", if form == Form::Large { "_c" } else { "" })];
        // MPICH 4.0 has its own names for the large forms.
        stems.extend((self == Self::Mpich && form == Form::Large).then(|| format!("{name}_{suffix}_large_")));
        let prefixes = ["mpi", if self == Self::Mpich { "pmpir" } else { "pmpi" }];
        prefixes.iter().flat_map(|prefix| stems.iter().map(move |stem| format!("{prefix}_{stem}"))).collect()
    }
}

pub fn of_function(body: &Body, abi: Abi) -> String {
    let (name, target) = (body.function.handler_name(), body.name());
    let mut text = if abi.has_descriptors() && has_choice_buffer(body.function) {
        export(&format!("{target}_ts"), &abi.modern(&name, body.form, "f08ts"))
    } else {
        export(&target, &abi.modern(&name, body.form, "f08"))
    };
    if body.form == Form::Plain {
        // Only `mpi_f08` returns the address of a detached buffer. Elsewhere the argument is any array.
        let discards_address = body.function.parameter("buffer_addr").is_some();
        text += &export(&format!("{target}{}", if discards_address { "_classic" } else { "" }), &abi.classic(&name));
        if body.function.parameter("baseptr").is_some() {
            text += &export(&target, &abi.classic(&format!("{name}_cptr")));
        }
    }
    // Open MPI 4 has the persistent collectives as an extension.
    if abi == Abi::OpenMpi && body.function.chapter == "collective" && name.ends_with("_init") {
        let names = [abi.classic(&name), abi.modern(&name, body.form, "f08")].concat();
        let extensions: Vec<_> =
            names.iter().map(|name| name.replace("mpi_", "mpix_").replace("MPI_", "MPIX_")).collect();
        text += &export(&target, &extensions);
    }
    text
}

pub fn of_other_procedures(abi: Abi) -> String {
    let mut text: String = OTHERS.split_whitespace().map(|name| export(name, &abi.classic(name))).collect();
    for name in ["status_f2f08", "status_f082f"] {
        text += &export(name, &abi.modern(name, Form::Plain, "f08"));
    }
    text += &export(
        "f_sync_reg",
        &abi.modern("f_sync_reg", Form::Plain, if abi.has_descriptors() { "f08ts" } else { "f08" }),
    );
    if abi == Abi::Standard {
        text += &export("sizeof", &[abi.classic("sizeof"), abi.modern("sizeof", Form::Plain, "f08ts")].concat());
    }
    text + &of_callbacks(abi)
}

fn of_callbacks(abi: Abi) -> String {
    let with_module = |name: &str| {
        let in_module = [format!("__mpi_f08_callbacks_MOD_mpi_{name}")];
        [&abi.classic(name)[..], if abi == Abi::Standard { &[] } else { &in_module }].concat()
    };
    let [attributes @ .., (conversion, convert_nothing)] = CALLBACKS;
    let mut text = String::new();
    for (name, body) in attributes {
        let names = ["comm", "type", "win"].map(|object| with_module(&format!("{object}_{name}"))).concat();
        text += &export(&format!("{body}::<isize>"), &names);
        text += &export(&format!("{body}::<i32>"), &abi.classic(name));
    }
    let names = [with_module(conversion), with_module(&format!("{conversion}_c"))].concat();
    let list = names.join(", ");
    text + &export(convert_nothing, &names)
        + &format!("pub static NULL_CONVERSIONS: &[extern \"C\" fn()] = &[{list}];\n")
}

pub(super) fn export(body: &str, names: &[String]) -> String {
    format!("export!({body} => {});\n", names.join(" "))
}
