//! The abstract interfaces of callbacks, and the callbacks that MPI predefines.

use super::Binding;
use super::dummy::{ADDRESS, COUNT, Dummy, OFFSET, POINTER};
use super::interfaces::body;
use crate::constants::Constant;

pub fn predefined(constants: &[Constant], binding: Binding) -> String {
    let declare = |&Constant { name, c_type, .. }: &Constant| {
        let interface = c_type.strip_suffix('*').filter(|interface| interface.contains("_function"))?;
        match binding {
            Binding::Integers => (!interface.ends_with("_c")).then(|| format!("      EXTERNAL {name}\n")),
            Binding::F08 if matches!(interface, "MPI_Copy_function" | "MPI_Delete_function") => None,
            Binding::F08 => Some(format!("      PROCEDURE({interface}) :: {name}\n")),
        }
    };
    constants.iter().filter_map(declare).collect()
}

pub fn interfaces() -> String {
    let mut text = String::new();
    let mut add = |name: &str, dummies: &[(&str, &str)]| {
        let dummies: Vec<_> = dummies.iter().map(|(name, declared)| Dummy::scalar(name, declared)).collect();
        text += &body(&format!("MPI_{name}"), &dummies, None);
    };
    let (state, ierror, datatype) =
        (("extra_state", ADDRESS), ("ierror", "INTEGER"), ("datatype", "TYPE(MPI_Datatype)"));
    let by_value = format!("{POINTER}, VALUE");
    for (suffix, count) in [("", "INTEGER"), ("_c", COUNT)] {
        let [invec, inoutvec, user, file] = ["invec", "inoutvec", "userbuf", "filebuf"].map(|name| (name, &*by_value));
        add(&format!("User_function{suffix}"), &[invec, inoutvec, ("len", count), datatype]);
        let dummies = [user, datatype, ("count", count), file, ("position", OFFSET), state, ierror];
        add(&format!("Datarep_conversion_function{suffix}"), &dummies);
    }
    add("Datarep_extent_function", &[datatype, ("extent", ADDRESS), state, ierror]);
    add("Grequest_query_function", &[state, ("status", "TYPE(MPI_Status)"), ierror]);
    add("Grequest_free_function", &[state, ierror]);
    add("Grequest_cancel_function", &[state, ("complete", "LOGICAL"), ierror]);
    for (owner, handle) in [("Comm", "Comm"), ("Type", "Datatype"), ("Win", "Win")] {
        let (declared, word) = (format!("TYPE(MPI_{handle})"), owner.to_lowercase());
        let (old, keyval) = (format!("old{word}"), format!("{word}_keyval"));
        let [value, input, output] = ["attribute_val", "attribute_val_in", "attribute_val_out"].map(|it| (it, ADDRESS));
        let copy = [(&*old, &*declared), (&keyval, "INTEGER"), state, input, output, ("flag", "LOGICAL"), ierror];
        add(&format!("{owner}_copy_attr_function"), &copy);
        let object = handle.to_lowercase();
        add(&format!("{owner}_delete_attr_function"), &[(&object, &declared), copy[1], value, state, ierror]);
    }
    for owner in ["Comm", "File", "Session", "Win"] {
        let (object, declared) = (owner.to_lowercase(), format!("TYPE(MPI_{owner})"));
        add(&format!("{owner}_errhandler_function"), &[(&object, &declared), ("error_code", "INTEGER")]);
    }
    text
}
