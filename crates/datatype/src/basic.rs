//! The predefined types. Fortran's have gfortran's sizes.

/// Declares `Basic` from rows of: variant, code, name, family, format.
macro_rules! basics {
    ($($variant:ident = $code:literal, $name:literal, $family:expr, $format:ident;)*) => {
        /// A predefined type. The discriminant is the low byte of its handle in the standard ABI.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Basic {
            $(#[doc = concat!("`", $name, "`")] $variant = $code,)*
        }

        impl Basic {
            /// Every predefined type.
            pub const ALL: &[Basic] = &[$(Basic::$variant),*];

            /// The type whose discriminant is `code`.
            pub const fn from_code(code: u8) -> Option<Basic> {
                match code {
                    $($code => Some(Basic::$variant),)*
                    _ => None,
                }
            }

            /// The standard's name, such as `MPI_INT`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Basic::$variant => $name,)*
                }
            }

            /// What the values mean, which decides the operations that apply.
            pub const fn family(self) -> Family {
                use Family::*;
                match self {
                    $(Basic::$variant => $family,)*
                }
            }

            /// How a value is stored: each half of a complex number, or the first member of a pair.
            pub const fn format(self) -> Format {
                match self {
                    $(Basic::$variant => Format::$format,)*
                }
            }
        }
    };
}

basics! {
    Aint = 0x01, "MPI_AINT", Integer, I64;
    Count = 0x02, "MPI_COUNT", Integer, I64;
    Offset = 0x03, "MPI_OFFSET", Integer, I64;
    Packed = 0x07, "MPI_PACKED", Opaque, U8;
    Short = 0x08, "MPI_SHORT", Integer, I16;
    Int = 0x09, "MPI_INT", Integer, I32;
    Long = 0x0a, "MPI_LONG", Integer, I64;
    LongLong = 0x0b, "MPI_LONG_LONG_INT", Integer, I64;
    UnsignedShort = 0x0c, "MPI_UNSIGNED_SHORT", Integer, U16;
    Unsigned = 0x0d, "MPI_UNSIGNED", Integer, U32;
    UnsignedLong = 0x0e, "MPI_UNSIGNED_LONG", Integer, U64;
    UnsignedLongLong = 0x0f, "MPI_UNSIGNED_LONG_LONG", Integer, U64;
    Float = 0x10, "MPI_FLOAT", Real, F32;
    CFloatComplex = 0x12, "MPI_C_COMPLEX", Complex, F32;
    CxxFloatComplex = 0x13, "MPI_CXX_FLOAT_COMPLEX", Complex, F32;
    Double = 0x14, "MPI_DOUBLE", Real, F64;
    CDoubleComplex = 0x16, "MPI_C_DOUBLE_COMPLEX", Complex, F64;
    CxxDoubleComplex = 0x17, "MPI_CXX_DOUBLE_COMPLEX", Complex, F64;
    Logical = 0x18, "MPI_LOGICAL", Logical, I32;
    Integer = 0x19, "MPI_INTEGER", Integer, I32;
    Real = 0x1a, "MPI_REAL", Real, F32;
    Complex = 0x1b, "MPI_COMPLEX", Complex, F32;
    DoublePrecision = 0x1c, "MPI_DOUBLE_PRECISION", Real, F64;
    DoubleComplex = 0x1d, "MPI_DOUBLE_COMPLEX", Complex, F64;
    Character = 0x1e, "MPI_CHARACTER", Integer, U8;
    LongDouble = 0x20, "MPI_LONG_DOUBLE", Real, LongDouble;
    CLongDoubleComplex = 0x24, "MPI_C_LONG_DOUBLE_COMPLEX", Complex, LongDouble;
    CxxLongDoubleComplex = 0x25, "MPI_CXX_LONG_DOUBLE_COMPLEX", Complex, LongDouble;
    FloatInt = 0x28, "MPI_FLOAT_INT", Pair(Basic::Float, Basic::Int), F32;
    DoubleInt = 0x29, "MPI_DOUBLE_INT", Pair(Basic::Double, Basic::Int), F64;
    LongInt = 0x2a, "MPI_LONG_INT", Pair(Basic::Long, Basic::Int), I64;
    TwoInt = 0x2b, "MPI_2INT", Pair(Basic::Int, Basic::Int), I32;
    ShortInt = 0x2c, "MPI_SHORT_INT", Pair(Basic::Short, Basic::Int), I16;
    LongDoubleInt = 0x2d, "MPI_LONG_DOUBLE_INT", Pair(Basic::LongDouble, Basic::Int), LongDouble;
    TwoReal = 0x30, "MPI_2REAL", Pair(Basic::Real, Basic::Real), F32;
    TwoDoublePrecision = 0x31, "MPI_2DOUBLE_PRECISION", Pair(Basic::DoublePrecision, Basic::DoublePrecision), F64;
    TwoInteger = 0x32, "MPI_2INTEGER", Pair(Basic::Integer, Basic::Integer), I32;
    CBool = 0x38, "MPI_C_BOOL", Logical, U8;
    CxxBool = 0x39, "MPI_CXX_BOOL", Logical, U8;
    Wchar = 0x3c, "MPI_WCHAR", Opaque, U32;
    Int8 = 0x40, "MPI_INT8_T", Integer, I8;
    Uint8 = 0x41, "MPI_UINT8_T", Integer, U8;
    Char = 0x43, "MPI_CHAR", Integer, CHAR;
    SignedChar = 0x44, "MPI_SIGNED_CHAR", Integer, I8;
    UnsignedChar = 0x45, "MPI_UNSIGNED_CHAR", Integer, U8;
    Byte = 0x47, "MPI_BYTE", Byte, U8;
    Int16 = 0x48, "MPI_INT16_T", Integer, I16;
    Uint16 = 0x49, "MPI_UINT16_T", Integer, U16;
    Int32 = 0x50, "MPI_INT32_T", Integer, I32;
    Uint32 = 0x51, "MPI_UINT32_T", Integer, U32;
    Int64 = 0x58, "MPI_INT64_T", Integer, I64;
    Uint64 = 0x59, "MPI_UINT64_T", Integer, U64;
    Logical1 = 0xc0, "MPI_LOGICAL1", Logical, I8;
    Integer1 = 0xc1, "MPI_INTEGER1", Integer, I8;
    Logical2 = 0xc8, "MPI_LOGICAL2", Logical, I16;
    Integer2 = 0xc9, "MPI_INTEGER2", Integer, I16;
    Real2 = 0xca, "MPI_REAL2", Real, F16;
    Logical4 = 0xd0, "MPI_LOGICAL4", Logical, I32;
    Integer4 = 0xd1, "MPI_INTEGER4", Integer, I32;
    Real4 = 0xd2, "MPI_REAL4", Real, F32;
    Complex4 = 0xd3, "MPI_COMPLEX4", Complex, F16;
    Logical8 = 0xd8, "MPI_LOGICAL8", Logical, I64;
    Integer8 = 0xd9, "MPI_INTEGER8", Integer, I64;
    Real8 = 0xda, "MPI_REAL8", Real, F64;
    Complex8 = 0xdb, "MPI_COMPLEX8", Complex, F32;
    Logical16 = 0xe0, "MPI_LOGICAL16", Logical, I128;
    Integer16 = 0xe1, "MPI_INTEGER16", Integer, I128;
    Real16 = 0xe2, "MPI_REAL16", Real, F128;
    Complex16 = 0xe3, "MPI_COMPLEX16", Complex, F64;
    Complex32 = 0xeb, "MPI_COMPLEX32", Complex, F128;
}

