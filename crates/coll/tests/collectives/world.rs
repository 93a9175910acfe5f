//! In-process ranks, and memory whose layout and contents a test can check.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use tutti_coll::{Collective, Even, NodeMap, Selection, Team, Ticket, Uneven};
use tutti_datatype::{Basic, Buffer, Datatype};
use tutti_engine::{Channel, Context, Engine, Failure, Group, Outcome, Peer, testing};
use tutti_params::Params;

/// Fills memory that nothing may write.
pub const UNTOUCHED: u64 = 0xdead_beef_dead_beef;
/// Sizes of the two groups of the intercommunicators to try.
pub const GROUP_SIZES: [(usize, usize); 6] = [(1, 1), (1, 4), (3, 1), (2, 6), (6, 4), (5, 5)];

pub struct World {
    engines: Vec<&'static Engine>,
    jobs: Cell<u64>,
}

pub struct Rank {
    pub engine: &'static Engine,
    pub channel: Channel,
    pub team: Team,
    pub rank: usize,
    pub size: usize,
    /// The size of the remote group, which on an intracommunicator is the only one.
    pub remote_size: usize,
    /// Whether this rank is in the first group of an intercommunicator.
    pub is_first: bool,
}

/// Parameters that make small data take several segments and several batches.
pub fn tight() -> Params {
    Params { coll_segment_size: 40, coll_max_requests: 3, ..Params::default() }
}

/// Runs `body` under each of `algorithms` on every size up to 40.
pub fn on_all_sizes<A: Copy>(algorithms: &[A], force: fn(&mut Params, A), body: impl AsyncFn(&Rank) + Copy + 'static) {
    let world = World::new(40);
    for &algorithm in algorithms {
        for size in 1..=40 {
            let mut params = if size % 3 == 0 { Params::default() } else { tight() };
            force(&mut params, algorithm);
            world.intra(size, &params, body);
        }
    }
}

pub fn between_groups(body: impl AsyncFn(&Rank) + Copy + 'static) {
    let world = World::new(10);
    for (first, second) in GROUP_SIZES {
        world.inter(first, second, body);
    }
}

impl World {
    pub fn new(size: usize) -> Self {
        Self { engines: testing::world(size), jobs: Cell::new(0) }
    }

    pub fn intra(&self, size: usize, params: &Params, body: impl AsyncFn(&Rank) + Clone + 'static) {
        self.run(size, params, &[], |context, rank| (Channel::intra(context, group(0..size), rank), true), body);
    }

    /// One rank for each entry of `nodes`, which the components take for its node.
    pub fn on_nodes(&self, nodes: &[u32], params: &Params, body: impl AsyncFn(&Rank) + Clone + 'static) {
        let size = nodes.len();
        self.run(size, params, nodes, |context, rank| (Channel::intra(context, group(0..size), rank), true), body);
    }

    fn inter(&self, first: usize, second: usize, body: impl AsyncFn(&Rank) + Clone + 'static) {
        let (low, high) = (group(0..first), group(first..first + second));
        let channel = |context, rank: usize| match rank.checked_sub(first) {
            None => (Channel::inter(context, low.clone(), high.clone(), rank), true),
            Some(rank) => (Channel::inter(context, high.clone(), low.clone(), rank), false),
        };
        self.run(first + second, &tight(), &[], channel, body);
    }

