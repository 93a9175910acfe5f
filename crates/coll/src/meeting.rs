//! Collectives on slices of integers over a bare channel, for building communicators and windows and for finalizing.
//!
//! On an intercommunicator, results come from the remote group.

use std::borrow::Borrow;
use std::cell::OnceCell;
use std::rc::Rc;

use tutti_datatype::{Basic, Buffer, Datatype};
use tutti_engine::{Channel, Engine, Failure};

use crate::team::finish;
use crate::{
    Allgather, Allreduce, Alltoall, Barrier, Bcast, Call, Collective, Combine, Even, Reduction, Root, Team, Ticket,
    Uneven,
};

type Result<T> = std::result::Result<T, Box<Failure>>;

/// An integer that can be sent as it lies in memory.
///
/// # Safety
/// Every bit pattern must be a value, and there must be no padding.
pub unsafe trait Word: Copy + Default + 'static {}

macro_rules! words {
    ($($integer:ty),*) => {$(
        // SAFETY: integers have no padding and no invalid values.
        unsafe impl Word for $integer {}
    )*};
}
words!(u8, i32, u32, i64, u64, isize, usize);

/// A sequence of collectives that takes one place in the channel's order, at the moment it is made.
///
/// All ranks must await the same methods in the same order, each to its end.
pub struct Meeting<'a, C> {
    engine: &'a Engine,
    channel: C,
    team: Team,
    ticket: Ticket,
    blocking: bool,
    local: bool,
}

impl<'a, C: Borrow<Channel>> Meeting<'a, C> {
    /// For use inside a task of the engine.
    pub fn new(engine: &'a Engine, channel: C) -> Self {
        let ticket = Ticket::next(channel.borrow());
        Self { engine, channel, team: Team::new(Rc::default()), ticket, blocking: false, local: false }
    }

    /// A meeting whose futures block instead of suspending.
    pub fn blocking(engine: &'a Engine, channel: C) -> Self {
        Self { blocking: true, ..Self::new(engine, channel) }
    }

    /// Confines the meeting to this rank's own group of an intercommunicator. The other group must make one too.
    pub fn local(self) -> Self {
        Self { local: true, ..self }
    }

    pub async fn barrier(&self) -> Result<()> {
        self.run(Barrier, self.local).await
    }

    /// Copies `data` from `root` to the rest of this rank's own group.
    pub async fn bcast<T: Word>(&self, data: &mut [T], root: usize) -> Result<()> {
        self.run(Bcast { buffer: incoming(data), root: Root::Rank(root) }, true).await
    }

    /// Concatenates every rank's `mine`, which must be equally long.
    pub async fn allgather<T: Word>(&self, mine: &[T]) -> Result<Vec<T>> {
        let mut all = vec![T::default(); mine.len() * self.size()];
        let receive = even(all.as_mut_ptr(), mine.len());
        self.run(Allgather { send: Some(outgoing(mine)), receive }, self.local).await?;
        Ok(all)
    }

    /// Collects every rank's `mine`, of any length.
    pub async fn allgatherv<T: Word>(&self, mine: &[T]) -> Result<Vec<Vec<T>>> {
        let (all, receive) = room_for(&self.allgather(&[mine.len()]).await?);
        self.run(Allgather { send: Some(outgoing(mine)), receive }, self.local).await?;
        Ok(all)
    }

    /// Deals `blocks` out in equal parts, one to each rank, and concatenates the parts that arrive.
    pub async fn alltoall<T: Word>(&self, blocks: &[T]) -> Result<Vec<T>> {
        let count = blocks.len() / self.size();
        let mut all = vec![T::default(); count * self.size()];
        let (send, receive) = (even(blocks.as_ptr().cast_mut(), count), even(all.as_mut_ptr(), count));
        self.run(Alltoall { send: Some(send), receive }, self.local).await?;
        Ok(all)
    }

    /// Sends each rank its block, of any length.
    pub async fn alltoallv<T: Word>(&self, blocks: &[Vec<T>]) -> Result<Vec<Vec<T>>> {
        assert_eq!(blocks.len(), self.size(), "one block for each rank");
        let (all, receive) = room_for(&self.alltoall(&blocks.iter().map(Vec::len).collect::<Vec<_>>()).await?);
        let send = blocks.iter().map(|block| outgoing(block)).collect();
        self.run(Alltoall { send: Some(send), receive }, self.local).await?;
        Ok(all)
    }

