//! A hash of a sequence of basic types that does not depend on how the sequence was put together.

use crate::{Basic, Family};

const PRIME: u64 = (1 << 61) - 1;
const BASE: u64 = 0x0b7e_1516_28ae_d2a6;

/// A polynomial whose coefficients are the codes of the types, so that joining and repeating need no walk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digest {
    pub hash: u64,
    /// Whether `MPI_PACKED` is among the types.
    pub has_packed: bool,
    /// The base to the power of the number of elements.
    shift: u64,
}

impl Digest {
    pub(crate) const EMPTY: Digest = Digest { hash: 0, has_packed: false, shift: 1 };

    pub(crate) fn of(basic: Basic) -> Digest {
        match basic.family() {
            Family::Pair(value, index) => Digest::of(value).then(Digest::of(index)),
            _ => Digest { hash: basic as u64, has_packed: basic == Basic::Packed, shift: BASE },
        }
    }

    pub(crate) fn then(self, next: Digest) -> Digest {
        Digest {
            hash: (self.hash + times(self.shift, next.hash)) % PRIME,
            has_packed: self.has_packed || next.has_packed,
            shift: times(self.shift, next.shift),
        }
    }

    pub(crate) fn repeated(mut self, mut count: usize) -> Digest {
        let mut total = Digest::EMPTY;
        while count > 0 {
            if count % 2 == 1 {
                total = total.then(self);
            }
            (self, count) = (self.then(self), count / 2);
        }
        total
    }
}

fn times(left: u64, right: u64) -> u64 {
    (u128::from(left) * u128::from(right) % u128::from(PRIME)) as u64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Block, Datatype};

    fn joined(parts: &[(usize, &Datatype)]) -> Datatype {
        Datatype::structure(parts.iter().map(|&(len, datatype)| Block { len, displacement: 0, datatype })).unwrap()
    }

    #[test]
    fn every_prefix_has_the_digest_of_its_elements() {
        let [int, double, pair] = [Basic::Int, Basic::Double, Basic::DoubleInt].map(Datatype::basic);
        let inner = joined(&[(2, &int), (1, &pair)]);
        let outer = joined(&[(1, &double), (3, &inner), (2, &pair), (1, &inner)]);
        let mut elements = Vec::new();
        outer.for_each_basic(3, |basic, count| match basic.family() {
            Family::Pair(value, index) => elements.extend([value, index].repeat(count)),
            _ => elements.extend([basic].repeat(count)),
        });
        let (mut bytes, mut expected) = (0, Digest::EMPTY);
        for element in elements {
            assert_eq!([outer.digest(bytes), outer.digest(bytes + 1)], [Some(expected), None]);
            (bytes, expected) = (bytes + element.size(), expected.then(Digest::of(element)));
        }
        assert_ne!(joined(&[(1, &int), (1, &double)]).digest(12), pair.digest(12));
    }

    #[test]
    fn deep_nesting_needs_no_stack() {
        let [int, float] = [Basic::Int, Basic::Float].map(Datatype::basic);
        let deep = (0..100_000).fold(int.clone(), |inner, _| joined(&[(1, &inner), (1, &float)]));
        assert_eq!(deep.digest(deep.size()), joined(&[(1, &int), (100_000, &float)]).digest(deep.size()));
    }
}
