//! A heap of each flow's next event, whose time can be moved in place.

const ABSENT: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Agenda {
    heap: Vec<(f64, u32)>,
    /// Where each flow is in `heap`.
    places: Vec<u32>,
}

impl Agenda {
    pub fn first_time(&self) -> Option<f64> {
        self.heap.first().map(|&(time, _)| time).filter(|time| time.is_finite())
    }

    pub fn set(&mut self, flow: u32, time: f64) {
        if self.places.len() <= flow as usize {
            self.places.resize(flow as usize + 1, ABSENT);
        }
        let mut place = self.places[flow as usize];
        if place == ABSENT {
            place = self.heap.len() as u32;
            self.heap.push((time, flow));
        }
        self.sift(place as usize, (time, flow));
    }

    /// Takes the first event, if its time is wanted.
    pub fn pop_if(&mut self, wanted: impl Fn(f64) -> bool) -> Option<(f64, u32)> {
        self.first_time().filter(|&time| wanted(time))?;
        let first = self.heap.swap_remove(0);
        self.places[first.1 as usize] = ABSENT;
        if let Some(&moved) = self.heap.first() {
            self.sift(0, moved);
        }
        Some(first)
    }

    /// Moves the hole at `place` up or down to where `event` belongs.
    fn sift(&mut self, mut place: usize, event: (f64, u32)) {
        while place > 0 && event.0 < self.heap[(place - 1) / 2].0 {
            self.put(place, self.heap[(place - 1) / 2]);
            place = (place - 1) / 2;
        }
        while let Some(left) = self.heap.get(2 * place + 1) {
            let is_right_earlier = self.heap.get(2 * place + 2).is_some_and(|right| right.0 < left.0);
            let child = 2 * place + 1 + usize::from(is_right_earlier);
            if self.heap[child].0 >= event.0 {
                break;
            }
            self.put(place, self.heap[child]);
            place = child;
        }
        self.put(place, event);
    }

    fn put(&mut self, place: usize, event: (f64, u32)) {
        self.heap[place] = event;
        self.places[event.1 as usize] = place as u32;
    }
}
