//! The standard's rules for lower and upper bounds.

use crate::Overflow;

/// Two offsets whose difference fits in an `isize`. A resized type's `high` may be below its `low`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    pub low: isize,
    pub high: isize,
}

impl Span {
    pub fn new(low: i128, high: i128) -> Result<Span, Overflow> {
        let narrow = |value| isize::try_from(value).map_err(|_| Overflow);
        let span = Span { low: narrow(low)?, high: narrow(high)? };
        narrow(high - low).map(|_| span)
    }

    #[inline]
    pub fn len(self) -> isize {
        self.high - self.low
    }

    fn join(self, other: Span) -> Result<Span, Overflow> {
        Span::new(self.low.min(other.low) as i128, self.high.max(other.high) as i128)
    }
}

/// Where the extent comes from. When types are joined, the strongest origin alone decides it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    #[default]
    Nothing,
    Data,
    Markers,
}

/// The bounds of a type map; by default those of an empty one.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bounds {
    pub extent: Span,
    /// The true bounds, if there is any data.
    pub data: Option<Span>,
    alignment: usize,
    origin: Origin,
}

impl Bounds {
    pub fn of_data(true_extent: usize, extent: usize, alignment: usize) -> Bounds {
        let span = |len| Span { low: 0, high: len as isize };
        Bounds { extent: span(extent), data: Some(span(true_extent)), alignment, origin: Origin::Data }
    }

    pub fn resized(self, lower_bound: isize, extent: isize) -> Result<Bounds, Overflow> {
        let extent = Span::new(lower_bound as i128, lower_bound as i128 + extent as i128)?;
        Ok(Bounds { extent, origin: Origin::Markers, ..self })
    }

    /// The bounds of `count` copies, the first at `offset` and the others `stride` apart.
    pub fn repeated(self, offset: isize, count: usize, stride: isize) -> Result<Bounds, Overflow> {
        if count == 0 || self.origin == Origin::Nothing {
            return Ok(Bounds::default());
        }
        let reach = (count - 1) as i128 * stride as i128;
        let (down, up) = (offset as i128 + reach.min(0), offset as i128 + reach.max(0));
        let widen = |span: Span| Span::new(down + span.low as i128, up + span.high as i128);
        Ok(Bounds { extent: widen(self.extent)?, data: self.data.map(widen).transpose()?, ..self })
    }

    pub fn join(self, other: Bounds) -> Result<Bounds, Overflow> {
        let (weak, strong) = if self.origin < other.origin { (self, other) } else { (other, self) };
        let extent = if weak.origin == strong.origin { weak.extent.join(strong.extent)? } else { strong.extent };
        let data = match (self.data, other.data) {
            (Some(first), Some(second)) => Some(first.join(second)?),
            (first, second) => first.or(second),
        };
        Ok(Bounds { extent, data, alignment: self.alignment.max(other.alignment), origin: strong.origin })
    }

    /// Rounds the extent up as a C compiler does for a struct, unless it was set explicitly.
    pub fn padded(self) -> Result<Bounds, Overflow> {
        if self.origin != Origin::Data {
            return Ok(self);
        }
        let (low, len) = (self.extent.low as i128, (self.extent.len() as usize).next_multiple_of(self.alignment));
        Ok(Bounds { extent: Span::new(low, low + len as i128)?, ..self })
    }
}
