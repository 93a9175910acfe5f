//! Every kernel agrees with arithmetic on small integers, which each format holds exactly.

use half::f16;
use proptest::prelude::*;
use tutti_datatype::{Basic, Family, Format, Operation, Reduction, kernel};

use crate::model::{Memory, are_distinct, models};

const PADDING: u8 = 0xee;

/// A real part or a value, and an imaginary part or an index.
type Value = (i128, i128);

fn scalar(format: Format, value: i128) -> Vec<u8> {
    // A wider format keeps the double's sign and fraction, and rebiases its exponent.
    let bits = (value as f64).to_bits() as u128;
    let (head, fraction) = ((bits >> 63 << 15) | ((bits >> 52 & 0x7ff) + 16383 - 1023), bits & ((1 << 52) - 1));
    match format {
        Format::F16 => f16::from_f32(value as f32).to_le_bytes().into(),
        Format::F32 => (value as f32).to_le_bytes().into(),
        Format::F64 => (value as f64).to_le_bytes().into(),
        Format::F128 | Format::LongDouble if value == 0 => vec![0; 16],
        Format::LongDouble if cfg!(target_arch = "x86_64") => {
            (head << 64 | 1 << 63 | fraction << 11).to_le_bytes().into()
        }
        Format::F128 | Format::LongDouble => (head << 112 | fraction << 60).to_le_bytes().into(),
        _ => value.to_le_bytes()[..format.size()].into(),
    }
}

/// An array that starts one byte in, so that nothing is aligned.
fn array(basic: Basic, values: impl Iterator<Item = Value>) -> Vec<u8> {
    let mut bytes = vec![PADDING];
    for (first, second) in values {
        let start = bytes.len();
        bytes.extend(scalar(basic.format(), first));
        match basic.family() {
            Family::Complex => bytes.extend(scalar(basic.format(), second)),
            Family::Pair(_, index) => {
                bytes.resize(start + basic.extent() / 2, PADDING);
                bytes.extend(scalar(index.format(), second));
            }
            _ => {}
        }
        bytes.resize(start + basic.extent(), PADDING);
    }
    bytes
}

fn expected(operation: Operation, family: Family, left: Value, right: Value) -> Value {
    let ((a, b), (c, d)) = (left, right);
    match operation {
        Operation::Sum => (a + c, b + d),
        Operation::Product if family == Family::Complex => (a * c - b * d, a * d + b * c),
        Operation::Product => (a * c, 0),
        Operation::Min | Operation::MinLocation => left.min(right),
        Operation::Max | Operation::MaxLocation => {
            if (a, -b) > (c, -d) {
                left
            } else {
                right
            }
        }
        Operation::BitAnd => (a & c, 0),
        Operation::BitOr => (a | c, 0),
        Operation::BitXor => (a ^ c, 0),
        Operation::LogicalAnd => ((a != 0 && c != 0).into(), 0),
        Operation::LogicalOr => ((a != 0 || c != 0).into(), 0),
        Operation::LogicalXor => (((a != 0) != (c != 0)).into(), 0),
        Operation::Replace => right,
        Operation::NoOp => left,
    }
}

fn check(operation: Operation, basic: Basic, operands: &[(Value, Value)]) {
    let kernel = kernel(operation, basic).unwrap();
    let result = array(basic, operands.iter().map(|&(left, right)| expected(operation, basic.family(), left, right)));
    for out in 0..3 {
        let (lefts, rights) = (operands.iter().map(|pair| pair.0), operands.iter().map(|pair| pair.1));
        let mut arrays = [array(basic, lefts), array(basic, rights), vec![PADDING; result.len()]];
        let starts = arrays.each_mut().map(|array| array[1..].as_mut_ptr());
        // SAFETY: each array holds as many elements as there are operands.
        unsafe { kernel(starts[0], starts[1], starts[out], operands.len()) };
        assert_eq!(arrays[out], result, "{operation:?} on {basic:?}, into array {out}");
    }
}

fn is_standard(operation: Operation, family: Family) -> bool {
    use {Family::*, Operation::*};
    match operation {
        Sum | Product => matches!(family, Integer | Real | Complex),
        Min | Max => matches!(family, Integer | Real),
        BitAnd | BitOr | BitXor => matches!(family, Integer | Byte),
        LogicalAnd | LogicalOr | LogicalXor => matches!(family, Integer | Logical | Real),
        MinLocation | MaxLocation => matches!(family, Pair(..)),
        Replace | NoOp => true,
    }
}

#[test]
fn every_operation_on_every_type_is_right_or_refused() {
    for (&basic, operation) in Basic::ALL.iter().flat_map(|basic| Operation::ALL.map(|operation| (basic, operation))) {
        assert_eq!(
            kernel(operation, basic).is_some(),
            is_standard(operation, basic.family()),
            "{operation:?} on {basic:?}"
        );
        let is_unsigned = matches!(basic.format(), Format::U8 | Format::U16 | Format::U32 | Format::U64);
        // A negative factor times zero gives a zero with a sign, which integers cannot predict.
        let least = if is_unsigned || operation == Operation::Product { 0 } else { -3 };
        let operands: Vec<_> = (0..150).map(|n| ((least + n % 7, n % 3), (least + n % 11, n % 4))).collect();
        if kernel(operation, basic).is_some() {
            check(operation, basic, &operands);
        }
    }
}

#[test]
fn integers_wrap_and_keep_their_sign_rules() {
    check(Operation::Sum, Basic::Int, &[((i32::MAX.into(), 0), (1, 0)); 40]);
    check(Operation::Product, Basic::Int8, &[((-100, 0), (77, 0)); 200]);
    check(Operation::Max, Basic::Uint64, &[((u64::MAX.into(), 0), (1, 0)); 20]);
}

proptest! {
    #[test]
    fn a_reduction_follows_a_derived_type(
        model in prop_oneof![models(&[Basic::Short]), models(&[Basic::ShortInt]), models(&[Basic::LongInt])],
        count in 0..4usize,
    ) {
        let places = model.map.bytes(count);
        prop_assume!(!places.is_empty() && are_distinct(&places) && places.iter().all(|place| place.abs() < 200_000));
        let (mut left, mut right) = (Memory::around(&places, 0), Memory::around(&places, 100));
        let mut expected = left.clone();
        expected.scatter(&places, &right.gather(&places));
        let (address, reduction) = (left.address(), Reduction::new(Operation::Replace, &model.datatype).unwrap());
        // SAFETY: both memories hold every displacement.
        unsafe { reduction.apply(address, right.address(), address, count) };
        prop_assert_eq!(left, expected);
    }
}
