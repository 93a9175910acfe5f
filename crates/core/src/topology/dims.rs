//! `MPI_Dims_create`: the most even grid for a number of processes.

use crate::error::{Class, Error, Result};

/// Replaces the zeros in `dims` so that the product is `nodes`.
///
/// The new entries descend, and the first and last are as close as can be. Ties go to the larger trailing entries.
pub fn fill(nodes: i32, dims: &mut [i32]) -> Result<()> {
    if nodes < 1 {
        return Err(Error::new(Class::Arg, format!("The argument nnodes is {nodes}. It must be at least 1.")));
    }
    if let Some(index) = dims.iter().position(|&extent| extent < 0) {
        let cause = format!("The argument dims[{index}] is {}. It must not be negative.", dims[index]);
        return Err(Error::new(Class::Dims, cause));
    }
    let free = dims.iter().filter(|&&extent| extent == 0).count();
    let mut fixed = dims.iter().filter(|&&extent| extent != 0);
    let rest = fixed.try_fold(nodes, |rest, extent| (rest % extent == 0).then(|| rest / extent));
    let Some(rest) = rest.filter(|&rest| free > 0 || rest == 1) else {
        let cause =
            format!("The argument nnodes is {nodes}, and no grid of that size fits the argument dims, {dims:?}.");
        return Err(Error::new(Class::Dims, cause));
    };
    let factors = even_factors(rest as u32, free).into_iter().chain(std::iter::repeat(1));
    dims.iter_mut().filter(|extent| **extent == 0).zip(factors).for_each(|(extent, factor)| *extent = factor as i32);
    Ok(())
}

/// At most `count` factors, descending. The missing ones are 1.
fn even_factors(product: u32, count: usize) -> Vec<u32> {
    let primes = prime_factors(product);
    if primes.len() <= count {
        return primes;
    }
    let divisors = divisors(&primes);
    let mut search = Search { primes, divisors, chosen: Vec::new(), best: Vec::new(), best_spread: u32::MAX };
    search.extend(product, count as u32);
    search.best
}

/// Branch and bound over descending lists of divisors, in lexicographic order.
struct Search {
    /// Descending.
    primes: Vec<u32>,
    /// Ascending.
    divisors: Vec<u32>,
    chosen: Vec<u32>,
    best: Vec<u32>,
    best_spread: u32,
}

impl Search {
    /// Tries the ways to write `rest` as `count` more factors.
    fn extend(&mut self, rest: u32, count: u32) {
        if count == 1 {
            let spread = self.chosen.first().unwrap_or(&rest) - rest;
            let ends_larger = || self.chosen.iter().chain([&rest]).rev().gt(self.best.iter().rev());
            if spread < self.best_spread || spread == self.best_spread && ends_larger() {
                self.best_spread = spread;
                self.best = [&self.chosen[..], &[rest]].concat();
            }
            return;
        }
        let largest_prime = self.primes.iter().copied().find(|&prime| rest.is_multiple_of(prime)).unwrap_or(1);
        let least =
            self.divisors.partition_point(|&factor| factor < largest_prime || power(factor, count) < rest.into());
        let most = self.divisors.partition_point(|factor| factor <= self.chosen.last().unwrap_or(&rest));
        for index in least..most {
            let factor = self.divisors[index];
            if !rest.is_multiple_of(factor) {
                continue;
            }
            // To do as well, every later factor must be at least this. Larger choices only make that harder.
            let needed = self.chosen.first().unwrap_or(&factor).saturating_sub(self.best_spread);
            if power(needed, count - 1) > (rest / factor).into() {
                break;
            }
            self.chosen.push(factor);
            self.extend(rest / factor, count - 1);
            self.chosen.pop();
        }
    }
}

fn power(base: u32, exponent: u32) -> u64 {
    u64::from(base).saturating_pow(exponent)
}

/// Descending, with repeats.
fn prime_factors(mut rest: u32) -> Vec<u32> {
    let mut primes = Vec::new();
    let mut candidate = 2;
    while candidate * candidate <= rest {
        if rest.is_multiple_of(candidate) {
            primes.push(candidate);
            rest /= candidate;
        } else {
            candidate += 1 + candidate % 2;
        }
    }
    primes.extend((rest > 1).then_some(rest));
    primes.reverse();
    primes
}

fn divisors(primes: &[u32]) -> Vec<u32> {
    let mut divisors = vec![1];
    for run in primes.chunk_by(u32::eq) {
        let powers = (0..=run.len() as u32).map(|exponent| run[0].pow(exponent));
        divisors = powers.flat_map(|power| divisors.iter().map(move |divisor| divisor * power)).collect();
    }
    divisors.sort_unstable();
    divisors
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn filled(nodes: i32, dims: &[i32]) -> Result<Vec<i32>> {
        let mut dims = dims.to_vec();
        fill(nodes, &mut dims).map(|()| dims)
    }

    fn all_grids(nodes: i32, count: usize, most: i32) -> Vec<Vec<i32>> {
        if count == 0 {
            return if nodes == 1 { vec![vec![]] } else { vec![] };
        }
        let firsts = (1..=most.min(nodes)).filter(|first| nodes % first == 0);
        let starting_with = |first| {
            all_grids(nodes / first, count - 1, first).into_iter().map(move |rest| [vec![first], rest].concat())
        };
        firsts.flat_map(starting_with).collect()
    }

    proptest! {
           #[test]
           fn no_grid_is_more_even(left in 1..80, right in 1..80, count in 1..7usize) {
               let nodes = left * right;
               let evenness = |grid: &Vec<i32>| (grid[count - 1] - grid[0], grid.iter().rev().copied().collect::<Vec<_>>());
    let best = all_grids(nodes, count, nodes).into_iter().max_by_key(evenness);
               prop_assert_eq!(filled(nodes, &vec![0; count]).ok(), best);
           }
       }

    #[test]
    fn large_and_prime_sizes() {
        assert_eq!(filled(i32::MAX, &[0; 3]).unwrap(), [i32::MAX, 1, 1]);
        assert_eq!(filled(5040, &[0; 3]).unwrap(), [21, 16, 15]);
        assert_eq!(filled(1_000_000_000, &[0; 3]).unwrap(), [1000; 3]);
        assert_eq!(filled(1 << 30, &[0; 1000]).unwrap(), [&[2; 30][..], &[1; 970]].concat());
        // No smaller number has as many divisors.
        let composite = 2_095_133_040;
        for count in 1..20 {
            assert_eq!(filled(composite, &vec![0; count]).unwrap().iter().product::<i32>(), composite);
        }
    }

    #[test]
    fn given_extents_stay_and_must_fit() {
        assert_eq!(filled(72, &[0, 2, 0]).unwrap(), [6, 2, 6]);
        assert_eq!(filled(1, &[]).unwrap(), []);
        for dims in [&[0, 5, 0][..], &[2, 2], &[-1, 0], &[], &[65536, 65536, 0]] {
            assert_eq!(filled(8, dims).unwrap_err().class(), Class::Dims);
        }
        assert_eq!(filled(0, &[0]).unwrap_err().class(), Class::Arg);
    }
}
