//! The `mpi_f08` procedure that takes array descriptors, and chooses what becomes of a section that has gaps.

use super::body::Body;
use super::handle_kind;
use crate::join;
use crate::kind::Shape;
use crate::table::{Direction, Length, Parameter};

pub fn text(body: &Body) -> String {
    let parameters: Vec<&Parameter> = body.parameters().collect();
    let buffers = (0..parameters.len()).filter(|&at| parameters[at].kind.shape == Shape::Buffer);
    let conversions: String = buffers.map(|at| conversion(body, &parameters[at..])).collect();
    let list = join(body.arguments(true).map(|(name, rust_type)| format!("{name}: {rust_type}")));
    let names = join(body.arguments(false).map(|(name, _)| name));
    let subject = parameters.iter().filter(|one| one.direction == Direction::In).find_map(|one| {
        let kind = handle_kind(one).filter(|kind| ["Comm", "Window", "File", "Session"].contains(kind))?;
        Some(format!("Subject::{kind}(value_of({}).load())", one.name))
    });
    let subject = subject.unwrap_or_else(|| "Subject::None".into());
    let request = if body.function.parameter("request").is_some() { "Some(request)" } else { "None" };
    // A call that fails may leave the variable alone, and its old value must not get the copies.
    let reset = if body.function.chapter == "collective" && request != "None" {
        "assign(request, CValue::store(RequestHandle::NULL)); "
    } else {
        ""
    };
    let (name, call) = (body.name(), body.function.c_name(body.form));
    format!(
        "pub unsafe extern \"C-unwind\" fn {name}_ts({list}) {{ let mut sections = Sections::default(); {conversions}{reset}\
         if sections.is_refused() {{ return sections.refuse({call:?}, {subject}, ierror); }} \
         {name}({names}); sections.finish({request}) }}\n"
    )
}

/// `rest` starts with the buffer.
fn conversion(body: &Body, rest: &[&Parameter]) -> String {
    let (function, name) = (body.function.name.to_lowercase(), &rest[0].name);
    let is_counted = matches!(rest, [_, count, datatype, ..]
        if count.kind.name == "count" && count.length == Length::Scalar && datatype.kind.name == "datatype");
    // In the other collectives the count is that of one block among several, or the datatype serves two buffers.
    let is_one_message = match body.function.chapter {
        "collective" if function.contains("reduce") => false,
        "collective" if function.contains("gather") => name == "sendbuf",
        "collective" if function.contains("scatter") => name == "recvbuf",
        "collective" => function.contains("bcast"),
        chapter => chapter != "op",
    };
    if is_counted && is_one_message {
        let (count, datatype) = (&rest[1].name, &rest[2].name);
        return format!(
            "let ({count}, {datatype}) = (&mut value_of({count}), &mut value_of({datatype})); \
             let {name} = sections.describe({name}, {count}, {datatype}); "
        );
    }
    let needs_only_start = ["get_address", "compare_and_swap", "fetch_and_op"].contains(&function.as_str());
    let value = match body.function.chapter {
        "partitioned" => {
            return format!(
                "let datatype = &mut value_of(datatype); let {name} = sections.stretch({name}, value_of(partitions), value_of(count), datatype); "
            );
        }
        _ if needs_only_start || function.ends_with("_end") => format!("{name}.address"),
        "collective" | "op" | "datatype" => format!("sections.stage({name}, {})", rest[0].direction != Direction::In),
        _ => format!("sections.contiguous({name})"),
    };
    format!("let {name} = {value}; ")
}
