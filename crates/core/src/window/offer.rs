//! What each member brings to a new window.

use tutti_params::Params;

use super::handover::SocketName;
use super::placement::Wish;
use super::reach::Probe;
use super::{Flavor, Part, hints};
use crate::error::{Class, Error, Result};
use crate::info::Info;

/// The memory of a new window, as the program asks for it.
#[derive(Clone, Copy)]
pub enum Memory {
    Given { address: usize, size: i64, displacement_unit: i64 },
    Allocated { size: i64, displacement_unit: i64 },
    Shared { size: i64, displacement_unit: i64 },
    Dynamic,
}

/// What each member tells the others first.
#[derive(Clone, Copy)]
pub(super) struct Offer {
    pub(super) flavor: Flavor,
    pub(super) part: Part,
    alignment: usize,
    pub(super) allows_gaps: bool,
    pub(super) attach_limit: usize,
    pub(super) inbox: SocketName,
    pub(super) probe: Probe,
    /// Equal on the members that can share a board.
    pub(super) site: usize,
    pub(super) wants_messages: bool,
    pub(super) has_single_words: bool,
}

impl Memory {
    pub(super) fn flavor(self) -> Flavor {
        match self {
            Self::Given { .. } => Flavor::Create,
            Self::Allocated { .. } => Flavor::Allocate,
            Self::Shared { .. } => Flavor::Shared,
            Self::Dynamic => Flavor::Dynamic,
        }
    }

    fn checked_part(self) -> Result<Part> {
        let (address, size, unit) = match self {
            Self::Given { address: 0, size: size @ 1.., .. } => {
                return Err(Error::new(Class::Base, format!("The base is NULL, but the size is {size}.")));
            }
            Self::Given { address, size, displacement_unit } => (address, size, displacement_unit),
            Self::Allocated { size, displacement_unit } | Self::Shared { size, displacement_unit } => {
                (0, size, displacement_unit)
            }
            Self::Dynamic => (0, 0, 1),
        };
        if unit <= 0 {
            return Err(Error::new(Class::Disp, format!("The displacement unit is {unit}; it must be positive.")));
        }
        Ok(Part { address, size: checked_size(size)?, displacement_unit: unit as usize })
    }
}

impl Flavor {
    pub(super) fn is_on_board(self) -> bool {
        matches!(self, Self::Allocate | Self::Shared)
    }
}

impl Offer {
    pub(super) fn new(
        memory: Memory,
        hints: &Info,
        params: &Params,
        inbox: SocketName,
        probe: Probe,
        site: usize,
    ) -> Result<Self> {
        Ok(Self {
            flavor: memory.flavor(),
            part: memory.checked_part()?,
            alignment: hints::alignment(hints),
            allows_gaps: hints::allows_gaps(hints),
            attach_limit: params.window_attach_limit as usize,
            inbox,
            probe,
            site,
            wants_messages: params.window_transport.is_some() && memory.flavor() != Flavor::Shared,
            has_single_words: hints::has_single_words(hints),
        })
    }

    pub(super) fn to_words(self) -> [usize; 12] {
        let Self { flavor, part, alignment, attach_limit: limit, inbox, probe, site, .. } = self;
        let flags = [self.allows_gaps, self.wants_messages, self.has_single_words];
        let flags = flags.into_iter().rfold(0, |word, flag| word << 1 | usize::from(flag));
        let (flavor, unit, pid) = (flavor as usize, part.displacement_unit, probe.pid as usize);
        [flavor, part.address, part.size, unit, alignment, flags, limit, inbox.0, pid, probe.address, probe.value, site]
    }

    pub(super) fn from_words(words: [usize; 12]) -> Self {
        let [flavor, address, size, displacement_unit, alignment, flags, attach_limit, inbox, pid, beacon, value, site] =
            words;
        let [allows_gaps, wants_messages, has_single_words] = std::array::from_fn(|bit| flags >> bit & 1 != 0);
        let flavors = [Flavor::Create, Flavor::Allocate, Flavor::Shared];
        Self {
            flavor: flavors.into_iter().find(|&known| known as usize == flavor).unwrap_or(Flavor::Dynamic),
            part: Part { address, size, displacement_unit },
            alignment,
            allows_gaps,
            attach_limit,
            inbox: SocketName(inbox),
            probe: Probe { pid: pid as u32, address: beacon, value },
            site,
            wants_messages,
            has_single_words,
        }
    }

    pub(super) fn wish(&self) -> Wish {
        match self.flavor.is_on_board() {
            true => Wish { size: self.part.size, alignment: self.alignment },
            false => Wish { size: 0, alignment: 1 },
        }
    }
}

pub(super) fn checked_size(size: i64) -> Result<usize> {
    usize::try_from(size).map_err(|_| Error::new(Class::Size, format!("The size is {size}; it must not be negative.")))
}
