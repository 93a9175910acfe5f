//! What a rank costs as its job grows. Only the first and the last node are started; the rest exist in the directory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use tutti_datatype::Buffer;
use tutti_engine::{Context, Envelope, Mode, Peer, testing};

const RANKS_PER_NODE: u32 = 4;

thread_local! {
    static HEAP: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP.set(HEAP.get() + layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        HEAP.set(HEAP.get() - layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[derive(Debug)]
struct Cost {
    heap_at_start: isize,
    descriptors_at_start: usize,
    bytes_sent_at_start: u64,
    /// For both ends of a large message from the first rank to the last.
    heap_for_a_message: isize,
}

fn cost_among(ranks: u32) -> Cost {
    let descriptors = || std::fs::read_dir("/proc/self/fd").unwrap().count();
    let node_of: Vec<_> = (0..ranks).map(|rank| rank / RANKS_PER_NODE).collect();
    let (heap, open) = (HEAP.get(), descriptors());
    let engines = testing::cluster(&node_of, &[0, ranks / RANKS_PER_NODE - 1]);
    engines.iter().for_each(|engine| engine.progress());
    let heap_at_start = (HEAP.get() - heap) / engines.len() as isize;
    let descriptors_at_start = (descriptors() - open) / engines.len();
    let bytes_sent_at_start = engines.iter().map(|engine| engine.packets_with_flight_time().0).sum();

    let (first, last, mut data) = (engines[0], engines[engines.len() - 1], [vec![1u8; 1 << 17], vec![0; 1 << 17]]);
    let (heap, envelope) = (HEAP.get(), Envelope { context: Context::WORLD, source: 0, tag: 0 });
    // SAFETY: the vectors outlive both requests.
    let [sent, room] = data.each_mut().map(|data| unsafe { Buffer::bytes(data.as_mut_ptr(), data.len()) });
    let send = first.send(Peer(ranks - 1), envelope, &sent, Mode::Standard).unwrap();
    let receive = last.receive(Some(Peer(0)), envelope, &room);
    while !(first.is_complete(send) && last.is_complete(receive)) {
        [first, last].iter().for_each(|engine| engine.progress());
    }
    assert!(data[0] == data[1]);
    assert_eq!(first.packets_with_flight_time().0, last.packets_with_flight_time().1);
    Cost { heap_at_start, descriptors_at_start, bytes_sent_at_start, heap_for_a_message: HEAP.get() - heap }
}

#[test]
fn a_rank_among_ten_thousand_starts_as_cheaply_as_among_a_hundred() {
    let small = cost_among(100);
    for ranks in [100, 1_000, 10_000] {
        let cost = cost_among(ranks);
        println!("{ranks} ranks: {cost:?}");
        assert!(cost.heap_at_start <= small.heap_at_start + 256, "{cost:?} against {small:?}");
        assert_eq!((cost.descriptors_at_start, cost.bytes_sent_at_start), (small.descriptors_at_start, 0));
        // A frame that the kernel took only in part may have left a buffer behind.
        assert!(cost.heap_for_a_message <= 4 * ranks as isize + (128 << 10), "{cost:?}");
    }
}
