//! The sequence of basic types in a type map, without their places.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::{Basic, Digest, Family};

/// `count` repetitions of a unit. The total size must fit in an `isize`.
#[derive(Clone)]
pub(crate) struct Signature {
    count: usize,
    unit: Unit,
}

#[derive(Clone)]
enum Unit {
    Basic(Basic),
    Sequence(Rc<Sequence>),
}

struct Sequence {
    total: Measure,
    terms: Vec<Signature>,
    /// Worked out on first use, which only checking makes.
    digest: OnceCell<Digest>,
}

/// The length of a stretch of signature, in each of the ways to count it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Measure {
    pub bytes: usize,
    pub external_bytes: usize,
    /// Basic elements, of which a pair has two.
    pub elements: usize,
}

impl Measure {
    fn of(basic: Basic) -> Measure {
        let elements = if matches!(basic.family(), Family::Pair(..)) { 2 } else { 1 };
        Measure { bytes: basic.size(), external_bytes: basic.external_size(), elements }
    }

    fn plus(self, count: usize, other: Measure) -> Option<Measure> {
        let sum = |base: usize, each: usize| base.checked_add(count.checked_mul(each)?);
        Some(Measure {
            bytes: sum(self.bytes, other.bytes)?,
            external_bytes: sum(self.external_bytes, other.external_bytes)?,
            elements: sum(self.elements, other.elements)?,
        })
    }
}

impl Unit {
    fn measure(&self) -> Measure {
        match self {
            Unit::Basic(basic) => Measure::of(*basic),
            Unit::Sequence(sequence) => sequence.total,
        }
    }

    fn digest(&self) -> Digest {
        let root = match self {
            Unit::Basic(basic) => return Digest::of(*basic),
            Unit::Sequence(sequence) => sequence,
        };
        // Each entry is a sequence, its next term, and the digest of the terms before that.
        let mut open = vec![(root, 0, Digest::EMPTY)];
        while let Some((sequence, index, passed)) = open.pop().filter(|_| root.digest.get().is_none()) {
            match sequence.terms.get(index) {
                None => drop(sequence.digest.set(passed)),
                Some(Signature { unit: Unit::Sequence(inner), .. }) if inner.digest.get().is_none() => {
                    open.extend([(sequence, index, passed), (inner, 0, Digest::EMPTY)]);
                }
                Some(term) => open.push((sequence, index + 1, passed.then(term.unit.digest().repeated(term.count)))),
            }
        }
        *root.digest.get().expect("the loop ends with the root's last term")
    }

    fn is(&self, other: &Unit) -> bool {
        match (self, other) {
            (Unit::Basic(this), Unit::Basic(that)) => this == that,
            (Unit::Sequence(this), Unit::Sequence(that)) => Rc::ptr_eq(this, that),
            _ => false,
        }
    }
}

impl Signature {
    pub fn of(basic: Basic) -> Signature {
        Signature { count: 1, unit: Unit::Basic(basic) }
    }

    pub fn repeated(&self, count: usize) -> Signature {
        Signature { count: self.count * count, unit: self.unit.clone() }
    }

    pub fn measure(&self) -> Measure {
        let unit = self.unit.measure();
        Measure {
            bytes: unit.bytes * self.count,
            external_bytes: unit.external_bytes * self.count,
            elements: unit.elements * self.count,
        }
    }

    /// The one basic type that the signature repeats.
    pub fn uniform(&self) -> Option<Basic> {
        match self.unit {
            Unit::Basic(basic) => Some(basic),
            Unit::Sequence(_) => None,
        }
    }

    /// Measures the start of an endless repetition of the signature, up to where `key` reaches `target`.
    /// Fails if that is inside a basic element, or on overflow.
    pub fn prefix(&self, target: usize, key: fn(Measure) -> usize) -> Option<Measure> {
        let (mut passed, mut unit) = (Measure::default(), &self.unit);
        if self.count == 0 {
            return (target == 0).then_some(passed);
        }
        loop {
            passed = passed.plus((target - key(passed)) / key(unit.measure()), unit.measure())?;
            if key(passed) == target {
                return Some(passed);
            }
            let sequence = match unit {
                Unit::Sequence(sequence) => sequence,
                Unit::Basic(basic) => {
                    let Family::Pair(value, _) = basic.family() else { return None };
                    return passed.plus(1, Measure::of(value)).filter(|&passed| key(passed) == target);
                }
            };
            for term in &sequence.terms {
                unit = &term.unit;
                if key(term.measure()) > target - key(passed) {
                    break;
                }
                passed = passed.plus(1, term.measure())?;
            }
        }
    }

