//! `PMI_process_mapping`, which says on which node each rank is.
//!
//! `(vector,(0,2,4))` gives 4 ranks to each of 2 nodes from node 0 on. Hydra 5 also writes a lone node for one rank,
//! and `[...]x3` for a repeat. A mapping that runs out before the ranks do starts again.

/// The node of each rank. Whatever the text, the work and the memory are bounded by its length and `size`.
pub(super) fn parse(text: &str, size: usize) -> Option<Vec<u32>> {
    let text: String = text.split_whitespace().collect();
    let mut rest = text.strip_prefix("(vector")?.strip_suffix(')')?;
    let (mut nodes, mut open_repeats) = (Vec::new(), Vec::new());
    while !rest.is_empty() {
        rest = rest.strip_prefix(',')?;
        while skip(&mut rest, "[").is_some() {
            open_repeats.push(nodes.len());
        }
        let (first, count, each) = block(&mut rest)?;
        let span = first..first.checked_add(if each == 0 { 0 } else { count })?;
        nodes.extend(span.flat_map(|node| std::iter::repeat_n(node, each as usize)).take(size - nodes.len()));
        while skip(&mut rest, "]x").is_some() {
            let (start, times) = (open_repeats.pop()?, number(&mut rest)?);
            let once = nodes.split_off(start);
            nodes.extend(once.iter().cycle().take(once.len().saturating_mul(times as usize).min(size - start)));
        }
    }
    (open_repeats.is_empty() && !nodes.is_empty()).then(|| nodes.iter().copied().cycle().take(size).collect())
}

/// The first node, the number of nodes, and the ranks on each.
fn block(rest: &mut &str) -> Option<(u32, u32, u32)> {
    if skip(rest, "(").is_none() {
        return Some((number(rest)?, 1, 1));
    }
    let mut number_before = |end| number(rest).filter(|_| skip(rest, end).is_some());
    Some((number_before(",")?, number_before(",")?, number_before(")")?))
}

fn skip(rest: &mut &str, mark: &str) -> Option<()> {
    rest.strip_prefix(mark).map(|after| *rest = after)
}

fn number(rest: &mut &str) -> Option<u32> {
    let digits;
    (digits, *rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    digits.parse().ok()
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    #[test]
    fn both_grammars_are_read() {
        for (text, nodes) in [
            ("(vector,(0,2,2))", &[0, 0, 1, 1][..]),
            ("(vector,(0,2,1))", &[0, 1, 0, 1, 0]),
            ("( vector, (0,1,3), (1,2,1) )", &[0, 0, 0, 1, 2, 0]),
            ("(vector,(0,4,4))", &[0, 0]),
            ("(vector,0)", &[0, 0, 0]),
            ("(vector,[(0,1,2),1]x2,2,[3,4]x2)", &[0, 0, 1, 0, 0, 1, 2, 3, 4, 3, 4]),
            ("(vector,[(0,4294967295,0)]x4294967295,[5]x4294967295)", &[5, 5]),
        ] {
            assert_eq!(parse(text, nodes.len()).as_deref(), Some(nodes), "{text}");
        }
        for text in ["", "(vector)", "(vector,)", "(vector,(0,2))", "(vector,[0)", "(vector,0]x2)", "(vector,(0,0,1))"]
        {
            assert_eq!(parse(text, 4), None, "{text}");
        }
    }

    proptest! {
        #[test]
        fn any_text_maps_all_ranks_or_none(
            pieces in vec(select(&[",", ",", ",[", "]x", "(", ")", "0", "3", "4294967295", ",(1,2,3)", "é"][..]), 0..12),
            size in 0..50usize,
        ) {
            let text = format!("(vector{})", pieces.concat());
            prop_assert!(parse(&text, size).is_none_or(|nodes| nodes.len() == size));
        }

        #[test]
        fn repeated_blocks_mean_what_they_say(groups in vec((vec((0..9u32, 1..4u32, 1..4usize), 1..4), 1..4usize), 1..4)) {
            let (mut text, mut nodes) = ("(vector".to_owned(), Vec::new());
            for (blocks, times) in &groups {
                let written: Vec<_> = blocks.iter().map(|block| format!("{block:?}")).collect();
                text += &format!(",[{}]x{times}", written.join(","));
                for &(first, count, each) in &blocks.repeat(*times) {
                    nodes.extend((first..first + count).flat_map(|node| vec![node; each]));
                }
            }
            prop_assert_eq!(parse(&(text + ")"), nodes.len()), Some(nodes));
        }
    }
}
