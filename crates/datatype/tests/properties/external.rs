//! The types whose external32 form is more than a byte swap.

use tutti_datatype::{Basic, Datatype};

fn check(basic: Basic, native: &[u8], external: &[u8]) {
    let datatype = Datatype::basic(basic);
    assert_eq!((datatype.size(), datatype.external_size()), (native.len(), external.len()));
    let (mut packed, mut unpacked) = (vec![0xaa; external.len()], vec![0xaa; native.len()]);
    // SAFETY: all four slices have the sizes just checked.
    unsafe {
        datatype.pack_external(native.as_ptr(), 1, packed.as_mut_ptr());
        datatype.unpack_external(unpacked.as_mut_ptr(), 1, external.as_ptr());
    }
    assert_eq!((&packed[..], &unpacked[..]), (external, native), "{basic:?}");
}

#[test]
fn longs_and_wide_characters_are_narrowed() {
    check(Basic::Long, &(-2i64).to_ne_bytes(), &[0xff, 0xff, 0xff, 0xfe]);
    check(Basic::UnsignedLong, &0xffff_fffeu64.to_ne_bytes(), &[0xff, 0xff, 0xff, 0xfe]);
    check(Basic::Wchar, &0x9fa5u32.to_ne_bytes(), &[0x9f, 0xa5]);
}

#[test]
fn the_halves_of_a_complex_number_keep_their_order() {
    check(Basic::Complex, &[1f32, -2.0].map(f32::to_ne_bytes).concat(), &[0x3f, 0x80, 0, 0, 0xc0, 0, 0, 0]);
}

#[test]
fn a_long_double_becomes_a_quad() {
    let minus_three: u128 = 0xc000_8000 << 96;
    let native = if cfg!(target_arch = "x86_64") { 0xc000_c000_0000_0000_0000 } else { minus_three };
    check(Basic::LongDouble, &native.to_ne_bytes(), &minus_three.to_be_bytes());
}
