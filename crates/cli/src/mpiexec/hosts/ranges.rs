//! Slurm's short form for many names: `n[01-03,7],login`.

use super::entry::Parsed;

const MOST_HOSTS: usize = 100_000;

pub fn check_count(hosts: usize) -> Parsed<()> {
    if hosts > MOST_HOSTS { Err(format!("more than {MOST_HOSTS} hosts are named")) } else { Ok(()) }
}

/// Splits at the commas outside brackets.
pub fn split(list: &str) -> impl Iterator<Item = &str> {
    let mut is_inside = false;
    let items = list.split(move |letter| {
        is_inside = letter == '[' || (is_inside && letter != ']');
        letter == ',' && !is_inside
    });
    items.map(str::trim).filter(|item| !item.is_empty())
}

/// The names that one item stands for. It may hold several brackets.
pub fn expand(item: &str) -> Parsed<Vec<String>> {
    let wrong = || format!("{item:?} is not a range of names such as n[01-04,7]");
    if item.len() > 4096 && item.matches('[').count() > 1 {
        return Err(wrong());
    }
    let (mut names, mut rest) = (vec![String::new()], item);
    while let Some((before, after)) = rest.split_once('[') {
        let (inside, after) = after.split_once(']').filter(|_| before.len() < 256).ok_or_else(wrong)?;
        let mut numbers = Vec::new();
        for range in inside.split(',') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let (Ok(from), Ok(to)) = (first.parse::<u32>(), last.parse::<u32>()) else { return Err(wrong()) };
            let span = to.checked_sub(from).filter(|_| first.len() < 64).ok_or_else(wrong)?;
            check_count((numbers.len() + span as usize + 1).saturating_mul(names.len()))?;
            numbers.extend((from..=to).map(|number| format!("{number:0width$}", width = first.len())));
        }
        names =
            names.iter().flat_map(|name| numbers.iter().map(move |number| format!("{name}{before}{number}"))).collect();
        rest = after;
    }
    if names.len() > 1 && rest.len() >= 256 {
        return Err(wrong());
    }
    Ok(names.into_iter().map(|name| name + rest).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_keep_their_zeros_and_multiply() {
        let all = |list| split(list).map(expand).collect::<Parsed<Vec<_>>>().map(|names| names.concat().join(" "));
        assert_eq!(all("n[08-10,3],login").unwrap(), "n08 n09 n10 n3 login");
        assert_eq!(all("r[1-2]n[9-10]-ib").unwrap(), "r1n9-ib r1n10-ib r2n9-ib r2n10-ib");
        assert_eq!(all("n[0-4294967295]").unwrap_err(), "more than 100000 hosts are named");
        assert_eq!(all("r[1-999]n[1-999]").unwrap_err(), "more than 100000 hosts are named");
        for wrong in ["n[3-1]", "n[1", "n[]", "n[a-b]"] {
            assert!(all(wrong).unwrap_err().contains("is not a range"), "{wrong}");
        }
    }
}
