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
