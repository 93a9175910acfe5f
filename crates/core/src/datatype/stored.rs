//! Datatypes as a file's view needs them.

use std::collections::HashMap;
use std::rc::Rc;

use tutti_datatype::{Basic, Block, Datatype};

use super::array::{Darray, Subarray, order};
use super::definition::{Combiner, Contents, Definition};
use super::{Type, markers};
use crate::error::Result;
use crate::handle::DatatypeHandle;
use crate::process::Process;

impl Type {
    /// The type's own handle if it is predefined, and otherwise a new one for the program to free.
    pub(crate) fn new_handle(&self, process: &Process) -> Result<DatatypeHandle> {
        let fresh = || process.types.table.insert(Type::new(self.definition.clone(), true));
        self.definition.permanent.map_or_else(fresh, Ok)
    }

    /// Where the type's bytes lie if each predefined type takes `size_of` bytes and needs no alignment. Distances that
    /// were given in elements scale with them; those in bytes stay.
    pub(crate) fn as_stored(&self, mut size_of: impl FnMut(Basic) -> Result<usize>) -> Result<Datatype> {
        let mut built: HashMap<*const Definition, Datatype> = HashMap::new();
        let mut open = vec![&self.definition];
        while let Some(definition) = open.pop() {
            let is_built = |definition: &Rc<Definition>| built.contains_key(&Rc::as_ptr(definition));
            if is_built(definition) {
                continue;
            }
            if !definition.inputs.iter().all(is_built) {
                open.push(definition);
                open.extend(&definition.inputs);
                continue;
            }
            let inputs: Vec<_> = definition.inputs.iter().map(|input| &built[&Rc::as_ptr(input)]).collect();
            let map = match definition.permanent.and(definition.map.uniform()) {
                _ if markers::is_marker(definition) => definition.map.clone(),
                Some(basic) => Datatype::contiguous(size_of(basic)?, &Datatype::basic(Basic::Byte))?,
                None => rebuild(definition, &inputs)?,
            };
            built.insert(Rc::as_ptr(definition), map);
        }
        Ok(built[&Rc::as_ptr(&self.definition)].clone())
    }
}

/// Calls a constructor again, on other types.
fn rebuild(definition: &Definition, inputs: &[&Datatype]) -> Result<Datatype> {
    let (combiner, mut given) = (definition.combiner, Arguments::of(&definition.contents));
    let map = match combiner {
        Combiner::Named | Combiner::F90Real | Combiner::F90Complex | Combiner::F90Integer | Combiner::Dup => {
            Ok(inputs[0].clone())
        }
        Combiner::Contiguous => Datatype::contiguous(given.count(), inputs[0]),
        Combiner::Vector => Datatype::vector(given.count(), given.count(), given.counts(1)[0] as isize, inputs[0]),
        Combiner::Hvector => Datatype::hvector(given.count(), given.count(), given.extents(1)[0] as isize, inputs[0]),
        Combiner::Indexed | Combiner::IndexedBlock => Datatype::indexed(given.blocks(combiner), inputs[0]),
        Combiner::Hindexed | Combiner::HindexedBlock => Datatype::hindexed(given.blocks(combiner), inputs[0]),
        Combiner::Struct => {
            let blocks = given.blocks(combiner).zip(inputs);
            let blocks = blocks.map(|((len, displacement), datatype)| Block { len, displacement, datatype });
            markers::structure(&Vec::from_iter(blocks), &definition.inputs)
        }
        Combiner::Subarray => {
            let ndims = given.integers(1)[0] as usize;
            let [sizes, subsizes, starts] = &[(); 3].map(|()| given.counts(ndims));
            let array = Subarray { sizes, subsizes, starts, order: given.integers(1)[0] };
            Datatype::subarray(&array.slices()?, order(array.order)?, inputs[0])
        }
        Combiner::Darray => {
            let [size, rank, ndims] = [(); 3].map(|()| given.integers(1)[0]);
            let gsizes = &given.counts(ndims as usize);
            let [distribs, dargs, psizes] = [(); 3].map(|()| given.integers(ndims as usize));
            let array = Darray { size, rank, gsizes, distribs, dargs, psizes, order: given.integers(1)[0] };
            Datatype::darray(&array.shares()?, order(array.order)?, inputs[0])
        }
        Combiner::Resized => inputs[0].resized(given.extents(1)[0] as isize, given.extents(1)[0] as isize),
    };
    Ok(map?)
}

/// Reads [`Contents`] back in the order in which they were recorded.
struct Arguments<'a> {
    integers: &'a [i32],
    addresses: &'a [isize],
    /// `None` for the plain form of a constructor.
    large_counts: Option<&'a [i64]>,
}

impl<'a> Arguments<'a> {
    fn of(Contents { integers, addresses, large_counts }: &'a Contents) -> Self {
        Self { integers, addresses, large_counts: (!large_counts.is_empty()).then_some(large_counts) }
    }

    fn integers(&mut self, len: usize) -> &'a [i32] {
        take(&mut self.integers, len)
    }

    fn counts(&mut self, len: usize) -> Vec<i64> {
        match &mut self.large_counts {
            Some(large) => take(large, len).to_vec(),
            None => self.integers(len).iter().map(|&value| value.into()).collect(),
        }
    }

    fn count(&mut self) -> usize {
        self.counts(1)[0] as usize
    }

    fn extents(&mut self, len: usize) -> Vec<i64> {
        match &mut self.large_counts {
            Some(large) => take(large, len).to_vec(),
            None => take(&mut self.addresses, len).iter().map(|&value| value as i64).collect(),
        }
    }

    fn blocks(&mut self, combiner: Combiner) -> impl Iterator<Item = (usize, isize)> {
        let count = self.count();
        let lengths = match combiner {
            Combiner::IndexedBlock | Combiner::HindexedBlock => self.counts(1).repeat(count),
            _ => self.counts(count),
        };
        let displacements = match combiner {
            Combiner::Indexed | Combiner::IndexedBlock => self.counts(count),
            _ => self.extents(count),
        };
        lengths.into_iter().zip(displacements).map(|(len, displacement)| (len as usize, displacement as isize))
    }
}

fn take<'a, T>(values: &mut &'a [T], len: usize) -> &'a [T] {
    values.split_off(..len).expect("a constructor records all its arguments")
}
