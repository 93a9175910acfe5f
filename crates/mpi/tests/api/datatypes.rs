//! The derive. The lint shows that its users need not allow `unsafe`.
#![forbid(unsafe_code)]

use std::fmt::Debug;
use std::marker::PhantomData;

use tutti_mpi::testing::on_ranks;
use tutti_mpi::{Comm, Datatype, ErrorKind, Result};

use crate::support::{Padded, assert_fails};

#[derive(Clone, Copy, Debug, PartialEq, Datatype)]
struct Metres<Frame: 'static>(f64, PhantomData<Frame>);

#[derive(Clone, Copy, Debug, PartialEq, Datatype)]
struct Tagged<T, const N: usize = 2>
where
    T: Copy,
{
    r#type: u16,
    items: [T; N],
}

#[derive(Clone, Copy, Debug, PartialEq, Datatype)]
#[repr(C, packed)]
struct Packed(u8, u64);

#[derive(Clone, Copy, Debug, PartialEq, Datatype)]
#[repr(align(64))]
struct Aligned(u32);

#[derive(Clone, Copy, Debug, PartialEq, Datatype)]
struct Nothing;

/// Sends two of `value` to this rank, and gives the bytes that one takes in a message.
fn round_trip<T: Datatype + PartialEq + Debug>(comm: &Comm, value: T) -> Result<Vec<u8>> {
    comm.send(&[value; 2], 0, 0)?;
    let (values, status) = comm.recv_vec::<T>(0, 0)?;
    assert_eq!((values, status.count::<T>()), (vec![value; 2], Some(2)));
    comm.send(&[value], 0, 0)?;
    Ok(comm.recv_vec(0, 0)?.0)
}

#[test]
fn structs_travel_field_by_field_without_padding() {
    on_ranks(1, |world| {
        let padded = [&[3][..], &1.5f64.to_ne_bytes(), &3i16.to_ne_bytes(), &[255; 2]].concat();
        assert_eq!(round_trip(world, Padded::of(3))?, padded);
        let nested = Tagged { r#type: 0, items: [Padded::of(3); 2] };
        assert_eq!(round_trip(world, nested)?, [&[0; 2][..], &padded, &padded].concat());
        assert_eq!(round_trip(world, Metres(2.0, PhantomData::<bool>))?, 2f64.to_ne_bytes());
        assert_eq!(round_trip(world, Packed(1, u64::MAX))?, [&[1][..], &[255; 8]].concat());
        assert_eq!(round_trip(world, [Aligned(u32::MAX); 2])?, [255; 8]);
        assert_eq!(round_trip(world, Tagged { r#type: 0, items: [u128::MAX; 0] })?, [0; 2]);
        assert_eq!(round_trip(world, Tagged { r#type: 0, items: [Nothing; 3] })?, [0; 2]);
        assert_eq!(round_trip(world, Tagged { r#type: 0, items: [u16::MAX] })?, [0, 0, 255, 255]);
        Ok(())
    });
}

#[test]
fn another_type_than_was_sent_is_a_valid_value_or_an_error() {
    on_ranks(1, |world| {
        let mut buffer = [Padded::default()];
        let status = world.sendrecv(&[255u8; 13], 0, 0, &mut buffer, 0, 0)?;
        assert!(status.count::<Padded>() == Some(1) && buffer[0].large.is_nan() && buffer[0].pair == [-1; 2]);
        assert_fails(world.sendrecv(&[0u8; 4], 0, 0, &mut buffer, 0, 0), ErrorKind::Mismatch, "inside an element");
        assert_eq!(world.sendrecv(&[Nothing; 5], 0, 0, &mut [Nothing], 0, 0)?.count::<Nothing>(), Some(0));
        Ok(())
    });
}