    fn run(
        &self,
        ranks: usize,
        params: &Params,
        nodes: &[u32],
        channel: impl Fn(Context, usize) -> (Channel, bool),
        body: impl AsyncFn(&Rank) + Clone + 'static,
    ) {
        let context = Context::WORLD.derive(self.jobs.replace(self.jobs.get() + 1));
        let engines = &self.engines[..ranks];
        let start = |(index, &engine): (usize, &&'static Engine)| {
            let ((channel, is_first), body) = (channel(context, index), body.clone());
            let (rank, size, remote_size) = (channel.rank(), channel.local().len(), channel.remote().len());
            let nodes = Some(nodes.to_vec()).filter(|nodes| !nodes.is_empty());
            let nodes = nodes.map(|nodes| Box::new(move |peer: Peer| nodes.get(peer.0 as usize).copied()) as NodeMap);
            let team = Team::new(Rc::new(Selection::with_components(params, engine, nodes).unwrap().metered(true)));
            engine.spawn(async move {
                body(&Rank { engine, channel, team, rank, size, remote_size, is_first }).await;
                Outcome::DONE
            })
        };
        let outcomes = testing::run(engines, engines.iter().enumerate().map(start).collect());
        assert!(outcomes.iter().all(|outcome| outcome.failure.is_none()));
    }
}

fn group(ranks: Range<usize>) -> Group {
    Group::new(ranks.map(|rank| Peer(rank as u32)).collect())
}

impl Rank {
    pub async fn attempt(&self, collective: impl Collective) -> Result<(), Box<Failure>> {
        self.team.perform(self.engine, &self.channel, Ticket::next(&self.channel), &collective).await
    }

    pub async fn run(&self, collective: impl Collective) {
        assert!(self.attempt(collective).await.is_ok(), "rank {} of {} failed", self.rank, self.size);
    }

    /// Memory holding `values`. Neighbouring ranks lay it out differently, with the same signature.
    pub fn memory(&self, values: impl IntoIterator<Item = u64>) -> Memory {
        Memory::new(values, self.rank % 2 + 1)
    }

    pub fn blank(&self, count: usize) -> Memory {
        self.memory(vec![UNTOUCHED; count])
    }

    pub fn roots(&self) -> [usize; 3] {
        [0, self.size / 2, self.size - 1]
    }
}

/// A value that tells who sent it to whom, and where it was in the block.
pub fn block(from: usize, to: usize, count: usize) -> impl Iterator<Item = u64> {
    (0..count).map(move |index| (from << 40 | to << 20 | index) as u64)
}

/// 64-bit values, one in every `stride` words.
pub struct Memory {
    words: RefCell<Vec<u64>>,
    stride: usize,
    pub count: usize,
    pub datatype: Datatype,
}

impl Memory {
    pub fn new(values: impl IntoIterator<Item = u64>, stride: usize) -> Self {
        let words: Vec<_> = values.into_iter().flat_map(|value| [value, UNTOUCHED].into_iter().take(stride)).collect();
        let datatype = Datatype::basic(Basic::Uint64).resized(0, 8 * stride as isize).unwrap();
        Self { count: words.len() / stride, words: RefCell::new(words), stride, datatype }
    }

    pub fn address(&self) -> *mut u8 {
        self.words.borrow_mut().as_mut_ptr().cast()
    }

    pub fn buffer(&self) -> Buffer {
        self.uneven([self.count]).remove(0)
    }

    pub fn even(&self, count: usize) -> Even {
        // SAFETY: tests keep their memory until the collective has ended.
        unsafe { Even::new(self.address(), count, self.datatype.clone()) }
    }

    pub fn uneven(&self, counts: impl IntoIterator<Item = usize>) -> Uneven {
        let next = |start: &mut usize, count| {
            let address = self.address().wrapping_add(*start * 8 * self.stride);
            *start += count;
            assert!(*start <= self.count);
            // SAFETY: the block is in bounds, and tests keep their memory until the collective has ended.
            Some(unsafe { Buffer::new(address, count, &self.datatype) })
        };
        counts.into_iter().scan(0, next).collect()
    }

    /// The values, after checking that the gaps between them are as they were.
    pub fn values(&self) -> Vec<u64> {
        let words = self.words.borrow();
        assert!(words.chunks(self.stride).all(|element| element[1..].iter().all(|&gap| gap == UNTOUCHED)));
        words.iter().copied().step_by(self.stride).collect()
    }

    #[track_caller]
    pub fn expect(&self, values: impl IntoIterator<Item = u64>) {
        assert_eq!(self.values(), values.into_iter().collect::<Vec<_>>());
    }
}
