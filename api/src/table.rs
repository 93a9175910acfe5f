//! Reads the table.

use crate::kind::{Kind, Shape};

macro_rules! chapters {
    ($($name:ident)*) => { &[$((stringify!($name), include_str!(concat!("../table/", stringify!($name), ".txt")))),*] };
}

const CHAPTERS: &[(&str, &str)] = chapters! {
    attribute bsend collective comm conversion datatype dynamic environment errhandler group info
    init io op p2p partitioned request session status tools topology window
};

const OLDER_CHAPTERS: &[(&str, &str)] = chapters! { interop removed };

#[derive(Debug)]
pub struct Function {
    /// Also the module of `tutti-capi` that holds the handler.
    pub chapter: &'static str,
    /// Without `MPI_`.
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// What it returns, if not an error code.
    pub returns: Option<&'static Kind>,
    pub needs: Needs,
    /// Whether the handler is told which form was called.
    pub sized: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    OpenLibrary,
    Lock,
    /// The lock. Errors are `MPI_T` codes, and reach no handler.
    Tools,
    Nothing,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    pub kind: &'static Kind,
    pub direction: Direction,
    pub length: Length,
    pub large_only: bool,
    /// The pointer may be null.
    pub optional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    In,
    /// An input that C passes by address.
    Ref,
    Out,
    InOut,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Length {
    Scalar,
    /// Only the handler can tell, from a communicator's size for example.
    Unknown,
    /// The name of a parameter or a constant.
    Given(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Plain,
    /// The form that ends in `_c`.
    Large,
}

/// Every function of the standard.
///
/// # Panics
/// On a malformed entry, which fails the build.
pub fn functions() -> Vec<Function> {
    parse_chapters(CHAPTERS)
}

/// What only MPICH's and Open MPI's ABIs export.
pub fn older_functions() -> Vec<Function> {
    parse_chapters(OLDER_CHAPTERS)
}

fn parse_chapters(chapters: &[(&'static str, &str)]) -> Vec<Function> {
    let mut functions = Vec::new();
    for (chapter, text) in chapters {
        let joined = text.replace("\r\n", "\n").replace("\n ", " ");
        for entry in joined.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let function = Function::parse(chapter, entry);
            functions.push(function.unwrap_or_else(|problem| panic!("api/table/{chapter}.txt: {problem} in {entry}")));
        }
    }
    functions
}

impl Function {
    pub fn forms(&self) -> &'static [Form] {
        let widens = self.parameters.iter().any(|parameter| parameter.kind.is_wider_in_large_form());
        if widens { &[Form::Plain, Form::Large] } else { &[Form::Plain] }
    }

    pub fn c_name(&self, form: Form) -> String {
        format!("MPI_{}{}", self.name, if form == Form::Large { "_c" } else { "" })
    }

    pub fn handler_name(&self) -> String {
        self.name.to_lowercase()
    }

    pub fn parameters_of(&self, form: Form) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(move |parameter| form == Form::Large || !parameter.large_only)
    }

    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters.iter().find(|parameter| parameter.name == name)
    }

    /// The parameters that the handler takes. An array carries its length, so that is not passed again.
    pub fn handled(&self) -> impl Iterator<Item = &Parameter> {
        let is_length = |name: &str| self.parameters.iter().any(|array| array.length_name() == Some(name));
        self.parameters.iter().filter(move |one| one.kind.shape != Shape::Hidden && !is_length(&one.name))
    }

    fn parse(chapter: &'static str, entry: &str) -> Result<Self, String> {
        let (name, rest) = entry.split_once('(').ok_or("no `(`")?;
        let (list, marks) = rest.split_once(')').ok_or("no `)`")?;
        let parameters = list.split_terminator(',').map(Parameter::parse).collect::<Result<_, _>>()?;
        let mut function =
            Self { chapter, name: name.into(), parameters, returns: None, needs: Needs::OpenLibrary, sized: false };
        let mut marks = marks.split_whitespace();
        while let Some(mark) = marks.next() {
            match mark {
                "->" => function.returns = Some(kind(marks.next().unwrap_or_default())?),
                "sized" => function.sized = true,
                "anytime" => function.needs = Needs::Lock,
                "tool" => function.needs = Needs::Tools,
                "unlocked" => function.needs = Needs::Nothing,
                _ => return Err(format!("unknown mark `{mark}`")),
            }
        }
        let mut lengths = function.parameters.iter().filter_map(Parameter::length_name);
        match lengths.find(|name| !name.starts_with("MPI_") && function.parameter(name).is_none()) {
            Some(name) => Err(format!("unknown length `{name}`")),
            None => Ok(function),
        }
    }
}

impl Parameter {
    pub fn length_name(&self) -> Option<&str> {
        match &self.length {
            Length::Given(name) => Some(name),
            Length::Scalar | Length::Unknown => None,
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        let (name, description) = text.split_once(':').ok_or("a parameter without `:`")?;
        let mut words = description.split_whitespace();
        let last = words.next_back().unwrap_or_default();
        let (kind_name, length) = match last.strip_suffix(']').and_then(|array| array.split_once('[')) {
            None => (last, Length::Scalar),
            Some((kind, "")) => (kind, Length::Unknown),
            Some((kind, length)) => (kind, Length::Given(length.into())),
        };
        let (mut direction, mut large_only, mut optional) = (Direction::In, false, false);
        for word in words {
            match word {
                "large_only" => large_only = true,
                "optional" => optional = true,
                "out" => direction = Direction::Out,
                "inout" => direction = Direction::InOut,
                "ref" => direction = Direction::Ref,
                _ => return Err(format!("unknown word `{word}`")),
            }
        }
        Ok(Self { name: name.trim().into(), kind: kind(kind_name)?, direction, length, large_only, optional })
    }
}

fn kind(name: &str) -> Result<&'static Kind, String> {
    Kind::named(name).ok_or_else(|| format!("unknown kind `{name}`"))
}
