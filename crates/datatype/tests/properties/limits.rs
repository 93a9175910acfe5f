//! Types that are huge, deep or too large to exist.

use std::ptr;

use tutti_datatype::{Basic, Block, Buffer, Datatype, Overflow};

fn runs(datatype: &Datatype, offset: usize, len: usize) -> Vec<(usize, usize)> {
    let mut runs = Vec::new();
    // SAFETY: no memory is touched.
    let buffer = unsafe { Buffer::new(ptr::null_mut(), 1, datatype) };
    buffer.for_each_run_in(offset, len, |start, len| runs.push((start.addr(), len)));
    runs
}

#[test]
fn a_huge_vector_is_entered_anywhere() {
    let vector = Datatype::vector(1 << 40, 1, 2, &Datatype::basic(Basic::Double)).unwrap();
    assert_eq!(runs(&vector, (8 << 39) + 4, 12), [((16 << 39) + 4, 4), ((16 << 39) + 16, 8)]);
    assert_eq!(vector.elements_in(8 << 39), Some(1 << 39));
}

#[test]
fn adjacent_members_merge_into_one_run() {
    let (int, float) = (Datatype::basic(Basic::Int), Datatype::basic(Basic::Float));
    let members =
        [Block { len: 3, displacement: 8, datatype: &int }, Block { len: 1, displacement: 20, datatype: &float }];
    let array = Datatype::vector(5, 2, 2, &Datatype::structure(members).unwrap()).unwrap();
    assert!(array.is_dense());
    assert_eq!(runs(&array, 0, 160), [(8, 160)]);
}

#[test]
fn deep_nesting_needs_no_deep_stack() {
    const DEPTH: usize = 100_000;
    let (byte, char) = (Datatype::basic(Basic::Byte), Datatype::basic(Basic::Char));
    let nested = (1..DEPTH).fold(byte, |inner, level| {
        let last = Block { len: 1, displacement: 2 * level as isize, datatype: &char };
        Datatype::structure([Block { len: 1, displacement: 0, datatype: &inner }, last]).unwrap()
    });
    assert!(runs(&nested, 0, DEPTH).into_iter().eq((0..DEPTH).map(|level| (2 * level, 1))));
    assert_eq!(nested.elements_in(1), Some(1));
    let mut stretches = 0;
    nested.for_each_basic(1, |_, _| stretches += 1);
    assert_eq!(stretches, DEPTH);
}

#[test]
fn overflow_is_an_error() {
    let double = Datatype::basic(Basic::Double);
    for result in [
        Datatype::contiguous(1 << 60, &double),
        Datatype::hvector(1 << 61, 1, 0, &double),
        Datatype::vector(2, 1, isize::MAX / 4, &double),
        Datatype::hvector(3, 1, isize::MIN, &double),
        Datatype::hindexed([(1, isize::MAX - 4)], &double),
        Datatype::hindexed([(1, isize::MIN), (1, 0)], &double),
        double.resized(isize::MAX, 1),
    ] {
        assert_eq!(result.unwrap_err(), Overflow);
    }
}
