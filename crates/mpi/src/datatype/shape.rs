//! A type's layout, worked out by the compiler.

use tutti_datatype::Basic;

use super::Datatype;

/// Where a type's numbers lie.
#[doc(hidden)]
#[derive(Debug)]
pub struct Shape {
    pub(super) form: Form,
    pub(super) size: usize,
    /// Without padding.
    pub(crate) packed_size: usize,
    /// Present if its memory and its messages are those of an array of numbers.
    pub(super) run: Option<(Basic, usize)>,
}

#[derive(Debug)]
pub(super) enum Form {
    Basic(Basic),
    Array(&'static Shape, usize),
    Struct(&'static [Field]),
}

/// A struct's field.
#[doc(hidden)]
#[derive(Debug)]
pub struct Field {
    pub(super) offset: usize,
    pub(super) shape: &'static Shape,
}

impl Field {
    /// The function only gives the field's type.
    pub const fn new<S, F: Datatype>(offset: usize, _: fn(S) -> F) -> Self {
        Self { offset, shape: F::SHAPE }
    }
}

impl Shape {
    /// The fields are in the order in which they travel.
    pub const fn structure(size: usize, fields: &'static [Field]) -> Self {
        let (mut packed_size, mut index) = (0, 0);
        let (mut common, mut is_run) = (None::<Basic>, true);
        while index < fields.len() {
            let Field { offset, shape } = fields[index];
            match (shape.run, common) {
                _ if shape.packed_size == 0 => {}
                (Some((basic, _)), Some(earlier)) if basic as u8 != earlier as u8 => is_run = false,
                (Some((basic, _)), _) if offset == packed_size => common = Some(basic),
                _ => is_run = false,
            }
            packed_size += shape.packed_size;
            index += 1;
        }
        let run = match common {
            Some(basic) if is_run && packed_size == size => Some((basic, size / basic.size())),
            _ => None,
        };
        Self { form: Form::Struct(fields), size, packed_size, run }
    }

    pub(super) const fn basic(basic: Basic) -> Self {
        Self { form: Form::Basic(basic), size: basic.size(), packed_size: basic.size(), run: Some((basic, 1)) }
    }

    pub(super) const fn array(element: &'static Shape, len: usize) -> Self {
        let run = match element.run {
            Some((basic, each)) => Some((basic, each * len)),
            None => None,
        };
        Self { form: Form::Array(element, len), size: element.size * len, packed_size: element.packed_size * len, run }
    }
}
