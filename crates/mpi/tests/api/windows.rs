//! Windows, in shared memory and by messages as between nodes.

use std::error::Error;

use tutti_mpi::testing::on_ranks;
use tutti_mpi::{Comm, ErrorKind, Op, Result, Window, scope};

use crate::support::{LARGE, Padded, assert_fails, neighbours, set_for_ranks};

pub fn use_fences(world: &Comm) -> Result<()> {
    let (me, (before, after)) = (world.rank(), neighbours(world));
    let window = Window::allocate(world, 2 + me)?;
    window.write(&[Padded::of(10 + me)], 0)?;
    window.fence()?;
    window.put(&[Padded::of(me)], after, 1)?;
    let mut fetched = [Padded::default()];
    window.get(&mut fetched, before, 0)?;
    assert_eq!(fetched, [Padded::of(10 + before)]);
    window.fence()?;
    let mut own = vec![Padded::of(99); window.local_len()];
    window.read(&mut own, 0)?;
    assert_eq!(own, [vec![Padded::of(10 + me), Padded::of(before)], vec![Padded::default(); me]].concat());
    window.free()
}

fn use_locks(world: &Comm) -> Result<()> {
    let window = Window::<usize>::allocate(world, if world.rank() == 0 { 4 } else { 0 })?;
    let (mut tickets, mut value) = ([0], [0]);
    for _ in 0..10 {
        let _lock = window.lock(0)?;
        window.get(&mut value, 0, 0)?;
        window.put(&[value[0] + 1], 0, 0)?;
    }
    world.barrier()?;
    let lock = window.lock_shared(0)?;
    tickets[0] = window.fetch_and_op(1, Op::SUM, 0, 1)?;
    window.accumulate(&[1 << world.rank()], Op::BIT_OR, 0, 2)?;
    let mut winners = [u8::from(window.compare_and_swap(0, 5, 0, 3)? == 0)];
    window.flush(0)?;
    world.allreduce_in_place(&mut tickets, Op::SUM)?;
    world.allreduce_in_place(&mut winners, Op::SUM)?;
    let mut all = [0; 4];
    window.get(&mut all, 0, 0)?;
    assert_eq!((all, tickets, winners), ([30, 3, 7, 5], [3], [1]));
    lock.unlock()
}

fn use_requests(world: &Comm) -> Result<()> {
    let (window, (before, after)) = (Window::allocate(world, 2 * LARGE)?, neighbours(world));
    let (data, mut first, mut second) = (vec![world.rank(); LARGE], vec![9; LARGE], vec![9; LARGE]);
    let _lock = window.lock_all()?;
    scope(|scope| window.rput(scope, &data, after, 0).map(std::mem::forget))?;
    // The slice is freed as soon as the call returns.
    window.put(&data.clone(), after, LARGE)?;
    window.flush(after)?;
    world.barrier()?;
    scope(|scope| {
        std::mem::forget(window.rget(scope, &mut first, after, LARGE)?);
        assert!(window.rget(scope, &mut second, world.rank(), 0)?.wait()? == vec![before; LARGE]);
        Ok(())
    })?;
    assert!(first == data);
    Ok(())
}

fn use_badly(world: &Comm) -> Result<()> {
    assert_fails(Window::<u64>::allocate(world, usize::MAX), ErrorKind::OutOfMemory, "MPI_Win_allocate");
    let window = Window::<u16>::allocate(world, 2)?;
    assert_fails(window.put(&[1], 0, 0), ErrorKind::Epoch, "No access epoch");
    let lock = window.lock_all()?;
    assert_fails(window.lock(0), ErrorKind::Epoch, "already locked");
    for offset in [1, 1 << 62, usize::MAX] {
        assert_fails(window.put(&[1; 2], 1, offset), ErrorKind::InvalidArgument, "displacement");
        assert_fails(window.get(&mut [1; 2], 1, offset), ErrorKind::InvalidArgument, "displacement");
        assert_fails(window.write(&[1; 2], offset), ErrorKind::InvalidArgument, "do not fit");
        assert_fails(window.read(&mut [1; 2], offset), ErrorKind::InvalidArgument, "do not fit");
    }
    assert_fails(window.fetch_and_op(1, Op::SUM, 3, 0), ErrorKind::InvalidArgument, "target rank is 3");
    std::mem::forget(lock);
    world.barrier()?;
    assert_fails(window.free(), ErrorKind::Epoch, "still open");
    Ok(())
}

/// Runs on three ranks.
fn use_all(world: &Comm) -> Result<(), Box<dyn Error>> {
    Ok([use_fences, use_locks, use_requests, use_badly].iter().try_for_each(|part| part(world))?)
}

#[test]
fn windows_work_in_shared_memory() {
    on_ranks(3, use_all);
}

#[test]
fn windows_work_by_messages() {
    set_for_ranks("TUTTI_WINDOW_TRANSPORT", "message");
    on_ranks(3, use_all);
}
