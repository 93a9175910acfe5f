//! The kinds of value that settings take.

use crate::platform::units;

pub(super) enum Refusal {
    Invalid(String),
    /// SimGrid takes the value, but it means nothing here.
    Unmodelled(&'static str),
}

pub(super) type Parsed<T> = Result<T, Refusal>;

pub(super) fn invalid<T>(cause: impl Into<String>) -> Parsed<T> {
    Err(Refusal::Invalid(cause.into()))
}

pub(super) fn switch(text: &str) -> Parsed<bool> {
    match text.to_ascii_lowercase().as_str() {
        "yes" | "on" | "true" | "1" => Ok(true),
        "no" | "off" | "false" | "0" => Ok(false),
        _ => invalid("it is yes or no"),
    }
}

pub(super) fn number(text: &str) -> Parsed<f64> {
    match text.trim().parse::<f64>() {
        Ok(number) if number < 0.0 => invalid(format!("{text} is negative")),
        Ok(number) if number.is_finite() => Ok(number.abs()),
        _ => invalid(format!("{text:?} is not a number")),
    }
}

pub(super) fn positive(number: f64) -> Parsed<f64> {
    if number > 0.0 { Ok(number) } else { invalid("it must be above 0") }
}

pub(super) fn bytes(text: &str) -> Parsed<u64> {
    match number(text)? {
        whole if whole.fract() == 0.0 => Ok(whole as u64),
        _ => invalid(format!("{text} is not a whole number of bytes")),
    }
}

pub(super) fn seconds(text: &str) -> Parsed<f64> {
    measure(text, units::time)
}

pub(super) fn bandwidth(text: &str) -> Parsed<f64> {
    positive(measure(text, units::bandwidth)?)
}

pub(super) fn speed(text: &str) -> Parsed<f64> {
    positive(measure(text, units::speed)?)
}

/// Reads `ABOVE:REST;ABOVE:REST...` in any order, and sorts it by size.
pub(super) fn by_size<T>(text: &str, shape: &str, rest: impl Fn(&str) -> Parsed<T>) -> Parsed<Vec<(u64, T)>> {
    let mut pieces = Vec::new();
    for piece in text.split(';').filter(|piece| !piece.trim().is_empty()) {
        let Some((above, value)) = piece.split_once(':') else {
            return invalid(format!("{piece:?} is not {shape}"));
        };
        pieces.push((bytes(above)?, rest(value)?));
    }
    pieces.sort_by_key(|&(above, _)| above);
    if let Some(pair) = pieces.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return invalid(format!("the size {} is there twice", pair[0].0));
    }
    if pieces.is_empty() { invalid(format!("it is {shape};...")) } else { Ok(pieces) }
}

/// A bare number is in the base unit.
fn measure(text: &str, with_unit: fn(&str) -> Result<f64, String>) -> Parsed<f64> {
    let text = text.trim();
    if text.parse::<f64>().is_ok() { number(text) } else { with_unit(text).map_err(Refusal::Invalid) }
}
