//! C's scalar types, which travel as the unsigned word of their width.

use tutti_shmem::Word;

pub trait Element: Copy {
    type Word: Word;

    fn to_word(self) -> Self::Word;
    fn from_word(word: Self::Word) -> Self;
}

macro_rules! elements {
    ($word:ty: $($element:ty),*) => {$(
        impl Element for $element {
            type Word = $word;

            #[inline(always)]
            fn to_word(self) -> $word {
                <$word>::from_ne_bytes(self.to_ne_bytes())
            }

            #[inline(always)]
            fn from_word(word: $word) -> Self {
                Self::from_ne_bytes(word.to_ne_bytes())
            }
        }
    )*};
}

elements!(u8: i8, u8);
elements!(u16: i16, u16);
elements!(u32: i32, u32, f32);
elements!(u64: i64, u64, f64);
