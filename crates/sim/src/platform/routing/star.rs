//! Zones in which every member has its own way to a centre.

use crate::platform::LinkId;
use crate::platform::resources::Cable;

/// The links that belong to one host.
#[derive(Debug, Clone, Copy, Default)]
pub struct Spoke {
    pub cable: Option<Cable>,
    pub limiter: Option<LinkId>,
    pub loopback: Option<LinkId>,
}

#[derive(Debug, Default)]
pub struct Star {
    spokes: Vec<Spoke>,
    pub backbone: Option<LinkId>,
}

impl Star {
    pub fn new(spokes: Vec<Spoke>, backbone: Option<LinkId>) -> Self {
        Self { spokes, backbone }
    }

    pub fn spoke_mut(&mut self, member: usize) -> &mut Spoke {
        self.spokes.resize(self.spokes.len().max(member + 1), Spoke::default());
        &mut self.spokes[member]
    }

    /// A member without a spoke, such as a router, is at the centre. No link is taken twice.
    pub fn route(&self, from: usize, to: usize, links: &mut Vec<LinkId>) {
        let [source, target] = [from, to].map(|at| self.spokes.get(at).copied().unwrap_or_default());
        if let Some(loopback) = source.loopback.filter(|_| from == to) {
            return links.push(loopback);
        }
        let (up, down) = (source.cable.map(|cable| cable.up), target.cable.map(|cable| cable.down));
        let backbone = up.or(down).and(self.backbone);
        let start = links.len();
        for link in [source.limiter, up, backbone, down, target.limiter].into_iter().flatten() {
            if !links[start..].contains(&link) {
                links.push(link);
            }
        }
    }
}
