//! Reads an ABI's constants: lines of `NAME = VALUE` under headings of `[C TYPE]`.

pub struct Constant<'a> {
    pub name: &'a str,
    pub c_type: &'a str,
    /// A number, or the name of another constant.
    pub value: &'a str,
}

pub fn parse(text: &str) -> Vec<Constant<'_>> {
    let mut c_type = "int";
    let mut constants = Vec::new();
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        if let Some(heading) = line.strip_prefix('[') {
            c_type = heading.trim_end().trim_end_matches(']');
        } else if let Some((name, value)) = line.split_once('=') {
            constants.push(Constant { name: name.trim(), c_type, value: value.trim() });
        }
    }
    constants
}

/// Rust constants for those that are numbers or name one: `i32` for an `int`, and `i64` for the rest.
pub fn as_rust(constants: &[Constant]) -> String {
    let definition = |constant: &Constant| {
        let value = constants.iter().find(|other| other.name == constant.value).unwrap_or(constant).value;
        let rust_type = if constant.c_type == "int" { "i32" } else { "i64" };
        let is_number = value.starts_with(|first: char| first == '-' || first.is_ascii_digit());
        is_number.then(|| format!("pub const {}: {rust_type} = {value};\n", constant.name))
    };
    constants.iter().filter_map(definition).collect()
}
