//! The constructors for parts of multi-dimensional arrays. Constants have the standard ABI's values.

use tutti_datatype::{Datatype, Distributed, Order, Slice};

use super::construct::{Constructor, all_at_least};
use super::definition::{Combiner, Contents};
use crate::dialect::Dialect;
use crate::error::{Class, Error, Result};
use crate::handle::DatatypeHandle;

const ORDER_C: i32 = 12;
const ORDER_FORTRAN: i32 = 15;
const DISTRIBUTE_NONE: i32 = 16;
const DISTRIBUTE_BLOCK: i32 = 17;
const DISTRIBUTE_CYCLIC: i32 = 18;

/// The arguments of `MPI_Type_create_subarray`.
#[derive(Clone, Copy, Debug)]
pub struct Subarray<'a> {
    pub sizes: &'a [i64],
    pub subsizes: &'a [i64],
    pub starts: &'a [i64],
    pub order: i32,
}

/// The arguments of `MPI_Type_create_darray`.
#[derive(Clone, Copy, Debug)]
pub struct Darray<'a> {
    pub size: i32,
    pub rank: i32,
    pub gsizes: &'a [i64],
    pub distribs: &'a [i32],
    pub dargs: &'a [i32],
    pub psizes: &'a [i32],
    pub order: i32,
}

impl Constructor<'_> {
    pub fn subarray(self, array: Subarray<'_>, old: DatatypeHandle) -> Result<DatatypeHandle> {
        let (ndims, order, slices) = (dimensions(array.sizes)?, order(array.order)?, array.slices()?);
        let contents = Contents::default()
            .integers(&[ndims])
            .counts(self.form, &[array.sizes, array.subsizes, array.starts].concat())
            .integers(&[array.order]);
        self.derive(Combiner::Subarray, contents, old, |old| Datatype::subarray(&slices, order, old))
    }

    pub fn darray(self, array: Darray<'_>, old: DatatypeHandle) -> Result<DatatypeHandle> {
        let (ndims, order, shares) = (dimensions(array.gsizes)?, order(array.order)?, array.shares()?);
        let contents = Contents::default()
            .integers(&[array.size, array.rank, ndims])
            .counts(self.form, array.gsizes)
            .integers(&[array.distribs, array.dargs, array.psizes, &[array.order]].concat());
        self.derive(Combiner::Darray, contents, old, |old| Datatype::darray(&shares, order, old))
    }
}

impl Subarray<'_> {
    pub(super) fn slices(self) -> Result<Vec<Slice>> {
        all_at_least(0, "array_of_sizes", self.sizes)?;
        all_at_least(0, "array_of_subsizes", self.subsizes)?;
        all_at_least(0, "array_of_starts", self.starts)?;
        let slice = |index: usize| {
            let (size, len, start) = (self.sizes[index], self.subsizes[index], self.starts[index]);
            if start > size - len {
                return Err(bad_argument(format!(
                    "array_of_starts[{index}] is {start} and array_of_subsizes[{index}] is {len}, which together \
                     exceed array_of_sizes[{index}], {size}."
                )));
            }
            Ok(Slice { size: size as usize, start: start as usize, len: len as usize })
        };
        (0..self.sizes.len()).map(slice).collect()
    }
}

impl Darray<'_> {
    pub(super) fn shares(self) -> Result<Vec<Distributed>> {
        let Darray { size, rank, psizes, .. } = self;
        all_at_least(0, "array_of_gsizes", self.gsizes)?;
        all_at_least(1, "array_of_psizes", psizes)?;
        if psizes.iter().try_fold(1i32, |product, &processes| product.checked_mul(processes)) != Some(size) {
            return Err(bad_argument(format!(
                "size is {size}, which is not the product of array_of_psizes, {psizes:?}."
            )));
        }
        if !(0..size).contains(&rank) {
            return Err(Error::new(Class::Rank, format!("rank is {rank}; it must be from 0 to {}.", size - 1)));
        }
        // The process grid is row-major in either order.
        let mut below = size;
        let share = |(index, &processes): (usize, &i32)| {
            below /= processes;
            let (size, coordinate) = (self.gsizes[index] as usize, (rank / below % processes) as usize);
            Ok(Distributed { size, block: self.block(index)?.max(1), processes: processes as usize, coordinate })
        };
        psizes.iter().enumerate().map(share).collect()
    }

    fn block(self, index: usize) -> Result<usize> {
        let (size, processes) = (self.gsizes[index] as usize, self.psizes[index] as usize);
        let default = Dialect::current().default_darg;
        match (self.distribs[index], self.dargs[index]) {
            (DISTRIBUTE_NONE, _) => Ok(size),
            (DISTRIBUTE_BLOCK, darg) if darg == default => Ok(size.div_ceil(processes)),
            (DISTRIBUTE_CYCLIC, darg) if darg == default => Ok(1),
            (DISTRIBUTE_BLOCK | DISTRIBUTE_CYCLIC, darg @ ..=0) => Err(bad_argument(format!(
                "array_of_dargs[{index}] is {darg}; it must be positive or MPI_DISTRIBUTE_DFLT_DARG."
            ))),
            (DISTRIBUTE_BLOCK, darg) if darg as usize * processes < size => Err(bad_argument(format!(
                "array_of_dargs[{index}] is {darg}, and {processes} such blocks do not cover {size} elements."
            ))),
            (DISTRIBUTE_BLOCK | DISTRIBUTE_CYCLIC, darg) => Ok(darg as usize),
            (other, _) => Err(bad_argument(format!(
                "array_of_distribs[{index}] is {other}; it must be MPI_DISTRIBUTE_BLOCK, _CYCLIC or _NONE."
            ))),
        }
    }
}

/// Turns the constants among the `integers` that the constructors above have recorded into the program's.
pub(super) fn translate_constants(combiner: Combiner, integers: &mut [i32]) {
    let dialect = Dialect::current();
    match (combiner, integers) {
        (Combiner::Subarray, [.., order]) => *order = (dialect.order)(*order),
        (Combiner::Darray, [_size, _rank, ndims, arrays @ .., order]) => {
            // Counted from the end, since the `_c` form records `gsizes` elsewhere.
            let distribs = arrays.rchunks_mut(*ndims as usize).nth(2).expect("dargs and psizes follow distribs");
            distribs.iter_mut().for_each(|distribution| *distribution = (dialect.distribution)(*distribution));
            *order = (dialect.order)(*order);
        }
        _ => {}
    }
}

fn dimensions(sizes: &[i64]) -> Result<i32> {
    match sizes.len() {
        0 => Err(Error::new(Class::Dims, "ndims is 0; it must be positive.")),
        ndims => Ok(ndims as i32),
    }
}

pub(super) fn order(order: i32) -> Result<Order> {
    match order {
        ORDER_C => Ok(Order::C),
        ORDER_FORTRAN => Ok(Order::Fortran),
        _ => Err(bad_argument(format!("order is {order}; it must be MPI_ORDER_C or MPI_ORDER_FORTRAN."))),
    }
}

fn bad_argument(cause: String) -> Error {
    Error::new(Class::Arg, cause)
}
