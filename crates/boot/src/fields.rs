//! Values as NUL-terminated text fields.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::str::Split;

pub type Fields<'a> = Split<'a, char>;

pub trait Field: Sized {
    fn write(&self, text: &mut String);
    fn read(fields: &mut Fields<'_>) -> Option<Self>;

    fn to_text(&self) -> String {
        let mut text = String::new();
        self.write(&mut text);
        text
    }

    fn from_text(text: &str) -> Option<Self> {
        Self::read(&mut text.split('\0'))
    }
}

macro_rules! plain_fields {
    ($($kind:ty)*) => {$(
        impl Field for $kind {
            fn write(&self, text: &mut String) {
                text.extend(self.to_string().split('\0'));
                text.push('\0');
            }

            fn read(fields: &mut Fields<'_>) -> Option<Self> {
                fields.next()?.parse().ok()
            }
        }
    )*};
}
plain_fields!(bool char i32 u32 u64 String);

/// Each byte is one character, since it need not be UTF-8.
impl Field for OsString {
    fn write(&self, text: &mut String) {
        self.as_bytes().iter().copied().map(char::from).collect::<String>().write(text);
    }

    fn read(fields: &mut Fields<'_>) -> Option<Self> {
        fields.next()?.chars().map(|letter| u8::try_from(letter).ok()).collect::<Option<_>>().map(Self::from_vec)
    }
}

impl<T: Field> Field for Option<T> {
    fn write(&self, text: &mut String) {
        self.is_some().write(text);
        self.iter().for_each(|value| value.write(text));
    }

    fn read(fields: &mut Fields<'_>) -> Option<Self> {
        if bool::read(fields)? { T::read(fields).map(Some) } else { Some(None) }
    }
}

impl<T: Field> Field for Vec<T> {
    fn write(&self, text: &mut String) {
        (self.len() as u32).write(text);
        self.iter().for_each(|value| value.write(text));
    }

    fn read(fields: &mut Fields<'_>) -> Option<Self> {
        (0..u32::read(fields)?).map(|_| T::read(fields)).collect()
    }
}

/// Declares structs that travel as their fields, in order.
#[macro_export]
macro_rules! records {
    ($($(#[$about:meta])* pub struct $name:ident { $($(#[$doc:meta])* pub $field:ident: $kind:ty,)* })*) => {$(
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        pub struct $name { $($(#[$doc])* pub $field: $kind,)* }

        impl $crate::Field for $name {
            fn write(&self, text: &mut String) {
                $(self.$field.write(text);)*
            }

            fn read(fields: &mut $crate::Fields<'_>) -> Option<Self> {
                Some(Self { $($field: $crate::Field::read(fields)?,)* })
            }
        }
    )*};
}
pub(crate) use crate::records;
