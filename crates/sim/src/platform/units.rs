//! Quantities as SimGrid writes them. A bare number is in bytes a second, seconds or flop/s.

const PREFIXES: [(&str, &str); 8] = [
    ("k", "kilo"),
    ("m", "mega"),
    ("g", "giga"),
    ("t", "tera"),
    ("p", "peta"),
    ("e", "exa"),
    ("z", "zeta"),
    ("y", "yotta"),
];

/// In bytes a second, and above zero.
pub fn bandwidth(text: &str) -> Result<f64, String> {
    let units = "Bps (bytes) or bps (bits) after k, M, G, T, Ki, Mi, Gi or Ti, as in 10Gbps";
    positive(text, quantity(text, "bandwidth", units, bandwidth_unit)?)
}

/// In seconds.
pub fn time(text: &str) -> Result<f64, String> {
    quantity(text, "time", "ps, ns, us, ms, s, m, h, d or w, as in 50us", time_unit)
}

/// In flop/s, and above zero.
pub fn speed(text: &str) -> Result<f64, String> {
    positive(text, quantity(text, "speed", "f after k, M, G, T or P, as in 2.5Gf", speed_unit)?)
}

/// A whole number above zero.
pub(super) fn count(text: &str) -> Result<u32, String> {
    let number = text.trim().parse().ok().filter(|&number| number > 0);
    number.ok_or_else(|| format!("\"{text}\" is not a whole number from 1 to {}", u32::MAX))
}

/// Whether the text is zero in any unit, which is how SimGrid says that a link is absent.
pub(super) fn is_zero(text: &str) -> bool {
    split(text).is_some_and(|(number, _)| number == 0.0)
}

fn positive(text: &str, value: f64) -> Result<f64, String> {
    if value > 0.0 { Ok(value) } else { Err(format!("\"{text}\" must be above zero")) }
}

fn quantity(text: &str, what: &str, units: &str, scale: fn(&str) -> Option<f64>) -> Result<f64, String> {
    let value = split(text).and_then(|(number, unit)| match unit {
        "" => Some(number),
        unit => Some(number * scale(unit)?),
    });
    match value {
        Some(value) if value < 0.0 => Err(format!("\"{text}\" must not be negative")),
        Some(value) if value.is_finite() => Ok(value),
        Some(_) => Err(format!("\"{text}\" is too large")),
        None => Err(format!("\"{text}\" is not a {what}; write a number and {units}")),
    }
}

fn split(text: &str) -> Option<(f64, &str)> {
    let text = text.trim();
    let number = text.trim_end_matches(|c: char| !c.is_ascii_digit() && c != '.');
    Some((number.parse().ok()?, text[number.len()..].trim()))
}

fn bandwidth_unit(unit: &str) -> Option<f64> {
    // Only the case of the B tells bytes from bits, so "GBPS" is refused and not guessed.
    let unit = unit.strip_suffix("ps").or_else(|| unit.strip_suffix("/s"))?;
    let (prefix, bytes) = match unit.strip_suffix('B') {
        Some(prefix) => (prefix, 1.0),
        None => (unit.strip_suffix('b')?, 0.125),
    };
    let prefix = prefix.to_ascii_lowercase();
    let scale = match prefix.strip_suffix('i') {
        Some("") => return None,
        Some(prefix) => 1024f64.powi(power(prefix)?),
        None => 1000f64.powi(power(&prefix)?),
    };
    Some(bytes * scale)
}

fn speed_unit(unit: &str) -> Option<f64> {
    let unit = unit.to_ascii_lowercase();
    let prefix = unit.strip_suffix("flops").or_else(|| unit.strip_suffix('f'))?;
    Some(1000f64.powi(power(prefix)?))
}

fn power(prefix: &str) -> Option<i32> {
    if prefix.is_empty() {
        return Some(0);
    }
    let index = PREFIXES.iter().position(|&(short, long)| prefix == short || prefix == long)?;
    Some(index as i32 + 1)
}

fn time_unit(unit: &str) -> Option<f64> {
    Some(match unit.to_ascii_lowercase().as_str() {
        "ps" => 1e-12,
        "ns" => 1e-9,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1e-6,
        "ms" => 1e-3,
        "s" => 1.0,
        "m" => 60.0,
        "h" => 3600.0,
        "d" => 86_400.0,
        "w" => 604_800.0,
        _ => return None,
    })
}