/// What a predefined type's values mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Integers, and the one-byte characters that programs reduce as if they were.
    Integer,
    Real,
    Complex,
    Logical,
    Byte,
    /// Data that can only be moved.
    Opaque,
    /// A value and its index, laid out as a C struct.
    Pair(Basic, Basic),
}

/// A machine representation of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    I128,
    F16,
    F32,
    F64,
    F128,
    /// C's `long double`: 80 bits in 16 bytes on x86-64, and quad precision on Arm.
    LongDouble,
}

impl Format {
    const CHAR: Format = if std::ffi::c_char::MIN == 0 { Format::U8 } else { Format::I8 };

    /// Bytes in memory, which is also the alignment.
    pub const fn size(self) -> usize {
        match self {
            Format::I8 | Format::U8 => 1,
            Format::I16 | Format::U16 | Format::F16 => 2,
            Format::I32 | Format::U32 | Format::F32 => 4,
            Format::I64 | Format::U64 | Format::F64 => 8,
            Format::I128 | Format::F128 | Format::LongDouble => 16,
        }
    }
}

impl Basic {
    /// Bytes of data, without a pair's padding.
    pub const fn size(self) -> usize {
        match self.family() {
            Family::Pair(value, index) => value.size() + index.size(),
            Family::Complex => 2 * self.format().size(),
            _ => self.format().size(),
        }
    }

    /// Bytes from one array element to the next.
    pub const fn extent(self) -> usize {
        match self.family() {
            Family::Pair(..) => 2 * self.alignment(),
            _ => self.size(),
        }
    }

    /// The alignment that a C compiler gives it. A pair's index lies at this offset.
    pub const fn alignment(self) -> usize {
        match self.family() {
            Family::Pair(value, index) if index.size() > value.size() => index.size(),
            _ => self.format().size(),
        }
    }

    /// Bytes in the external32 representation.
    pub const fn external_size(self) -> usize {
        match (self, self.family()) {
            (Basic::Long | Basic::UnsignedLong, _) => 4,
            (Basic::Wchar, _) => 2,
            (_, Family::Pair(value, index)) => value.external_size() + index.external_size(),
            _ => self.size(),
        }
    }
}
