//! Finds predefined types by their properties. Constants have the standard ABI's values, and kinds are gfortran's.

use std::rc::Rc;

use tutti_datatype::{Basic, Family};

use super::definition::{Combiner, Contents, Definition};
use super::{Type, basic_of, handle_of};
use crate::error::{Class, Error, Result};
use crate::handle::DatatypeHandle;
use crate::process::Process;

const UNDEFINED: i32 = -32766;
const TYPECLASS_INTEGER: i32 = 192;
const TYPECLASS_REAL: i32 = 193;
const TYPECLASS_COMPLEX: i32 = 194;

const INTEGERS: [Basic; 5] = [Basic::Integer1, Basic::Integer2, Basic::Integer4, Basic::Integer8, Basic::Integer16];
/// The decimal range of each of `INTEGERS`.
const INTEGER_RANGES: [i32; 5] = [2, 4, 9, 18, 38];
/// Decimal precision, decimal exponent range, and the real and complex types that have them.
const FLOATING_KINDS: [(i32, i32, Basic, Basic); 4] = [
    (6, 37, Basic::Real4, Basic::Complex8),
    (15, 307, Basic::Real8, Basic::Complex16),
    (18, 4931, Basic::LongDouble, Basic::CLongDoubleComplex),
    (33, 4931, Basic::Real16, Basic::Complex32),
];

impl Process {
    /// The Fortran type of a class and a size in bytes.
    pub fn match_datatype_size(&self, typeclass: i32, size: i32) -> Result<DatatypeHandle> {
        let (noun, candidates): (_, &[Basic]) = match typeclass {
            TYPECLASS_INTEGER => ("integer", &INTEGERS),
            TYPECLASS_REAL => ("real", &[Basic::Real2, Basic::Real4, Basic::Real8, Basic::Real16]),
            TYPECLASS_COMPLEX => ("complex", &[Basic::Complex4, Basic::Complex8, Basic::Complex16, Basic::Complex32]),
            _ => {
                let cause = format!("typeclass is {typeclass}; it must be MPI_TYPECLASS_INTEGER, _REAL or _COMPLEX.");
                return Err(Error::new(Class::Arg, cause));
            }
        };
        candidates.iter().find(|basic| basic.size() as i32 == size).map(|&basic| handle_of(basic)).ok_or_else(|| {
            let sizes: Vec<_> = candidates.iter().map(|basic| basic.size()).collect();
            Error::new(Class::Arg, format!("size is {size}, but the {noun} types have the sizes {sizes:?}."))
        })
    }

    /// The pair type of a value and an index, or the null handle if there is none.
    pub fn pair_datatype(&self, value: DatatypeHandle, index: DatatypeHandle) -> Result<DatatypeHandle> {
        self.datatype(value)?;
        self.datatype(index)?;
        let wanted = basic_of(value).zip(basic_of(index)).map(|(value, index)| Family::Pair(value, index));
        Ok(Basic::ALL
            .iter()
            .find(|pair| Some(pair.family()) == wanted)
            .map_or(DatatypeHandle::NULL, |&pair| handle_of(pair)))
    }

    /// The type of `INTEGER(SELECTED_INT_KIND(range))`.
    pub fn fortran_integer(&self, range: i32) -> Result<DatatypeHandle> {
        match INTEGER_RANGES.iter().position(|&most| range <= most && range != UNDEFINED) {
            Some(kind) => self.fortran_kind(INTEGERS[kind], Combiner::F90Integer, &[range]),
            None => Err(Error::new(Class::Arg, format!("r is {range}; it must be a number of digits, at most 38."))),
        }
    }

    /// The type of `REAL(SELECTED_REAL_KIND(precision, range))`. One of the two may be `MPI_UNDEFINED`.
    pub fn fortran_real(&self, precision: i32, range: i32) -> Result<DatatypeHandle> {
        self.fortran_kind(floating_kind(precision, range)?.0, Combiner::F90Real, &[precision, range])
    }

    /// As `fortran_real`, for `COMPLEX`.
    pub fn fortran_complex(&self, precision: i32, range: i32) -> Result<DatatypeHandle> {
        self.fortran_kind(floating_kind(precision, range)?.1, Combiner::F90Complex, &[precision, range])
    }

    fn fortran_kind(&self, basic: Basic, combiner: Combiner, arguments: &[i32]) -> Result<DatatypeHandle> {
        let mut made = self.types.fortran_kinds.borrow_mut();
        let known = made.iter().find(|kind| kind.combiner == combiner && kind.contents.integers == arguments);
        if let Some(handle) = known.and_then(|kind| kind.permanent) {
            return Ok(handle);
        }
        self.types.table.insert_with(|handle| {
            let kind = Rc::new(Definition::permanent(basic, combiner, Contents::default().integers(arguments), handle));
            made.push(kind.clone());
            Type::new(kind, true)
        })
    }
}

/// The real and complex types of the smallest kind that is good enough.
fn floating_kind(precision: i32, range: i32) -> Result<(Basic, Basic)> {
    if precision == UNDEFINED && range == UNDEFINED {
        return Err(Error::new(Class::Arg, "p and r are both MPI_UNDEFINED; give at least one."));
    }
    let kind = FLOATING_KINDS.iter().find(|&&(digits, exponent, ..)| precision <= digits && range <= exponent);
    kind.map(|&(_, _, real, complex)| (real, complex)).ok_or_else(|| {
        Error::new(Class::Arg, format!("p is {precision} and r is {range}; the widest kind has p = 33 and r = 4931."))
    })
}
