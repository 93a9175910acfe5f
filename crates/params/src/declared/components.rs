//! Parameters that choose the components of collectives.

use crate::kind::{Kind, one_of};

params! {
    area components;

    /// The components of collectives that may run, or after `^` those that may not. `tuned` serves whatever the others leave, even if it is not listed.
    #[param(default = "")]
    coll: ComponentList,

    /// A component with a priority above this one is asked before `tuned`.
    #[param(default = "30")]
    coll_tuned_priority: i32,

    /// The priority of `han`, which works within and between nodes. Above `coll_ucc_priority`, it has `ucc` serve both levels.
    #[param(default = "35")]
    coll_han_priority: i32,

    /// How much data `han` hands from one level to the other at a time.
    #[param(default = "512KiB", within = 1..=1 << 30)]
    coll_han_segment_size: ByteSize,

    /// Loads `libucc`, and lets it run collectives.
    #[param(default = "false")]
    coll_ucc_enable: bool,

    /// The priority of `ucc`, once it is enabled.
    #[param(default = "50")]
    coll_ucc_priority: i32,

    /// How many calls a communicator or persistent request makes before `xhc` and `acoll` set up shared memory for it. A raised priority, or a floating-point reduction on over 2 ranks, sets it up at once.
    #[param(default = "8", within = 0..=1 << 30)]
    coll_board_after_calls: u32,
}

/// `basic`, `libnbc`, `self` and `inter` are Open MPI's names for parts of what `tuned` does here.
const OURS: [&str; 9] = ["basic", "libnbc", "tuned", "self", "inter", "xhc", "acoll", "han", "ucc"];
/// Open MPI's other components, which command lines written for it may list.
const OPEN_MPIS: &str = "accelerator adapt cuda fca ftagree hcoll monitoring portals4 sm sync";

/// Names of components. An empty list allows all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ComponentList {
    names: Vec<String>,
    excludes: bool,
}

impl ComponentList {
    pub fn allows(&self, component: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|name| name == component) != self.excludes
    }
}

impl Kind for ComponentList {
    type Value = Self;

    fn takes() -> String {
        format!("a list with commas of {}, which may start with ^", one_of(&OURS))
    }

    fn parse(text: &str) -> Option<Self> {
        let (list, excludes) = text.strip_prefix('^').map_or((text, false), |rest| (rest, true));
        let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
        let names: Vec<_> = names.map(str::to_ascii_lowercase).collect();
        let is_known = |name: &str| OURS.into_iter().chain(OPEN_MPIS.split(' ')).any(|known| known == name);
        // Sites exclude vendors' components, whose names cannot all be known.
        let is_word = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let is_valid = names.iter().all(|name| if excludes { is_word(name) } else { is_known(name) });
        is_valid.then_some(Self { names, excludes })
    }

    fn show(list: &Self) -> String {
        format!("{}{}", if list.excludes { "^" } else { "" }, list.names.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_include_or_exclude() {
        let allowed = |text| ComponentList::parse(text).map(|list| ["han", "ucc"].map(|name| list.allows(name)));
        assert_eq!(allowed(""), Some([true, true]));
        assert_eq!(allowed("basic, libnbc,HAN,xhc,"), Some([true, false]));
        assert_eq!(allowed("^hcoll,han,of_a_vendor"), Some([false, true]));
        assert_eq!(allowed("basic,hann"), None);
        assert_eq!(allowed("basic,^han"), None);
    }
}