    /// Replaces each value by the fold of all ranks' values with an associative `operation`.
    pub async fn allreduce<T: Word>(&self, values: &mut [T], operation: fn(T, T) -> T) -> Result<()> {
        let (address, word) = (values.as_mut_ptr().cast(), word_type::<T>());
        // SAFETY: `values` is borrowed until the collective has ended.
        let reduction = unsafe { Reduction::new(address, address, values.len(), word, Fold(operation)) };
        self.run(Allreduce(reduction), self.local).await
    }

    fn size(&self) -> usize {
        let channel = self.channel.borrow();
        if self.local { channel.local().len() } else { channel.remote().len() }
    }

    async fn run<O: Collective>(&self, collective: O, local: bool) -> Result<()> {
        let failure = OnceCell::new();
        let call = Call::new::<O>(&self.team, self.engine, self.channel.borrow(), self.ticket, &failure);
        let call = if local { call.local() } else { call };
        collective.run(&call.blocking(self.blocking)).await;
        failure.into_inner().map_or(Ok(()), Err)
    }
}

macro_rules! blocking_forms {
    ($($name:ident$(<$word:ident>)?($($argument:ident: $kind:ty),*) -> $output:ty;)*) => {$(
        #[doc = concat!("[`Meeting::", stringify!($name), "`] as one blocking call.")]
        pub fn $name$(<$word: Word>)?(engine: &Engine, channel: &Channel, $($argument: $kind),*) -> Result<$output> {
            finish(Meeting::blocking(engine, channel).$name($($argument),*))
        }
    )*};
}

blocking_forms! {
    barrier() -> ();
    bcast<T>(data: &mut [T], root: usize) -> ();
    allgather<T>(mine: &[T]) -> Vec<T>;
    allgatherv<T>(mine: &[T]) -> Vec<Vec<T>>;
    alltoall<T>(blocks: &[T]) -> Vec<T>;
    alltoallv<T>(blocks: &[Vec<T>]) -> Vec<Vec<T>>;
    allreduce<T>(values: &mut [T], operation: fn(T, T) -> T) -> ();
}

struct Fold<T>(fn(T, T) -> T);

impl<T: Word> Combine for Fold<T> {
    fn is_commutative(&self) -> bool {
        false
    }

    unsafe fn combine(&self, left: *const u8, right: *const u8, out: *mut u8, count: usize) {
        let (left, right, out) = (left.cast::<T>(), right.cast::<T>(), out.cast::<T>());
        for index in 0..count {
            // SAFETY: each pointer holds `count` words, in a slice or in scratch, and both are aligned.
            unsafe { out.add(index).write(self.0(left.add(index).read(), right.add(index).read())) }
        }
    }
}

fn word_type<T: Word>() -> Datatype {
    Datatype::basic(match size_of::<T>() {
        1 => Basic::Uint8,
        4 => Basic::Uint32,
        _ => Basic::Uint64,
    })
}

fn outgoing<T: Word>(data: &[T]) -> Buffer {
    // SAFETY: the buffer is only read, by a method that borrows `data` until its collective has ended.
    unsafe { Buffer::bytes(data.as_ptr().cast_mut().cast(), size_of_val(data)) }
}

fn incoming<T: Word>(data: &mut [T]) -> Buffer {
    // SAFETY: any bytes make valid words, and the calling method keeps `data` until its collective has ended.
    unsafe { Buffer::bytes(data.as_mut_ptr().cast(), size_of_val(data)) }
}

fn even<T: Word>(words: *mut T, count: usize) -> Even {
    // SAFETY: the calling method keeps `count` words for each rank until its collective has ended.
    unsafe { Even::new(words.cast(), count, word_type::<T>()) }
}

fn room_for<T: Word>(lengths: &[usize]) -> (Vec<Vec<T>>, Uneven) {
    let mut blocks: Vec<_> = lengths.iter().map(|&len| vec![T::default(); len]).collect();
    let buffers = blocks.iter_mut().map(|block| incoming(block)).collect();
    (blocks, buffers)
}
