//! Rows of like hosts, and the links that join them.

use std::ops::RangeInclusive;

use super::builder::{Builder, Policy, Wire};
use super::error::mistake;
use super::routing::{Dragonfly, FatTree, Kind, Regular, Routing, Shape, Spoke, Star, Torus, ZoneId};
use super::{Error, Host, LinkId};

/// Hosts that differ only by the number in their names.
pub struct Row {
    pub prefix: String,
    pub suffix: String,
    pub numbers: Vec<RangeInclusive<u32>>,
    pub model: Host,
}

impl Row {
    /// Reads `1-4,6,9-11`.
    pub fn parse_numbers(text: &str) -> Result<Vec<RangeInclusive<u32>>, String> {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let range = first.trim().parse().ok()?..=last.trim().parse().ok()?;
            (!range.is_empty()).then_some(range)
        };
        let wrong = |part| format!("\"{part}\" is not a number or a rising range, as in 0-15,20");
        text.split(',').map(|part| range(part).ok_or_else(|| wrong(part))).collect()
    }

    pub fn count(&self) -> usize {
        self.numbers.iter().map(|range| (range.end() - range.start()) as usize + 1).sum()
    }

    pub fn hosts(&self) -> impl Iterator<Item = (u32, Host)> {
        self.numbers.iter().cloned().flatten().map(|number| {
            let name = format!("{}{number}{}", self.prefix, self.suffix);
            (number, Host { name, ..self.model.clone() })
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Flat,
    Torus,
    FatTree,
    Dragonfly,
}

pub struct Cluster<'a> {
    pub id: &'a str,
    pub row: Row,
    pub router: Option<&'a str>,
    pub layout: Layout,
    pub parameters: &'a str,
    pub wire: Wire,
    pub backbone: Option<Wire>,
    pub loopback: Option<Wire>,
    /// The bandwidth of all traffic through one host or switch.
    pub limiter: Option<f64>,
}

impl Cluster<'_> {
    pub fn build(&self, builder: &mut Builder, parent: ZoneId) -> Result<(), Error> {
        let (id, hosts) = (self.id, self.row.count());
        builder.make_room(hosts, 0)?;
        let shape = self.shape(hosts).map_err(|error| error.about("topo_parameters"))?;
        let (cables, switches) = shape.as_ref().map_or((hosts, 0), Shape::cables_and_switches);
        let others = self.limiter.map_or(0, |_| switches.saturating_add(hosts));
        let others =
            others.saturating_add(self.loopback.map_or(0, |_| hosts) + self.backbone.map_or(0, Wire::link_count));
        builder.make_room(hosts, cables.saturating_mul(self.wire.link_count()).saturating_add(others))?;

        let zone = builder.topology().add_zone(parent, id, Routing::None)?;
        let mut spokes = Vec::with_capacity(hosts);
        for (number, host) in self.row.hosts() {
            builder.add_host(zone, host)?;
            let name = format_args!("{id}_link_{number}");
            spokes.push(Spoke {
                loopback: self.loopback.map(|wire| builder.generate(format_args!("{name}_loopback"), wire).up),
                limiter: self.add_limiter(builder, name),
                cable: shape.is_none().then(|| builder.generate(name, self.wire)),
            });
        }
        let router = format!("{}{id}_router{}", self.row.prefix, self.row.suffix);
        builder.topology().add_point(zone, self.router.unwrap_or(&router), Kind::Router)?;

        *builder.topology().routing_mut(zone) = match shape {
            None => {
                let add = |wire| builder.generate(format_args!("{id}_backbone"), wire).up;
                Routing::Star(Star::new(spokes, self.backbone.map(add)))
            }
            Some(mut shape) => {
                let limiters = (0..switches)
                    .map_while(|switch| self.add_limiter(builder, format_args!("{id}_switch_{switch}")))
                    .collect();
                let mut cables = Vec::with_capacity(cables);
                shape.lay_cables(&mut |name, width| {
                    let wire = Wire { bandwidth: self.wire.bandwidth * width as f64, ..self.wire };
                    cables.push(builder.generate(format_args!("{id}_{name}"), wire));
                });
                if let Shape::FatTree(tree) = &mut shape {
                    tree.first_position = builder.fat_tree_hosts;
                    builder.fat_tree_hosts += hosts;
                }
                Routing::Regular(Regular::new(shape, spokes, cables, limiters))
            }
        };
        Ok(())
    }

    fn shape(&self, hosts: usize) -> Result<Option<Shape>, Error> {
        let shape = match self.layout {
            Layout::Flat => return Ok(None),
            Layout::Torus => Shape::Torus(Torus::parse(self.parameters)?),
            Layout::FatTree => Shape::FatTree(FatTree::parse(self.parameters)?),
            Layout::Dragonfly => Shape::Dragonfly(Dragonfly::parse(self.parameters)?),
        };
        match shape.hosts() {
            places if places == hosts => Ok(Some(shape)),
            places => {
                Err(mistake!("\"{}\" has places for {places} hosts, but the radical names {hosts}", self.parameters)
                    .advise(format!("Write radical=\"0-{}\", or change the shape.", places - 1)))
            }
        }
    }

    fn add_limiter(&self, builder: &mut Builder, owner: std::fmt::Arguments<'_>) -> Option<LinkId> {
        let wire = Wire { bandwidth: self.limiter?, latency: 0.0, policy: Policy::Shared };
        Some(builder.generate(format_args!("{owner}_limiter"), wire).up)
    }
}
