//! The types that a parameter can have.

use std::ops::RangeInclusive;

/// How values of one type are read, written and described.
pub trait Kind {
    type Value;

    /// Completes the sentence "it takes ...".
    fn takes() -> String;
    fn parse(text: &str) -> Option<Self::Value>;
    fn show(value: &Self::Value) -> String;

    fn form() -> Form {
        Form::Text
    }
}

/// What values look like to a program.
pub enum Form {
    /// A whole number of 32 bits.
    Unsigned,
    /// A whole number of 64 bits.
    Large,
    /// One of these words.
    Choice(Vec<&'static str>),
    Text,
}

/// A number of bytes, with an optional binary unit.
pub struct ByteSize;

const UNITS: [(&str, u32); 4] = [("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10)];

impl Kind for ByteSize {
    type Value = usize;

    fn takes() -> String {
        "a size such as 4096, 64KiB or 2MiB".into()
    }

    fn form() -> Form {
        Form::Large
    }

    fn parse(text: &str) -> Option<usize> {
        let text = text.to_ascii_lowercase();
        if let Some(hex) = text.strip_prefix("0x") {
            return usize::from_str_radix(hex, 16).ok();
        }
        let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
        let scale: u128 = match unit {
            "" | "b" => 1,
            "k" | "kb" | "kib" => 1 << 10,
            "m" | "mb" | "mib" => 1 << 20,
            "g" | "gb" | "gib" => 1 << 30,
            "t" | "tb" | "tib" => 1 << 40,
            _ => return None,
        };
        let number = number.trim_end();
        // Without a unit, "4.096" is more likely a thousands separator than a fraction of a byte.
        let (whole, fraction) = number.split_once('.').filter(|_| scale > 1).unwrap_or((number, ""));
        let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
        let divisor = 10u128.checked_pow(fraction.len().try_into().ok()?)?;
        (digits.checked_mul(scale)? / divisor).try_into().ok()
    }

    fn show(&bytes: &usize) -> String {
        match UNITS.iter().find(|(_, shift)| bytes != 0 && bytes.trailing_zeros() >= *shift) {
            Some((unit, shift)) => format!("{}{unit}", bytes >> shift),
            None => bytes.to_string(),
        }
    }
}

impl Kind for bool {
    type Value = bool;

    fn takes() -> String {
        "true or false".into()
    }

    fn form() -> Form {
        Form::Choice(vec!["false", "true"])
    }

    fn parse(text: &str) -> Option<bool> {
        match text.to_ascii_lowercase().as_str() {
            "1" | "true" | "t" | "yes" | "y" | "on" | "enabled" => Some(true),
            "0" | "false" | "f" | "no" | "n" | "off" | "disabled" => Some(false),
            _ => None,
        }
    }

    fn show(value: &bool) -> String {
        value.to_string()
    }
}

/// `None` is written `auto`: Tutti decides.
impl<K: Kind> Kind for Option<K> {
    type Value = Option<K::Value>;

    fn takes() -> String {
        format!("auto, {}", K::takes())
    }

    fn form() -> Form {
        match K::form() {
            Form::Choice(words) => Form::Choice([vec!["auto"], words].concat()),
            _ => Form::Text,
        }
    }

    fn parse(text: &str) -> Option<Self::Value> {
        if text.eq_ignore_ascii_case("auto") { Some(None) } else { K::parse(text).map(Some) }
    }

    fn show(value: &Self::Value) -> String {
        value.as_ref().map_or_else(|| "auto".into(), K::show)
    }
}

macro_rules! standard_kinds {
    ($($type:ty => $form:ident, $takes:literal;)*) => {$(
        impl Kind for $type {
            type Value = $type;

            fn takes() -> String {
                $takes.into()
            }

            fn form() -> Form {
                Form::$form
            }

            fn parse(text: &str) -> Option<$type> {
                text.parse().ok()
            }

            fn show(value: &$type) -> String {
                value.to_string()
            }
        }
    )*};
}

standard_kinds! {
    i32 => Text, "an integer";
    u32 => Unsigned, "a whole number";
    u64 => Large, "a whole number";
    usize => Large, "a whole number";
    String => Text, "text";
}

/// Declares an enumeration that is a [`Kind`]. A variant's first spelling is the one that is shown.
///
/// ```text
/// choice! {
///     /// What is chosen.
///     pub enum Algorithm { Ring = "ring" | "4", Tree = "tree", }
/// }
/// ```
macro_rules! choice {
    ($(#[$meta:meta])* pub enum $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $spelling:literal $(| $other:literal)*),+ $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$variant_meta])* $variant,)+
        }

        impl $crate::kind::Kind for $name {
            type Value = Self;

            fn takes() -> String {
                $crate::kind::one_of(&[$($spelling),+])
            }

            fn form() -> $crate::kind::Form {
                $crate::kind::Form::Choice(vec![$($spelling),+])
            }

            fn parse(text: &str) -> Option<Self> {
                match text.to_ascii_lowercase().as_str() {
                    $($spelling $(| $other)* => Some(Self::$variant),)+
                    _ => None,
                }
            }

            fn show(value: &Self) -> String {
                match value {
                    $(Self::$variant => $spelling.into(),)+
                }
            }
        }
    };
}

/// Writes "a, b or c".
pub fn one_of(words: &[&str]) -> String {
    match words {
        [first @ .., last] if !first.is_empty() => format!("{} or {last}", first.join(", ")),
        _ => words.concat(),
    }
}

pub(crate) fn describe_range<K: Kind>(range: RangeInclusive<K::Value>) -> String {
    format!(", from {} to {}", K::show(range.start()), K::show(range.end()))
}
