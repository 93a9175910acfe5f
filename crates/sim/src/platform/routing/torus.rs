//! A torus. Each host owns the cable to its next neighbour in each dimension.

use super::regular::{Lay, Path, lists, product};
use crate::platform::Error;
use crate::platform::error::mistake;

#[derive(Debug)]
pub struct Torus {
    sizes: Vec<usize>,
}

impl Torus {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let advice = "A torus takes the size of each dimension, as in \"4,4,2\".";
        match <[_; 1]>::try_from(lists(text).map_err(|error| error.advise(advice))?) {
            Ok([sizes]) => Ok(Self { sizes }),
            Err(_) => Err(mistake!("\"{text}\" does not describe a torus").advise(advice)),
        }
    }

    pub fn hosts(&self) -> usize {
        product(&self.sizes)
    }

    pub fn cables(&self) -> usize {
        self.hosts() * self.sizes.len()
    }

    pub fn lay_cables(&self, lay: &mut Lay<'_>) {
        for host in 0..self.hosts() {
            let mut stride = 1;
            for &size in &self.sizes {
                let next = neighbour(host, stride, size, true);
                lay(format_args!("link_from_{host}_to_{next}"), 1);
                stride *= size;
            }
        }
    }

    pub fn route(&self, from: usize, to: usize, path: &mut Path<'_>) {
        let (mut at, mut stride) = (from, 1);
        for (dimension, &size) in self.sizes.iter().enumerate() {
            let (start, goal, half) = (from / stride % size, to / stride % size, size / 2);
            // The shorter way round. SimGrid breaks a tie upward, except from the middle.
            let up = (start < goal && goal <= start + half) || (start > half && goal <= (start + half) % size);
            while at / stride % size != goal {
                let next = neighbour(at, stride, size, up);
                path.host(at);
                path.cable(if up { at } else { next } * self.sizes.len() + dimension, up);
                at = next;
            }
            stride *= size;
        }
        path.host(to);
    }
}

fn neighbour(host: usize, stride: usize, size: usize, up: bool) -> usize {
    let place = host / stride % size;
    let next = (place + if up { 1 } else { size - 1 }) % size;
    host - place * stride + next * stride
}