    /// Of the first `bytes` of an endless repetition of the signature. Fails if those end inside a basic element.
    pub fn digest(&self, mut bytes: usize) -> Option<Digest> {
        let (mut passed, mut unit) = (Digest::EMPTY, &self.unit);
        if self.count == 0 {
            return (bytes == 0).then_some(passed);
        }
        loop {
            passed = passed.then(unit.digest().repeated(bytes / unit.measure().bytes));
            bytes %= unit.measure().bytes;
            let sequence = match unit {
                _ if bytes == 0 => return Some(passed),
                Unit::Sequence(sequence) => sequence,
                Unit::Basic(basic) => {
                    let Family::Pair(value, _) = basic.family() else { return None };
                    return (bytes == value.size()).then(|| passed.then(Digest::of(value)));
                }
            };
            for term in &sequence.terms {
                unit = &term.unit;
                let Some(left) = bytes.checked_sub(term.measure().bytes) else { break };
                (passed, bytes) = (passed.then(unit.digest().repeated(term.count)), left);
            }
        }
    }

    /// Calls `visit` with each stretch of one basic type in `count` repetitions of the signature, or the first `most`.
    pub fn for_each(&self, count: usize, mut most: usize, mut visit: impl FnMut(Basic, usize)) {
        // Each entry is a sequence, the repetitions left of it, and its next term.
        let mut open: Vec<(&Sequence, usize, usize)> = Vec::new();
        let mut next = Some((&self.unit, self.count * count));
        while most > 0 {
            match next.take() {
                None | Some((_, 0)) => {}
                Some((Unit::Basic(basic), count)) => {
                    visit(*basic, count);
                    most -= 1;
                }
                Some((Unit::Sequence(sequence), count)) => open.push((sequence, count, 0)),
            }
            let Some((sequence, left, index)) = open.pop() else { return };
            next = Some((&sequence.terms[index].unit, sequence.terms[index].count));
            if index + 1 < sequence.terms.len() {
                open.push((sequence, left, index + 1));
            } else if left > 1 {
                open.push((sequence, left - 1, 0));
            }
        }
    }
}

/// Frees with a loop, because recursion would overflow the stack on deep nesting.
impl Drop for Sequence {
    fn drop(&mut self) {
        while let Some(term) = self.terms.pop() {
            if let Unit::Sequence(inner) = term.unit
                && let Some(mut orphan) = Rc::into_inner(inner)
            {
                self.terms.append(&mut orphan.terms);
            }
        }
    }
}

/// Joins signatures end to end.
#[derive(Default)]
pub(crate) struct Builder {
    terms: Vec<Signature>,
    /// What an empty result repeats zero times, so that operations still find a basic type in it.
    fallback: Option<Basic>,
}

impl Builder {
    pub fn push(&mut self, signature: &Signature, count: usize) {
        self.fallback = self.fallback.or(signature.uniform());
        match self.terms.last_mut() {
            _ if signature.count * count == 0 => {}
            Some(last) if last.unit.is(&signature.unit) => last.count += signature.count * count,
            _ => self.terms.push(signature.repeated(count)),
        }
    }

    pub fn finish(mut self) -> Signature {
        if self.terms.len() < 2 {
            return self.terms.pop().unwrap_or(Signature::of(self.fallback.unwrap_or(Basic::Uint8)).repeated(0));
        }
        let total = self.terms.iter().try_fold(Measure::default(), |total, term| total.plus(1, term.measure()));
        let total = total.expect("no measure exceeds the type's size, which was checked");
        Signature {
            count: 1,
            unit: Unit::Sequence(Rc::new(Sequence { total, terms: self.terms, digest: OnceCell::new() })),
        }
    }
}
