//! Writes OpenSHMEM's headers.

use super::{Function, functions, generic, replace_word};

/// Each header's path in `PREFIX/include`, and its text.
pub fn all() -> Vec<(&'static str, String)> {
    let (extensions, standard): (Vec<_>, Vec<_>) = functions().into_iter().partition(|it| it.is_extension);
    let prototypes = |functions: &[Function], name: fn(&Function) -> String| {
        String::from_iter(functions.iter().map(|function| function.signature(&name(function)) + ";\n"))
    };
    let main = include_str!("../../shmem/shmem.h.in")
        .replace("@PROTOTYPES@\n", &prototypes(&standard, |it| it.name.clone()))
        .replace("@OVERLOADS@\n", &generic::overloads(&standard))
        .replace("@GENERIC_MACROS@\n", &generic::macros(&standard));
    let further = |name: &str, purpose, base, prototypes: String| {
        include_str!("../../shmem/further.h.in")
            .replace("@NAME@", name)
            .replace("@PURPOSE@", purpose)
            .replace("@GUARD@", &name.to_uppercase())
            .replace("@BASE@", base)
            .replace("@PROTOTYPES@\n", &prototypes)
    };
    let mut own = include_str!("../../shmem/hints.h.in").to_owned() + &prototypes(&extensions, |it| it.name.clone());
    // As in Open MPI, a typed extension also answers without its `x`.
    for Function { name, .. } in extensions.iter().filter(|it| !it.element.name.is_empty()) {
        let short = name.replace("shmemx_", "shmem_");
        if standard.iter().all(|it| it.name != short) {
            own += &format!("#define {short} {name}\n");
        }
    }
    let mut headers = vec![
        ("shmem.h", main),
        ("pshmem.h", further("pshmem", "the profiling interface", "shmem", prototypes(&standard, Function::twin))),
        ("shmemx.h", further("shmemx", "Open MPI's extensions", "shmem", own)),
        ("pshmemx.h", further("pshmemx", "profiling for shmemx.h", "pshmem", prototypes(&extensions, Function::twin))),
    ];
    for path in ["mpp/shmem.h", "mpp/pshmem.h", "mpp/shmemx.h"] {
        headers.push((
            path,
            format!("/* The header's deprecated place. */\n#include \"{}\"\n", path.replace("mpp", "..")),
        ));
    }
    headers
}

impl Function {
    pub(super) fn signature(&self, name: &str) -> String {
        let list = if self.parameters.is_empty() { "void".into() } else { self.parameters.join(", ") };
        replace_word(&format!("{}{name}({list})", self.returns), "T", self.element.c)
    }
}
