//! Shared memory in which `mpiexec` posts who has ended, and each rank posts whether it is inside MPI. It also
//! holds the node's [tuning](crate::tuning).

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

use tutti_params::tuning::Tuning;
use tutti_sys::memory::{Mapping, memfd};

/// How far a rank has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    BeforeMpi = 0,
    InMpi = 1,
    AfterMpi = 2,
    /// OpenSHMEM is open, and perhaps MPI too.
    InShmem = 3,
}

const ENDED_COUNT: usize = 0;
const QUESTION: usize = 1;
const TUNING_LENGTH: usize = 2;
const SHARED_WORDS: usize = 3;

/// Words: the count of ended ranks, the question, the length of the tuning, then for each rank whether it has ended,
/// then each rank's phase. The text of the tuning follows.
#[derive(Debug)]
pub struct Board {
    memory: Mapping,
    ranks: usize,
    tuning: Option<Tuning>,
}

impl Board {
    pub fn create(ranks: u32, tuning: Option<&Tuning>) -> io::Result<(Self, OwnedFd)> {
        let text = tuning.map(Tuning::to_string).unwrap_or_default();
        let file = File::from(memfd(c"tutti-board", Self::bytes_for(ranks) + text.len())?);
        file.write_all_at(text.as_bytes(), Self::bytes_for(ranks) as u64)?;
        let board = Self::open(file.as_fd(), ranks)?;
        board.words()[TUNING_LENGTH].store(text.len() as u32, Ordering::Release);
        Ok((board, file.into()))
    }

    pub(crate) fn open(fd: BorrowedFd<'_>, ranks: u32) -> io::Result<Self> {
        let memory = Mapping::shared(fd, Self::bytes_for(ranks))?;
        let mut board = Self { memory, ranks: ranks as usize, tuning: None };
        let mut text = vec![0; board.words()[TUNING_LENGTH].load(Ordering::Acquire) as usize];
        if !text.is_empty() {
            File::from(fd.try_clone_to_owned()?).read_exact_at(&mut text, Self::bytes_for(ranks) as u64)?;
            let tuning = Tuning::parse(&String::from_utf8_lossy(&text), Path::new(""));
            board.tuning = Some(tuning.map_err(|flaw| io::Error::other(format!("the node's tuning: {flaw}")))?);
        }
        Ok(board)
    }

    /// Only for the ranks, which have opened the board.
    pub(crate) fn tuning(&self) -> Option<&Tuning> {
        self.tuning.as_ref()
    }

    #[inline]
    pub fn ended_count(&self) -> u32 {
        self.words()[ENDED_COUNT].load(Ordering::Acquire)
    }

    #[inline]
    pub fn has_ended(&self, rank: u32) -> bool {
        self.ended_flags().get(rank as usize).is_some_and(|flag| flag.load(Ordering::Acquire) != 0)
    }

    pub fn mark_ended(&self, rank: u32) {
        if self.ended_flags()[rank as usize].swap(1, Ordering::AcqRel) == 0 {
            self.words()[ENDED_COUNT].fetch_add(1, Ordering::Release);
        }
    }

    /// A new number here asks each rank what it waits for. Reading it costs a waiting rank no system call.
    pub fn question(&self) -> &AtomicU32 {
        &self.words()[QUESTION]
    }

    pub fn phase(&self, rank: u32) -> Phase {
        match self.phases()[rank as usize].load(Ordering::Acquire) {
            0 => Phase::BeforeMpi,
            1 => Phase::InMpi,
            3 => Phase::InShmem,
            _ => Phase::AfterMpi,
        }
    }

    pub(crate) fn set_phase(&self, rank: u32, phase: Phase) {
        self.phases()[rank as usize].store(phase as u32, Ordering::Release);
    }

    fn bytes_for(ranks: u32) -> usize {
        (SHARED_WORDS + 2 * ranks as usize) * size_of::<AtomicU32>()
    }

    #[inline]
    fn ended_flags(&self) -> &[AtomicU32] {
        &self.words()[SHARED_WORDS..][..self.ranks]
    }

    fn phases(&self) -> &[AtomicU32] {
        &self.words()[SHARED_WORDS + self.ranks..]
    }

    #[inline]
    fn words(&self) -> &[AtomicU32] {
        // SAFETY: the mapping is this long and page-aligned, lives as long as `self`, and is only used atomically.
        unsafe { std::slice::from_raw_parts(self.memory.as_ptr().cast(), SHARED_WORDS + 2 * self.ranks) }
    }
}
