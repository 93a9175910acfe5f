//! Bounds, packing and element counts agree with the naive type map.

use std::ptr;

use proptest::prelude::*;
use tutti_datatype::{Basic, Buffer, Datatype};

use crate::model::{Memory, Model, are_distinct, models};

const LEAVES: &[Basic] =
    &[Basic::Char, Basic::Short, Basic::Int, Basic::Double, Basic::DoubleInt, Basic::ShortInt, Basic::Complex32];

/// Packs and unpacks in pieces of `piece` bytes, and compares with copying the bytes at `places` one by one.
fn check_packing(datatype: &Datatype, count: usize, places: &[isize], piece: usize) {
    let (mut source, mut target) = (Memory::around(places, 0), Memory::around(places, 100));
    let (mut packed, mut expected) = (vec![0; places.len()], target.clone());
    // SAFETY: the memories hold every displacement, and each piece lies within the packed bytes.
    unsafe {
        let (from, to) =
            (Buffer::new(source.address(), count, datatype), Buffer::new(target.address(), count, datatype));
        assert_eq!(from.len(), places.len());
        for (index, chunk) in packed.chunks_mut(piece).enumerate().rev() {
            from.pack(index * piece, chunk.as_mut_ptr(), chunk.len());
            to.unpack(index * piece, chunk.as_ptr(), chunk.len());
        }
        let mut copied = expected.clone();
        from.copy_to(&Buffer::new(copied.address(), count, datatype));
        assert_eq!(copied, target);
    }
    assert_eq!(packed, source.gather(places));
    expected.scatter(places, &packed);
    assert_eq!(target, expected);
}

fn is_small(places: &[isize]) -> bool {
    places.iter().all(|place| place.abs() < 200_000)
}

proptest! {
    #[test]
    fn bounds_match(Model { datatype, map } in models(LEAVES)) {
        let bytes = map.bytes(1);
        let (low, high) = (bytes.iter().min().copied().unwrap_or(0), bytes.iter().max().map_or(0, |last| last + 1));
        prop_assert_eq!(datatype.size(), bytes.len());
        prop_assert_eq!((datatype.lower_bound(), datatype.extent()), (map.bounds().map_or(0, |bounds| bounds.0), map.extent()));
        prop_assert_eq!((datatype.true_lower_bound(), datatype.true_extent()), (low, high - low));
    }

    #[test]
    fn any_pieces_pack_and_unpack(model in models(LEAVES), count in 0..12usize, piece in prop_oneof![1..40usize, 40..4000usize]) {
        let places = model.map.bytes(count);
        prop_assume!(is_small(&places));
        check_packing(&model.datatype, count, &places, piece);
    }

    #[test]
    fn runs_cover_any_range(model in models(LEAVES), count in 1..4usize, ends: [prop::sample::Index; 2]) {
        let places = model.map.bytes(count);
        let [first, second] = ends.map(|end| end.index(places.len() + 1));
        let mut visited = Vec::new();
        // SAFETY: no memory is touched.
        let buffer = unsafe { Buffer::new(ptr::null_mut(), count, &model.datatype) };
        buffer.for_each_run_in(first.min(second), first.abs_diff(second), |start, len| visited.extend((start as isize..).take(len)));
        prop_assert_eq!(&visited[..], &places[first.min(second)..first.max(second)]);
    }

    #[test]
    fn elements_and_bytes_convert(Model { datatype, map } in models(LEAVES)) {
        let mut bytes = 0;
        for (elements, (basic, _)) in map.entries.iter().chain(&map.entries).enumerate() {
            prop_assert_eq!((datatype.elements_in(bytes), datatype.bytes_of(elements)), (Some(elements), Some(bytes)));
            prop_assert_eq!(datatype.elements_in(bytes + 1), (basic.size() == 1).then_some(elements + 1));
            bytes += basic.size();
        }
    }

    #[test]
    fn external32_reverses_each_number(model in models(&LEAVES[..6]), count in 0..4usize) {
        let places = model.map.bytes(count);
        prop_assume!(is_small(&places) && are_distinct(&places));
        let (mut source, mut target) = (Memory::around(&places, 0), Memory::around(&places, 100));
        let mut external = vec![0; count * model.datatype.external_size()];
        // SAFETY: the memories hold every displacement, and `external` has the stated size.
        unsafe {
            model.datatype.pack_external(source.address(), count, external.as_mut_ptr());
            model.datatype.unpack_external(target.address(), count, external.as_ptr());
        }
        let (mut expected, mut at) = (source.gather(&places), 0);
        prop_assert_eq!(&target.gather(&places), &expected);
        for (basic, _) in model.map.entries.repeat(count) {
            expected[at..at + basic.size()].reverse();
            at += basic.size();
        }
        prop_assert_eq!(external, expected);
    }
}

#[test]
fn every_block_size_has_a_correct_loop() {
    let byte = Datatype::basic(Basic::Byte);
    for block in 1..140 {
        let stride = block as isize + 3;
        let places =
            |starts: &[isize]| starts.iter().flat_map(|&start| start..start + block as isize).collect::<Vec<_>>();
        let even: Vec<_> = (0..21).map(|index| index * stride).collect();
        check_packing(&Datatype::vector(21, block, stride, &byte).unwrap(), 1, &places(&even), 5000);
        let uneven = [3 * stride, 0, stride, 7 * stride];
        check_packing(
            &Datatype::indexed(uneven.map(|start| (block, start)), &byte).unwrap(),
            1,
            &places(&uneven),
            5000,
        );
    }
}

#[test]
fn long_arrays_of_records_pack() {
    let pair = crate::model::basic(Basic::ShortInt);
    check_packing(&pair.datatype, 3000, &pair.map.bytes(3000), 1001);
}
