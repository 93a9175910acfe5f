//! The calls of instructions.c through the Rust API, for `instructions.py --rust`.
//!
//! Rank 0 runs under callgrind, which makes one dump for each run of `counted_call`. It prints each dump's row.

use std::error::Error;
use std::hint::black_box;
use std::io::{self, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread::sleep;
use std::time::Duration;

use tutti_mpi::{Comm, Op, Result, Session, Window};

const WARM_UP: usize = 100;
const SAMPLES: usize = 40;
const HEAD_START: Duration = Duration::from_micros(500);
const LONGER: usize = 32;

struct Bench<'a> {
    world: Comm<'a>,
    window: &'a Window<'a, f64>,
    peer: usize,
    outgoing: [f64; LONGER],
    incoming: [f64; LONGER],
}

type Call = fn(&mut Bench) -> Result<()>;

/// A name, the counted call, the peer's answer, and whether the call fills in `incoming`.
const ROWS: [(&str, Call, Call, bool); 11] = [
    ("nothing", nothing, nothing, false),
    ("send-8B", send::<1>, recv::<1>, false),
    ("recv-8B", recv::<1>, send::<1>, true),
    ("send-256B", send::<LONGER>, recv::<LONGER>, false),
    ("recv-256B", recv::<LONGER>, send::<LONGER>, true),
    ("irecv-isend-waitall-8B", exchange, exchange, true),
    ("put-flush-8B", put, nothing, false),
    ("get-flush-8B", get, nothing, true),
    ("barrier", barrier, barrier, false),
    ("bcast-8B", bcast, bcast, true),
    ("allreduce-8B", allreduce, allreduce, true),
];

fn main() -> Result<(), Box<dyn Error>> {
    let session = Session::open()?;
    let world = session.world()?;
    let (mut meeting, is_counted) = (connect(&world)?, world.rank() == 0);
    let window = Window::allocate(&world, 1)?;
    window.write(&[1.0], 0)?;
    let _lock = window.lock_all()?;
    world.barrier()?;
    let mut bench =
        Bench { peer: 1 - world.rank(), world, window: &window, outgoing: [1.0; LONGER], incoming: [1.0; LONGER] };
    for (name, counted, answer, fills_in) in ROWS {
        (0..WARM_UP).try_for_each(|_| if is_counted { counted(&mut bench) } else { answer(&mut bench) })?;
        for _ in 0..SAMPLES {
            meet(&mut meeting)?;
            if is_counted {
                sleep(HEAD_START);
                bench.incoming[0] = 0.0;
                counted_call(black_box(counted), &mut bench)?;
                assert!(!fills_in || bench.incoming[0] != 0.0, "{name} has delivered nothing");
                println!("{name}");
            } else {
                answer(&mut bench)?;
            }
        }
        meet(&mut meeting)?;
    }
    Ok(())
}

#[unsafe(no_mangle)]
#[inline(never)]
fn counted_call(call: Call, bench: &mut Bench) -> Result<()> {
    black_box(call(bench))
}

fn connect(world: &Comm) -> Result<UnixStream, Box<dyn Error>> {
    let listener = (world.rank() == 0).then(|| UnixListener::bind("meeting")).transpose()?;
    world.barrier()?;
    Ok(listener.map_or_else(|| UnixStream::connect("meeting"), |listener| Ok(listener.accept()?.0))?)
}

/// Outside MPI, so that no progress is made on a message before the call that is counted.
fn meet(peer: &mut UnixStream) -> io::Result<()> {
    peer.write_all(&[0])?;
    peer.read_exact(&mut [0])
}

fn nothing(_: &mut Bench) -> Result<()> {
    Ok(())
}

fn send<const LEN: usize>(bench: &mut Bench) -> Result<()> {
    bench.world.send(&bench.outgoing[..LEN], bench.peer, 0)
}

fn recv<const LEN: usize>(bench: &mut Bench) -> Result<()> {
    bench.world.recv(&mut bench.incoming[..LEN], bench.peer, 0).map(drop)
}

fn exchange(bench: &mut Bench) -> Result<()> {
    tutti_mpi::scope(|scope| {
        bench.world.irecv(scope, &mut bench.incoming[..1], bench.peer, 0)?;
        bench.world.isend(scope, &bench.outgoing[..1], bench.peer, 0)?;
        Ok(())
    })
}

fn put(bench: &mut Bench) -> Result<()> {
    bench.window.put(&bench.outgoing[..1], bench.peer, 0)?;
    bench.window.flush(bench.peer)
}

fn get(bench: &mut Bench) -> Result<()> {
    bench.window.get(&mut bench.incoming[..1], bench.peer, 0)?;
    bench.window.flush(bench.peer)
}

fn barrier(bench: &mut Bench) -> Result<()> {
    bench.world.barrier()
}

fn bcast(bench: &mut Bench) -> Result<()> {
    bench.world.bcast(&mut bench.incoming[..1], 1)
}

fn allreduce(bench: &mut Bench) -> Result<()> {
    bench.world.allreduce(&bench.outgoing[..1], &mut bench.incoming[..1], Op::SUM)
}
