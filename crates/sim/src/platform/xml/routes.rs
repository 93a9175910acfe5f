//! Declared routes: between hosts and routers, between zones, and bypasses.

use super::{Element, Reader, Tag};
use crate::platform::Error;
use crate::platform::error::mistake;
use crate::platform::resources::Cable;
use crate::platform::routing::{Kind, Leg, PointId, Routing, ZoneId};

impl Reader<'_> {
    pub(super) fn route(&mut self, element: Element<'_>, zone: ZoneId) -> Result<(), Error> {
        let end = |attribute| match element.tag {
            Tag::Bypass => element.required(attribute, |name| self.builder.platform.topology.find(name)),
            _ => self.member_named(element, attribute, zone),
        };
        let (from, to) = (end("src")?, end("dst")?);
        let (exit, entry) = (self.gateway(element, "gw_src", from)?, self.gateway(element, "gw_dst", to)?);
        let hops = element.children().map(|hop| self.hop(hop?)).collect::<Result<Vec<_>, _>>()?;
        if hops.is_empty() {
            return Err(mistake!("the route has no link").advise("Add <link_ctn id=\"...\"/>."));
        }
        let is_bypass = element.tag == Tag::Bypass;
        if is_bypass && self.builder.topology().meeting(from, to).0 != zone {
            self.warn(element, "no route takes this bypass; move it to the smallest zone around both its ends");
        }
        let add = if is_bypass { Self::add_bypass } else { Self::add_leg };
        add(self, zone, from, to, Leg { exit, entry, links: hops.iter().map(|hop| hop.up).collect() })?;
        let symmetrical = element.choice("symmetrical", &[("YES", true), ("NO", false)])?;
        if symmetrical.unwrap_or(!is_bypass) && from != to {
            let links = hops.iter().rev().map(|hop| hop.down).collect();
            add(self, zone, to, from, Leg { exit: entry, entry: exit, links })?;
        }
        Ok(())
    }

    pub(super) fn member_named(&self, element: Element<'_>, attribute: &str, zone: ZoneId) -> Result<PointId, Error> {
        let topology = &self.builder.platform.topology;
        element.required(attribute, |name| {
            let point = topology.find(name)?;
            let home = topology.point(point).zone;
            if home == zone {
                return Ok(point);
            }
            let (home, here) = (topology.zone_name(home), topology.zone_name(zone));
            Err(mistake!("\"{name}\" is in zone \"{home}\", and not in \"{here}\"")
                .advise("Move this element there, or join the zones with a <zoneRoute>."))
        })
    }

    fn gateway(&self, element: Element<'_>, attribute: &str, end: PointId) -> Result<PointId, Error> {
        let topology = &self.builder.platform.topology;
        let is_zone = |point| matches!(topology.point(point).kind, Kind::Zone(_));
        if !is_zone(end) && element.get(attribute).is_none() {
            return Ok(end);
        }
        element.required(attribute, |name| {
            let gateway = topology.find(name)?;
            if is_zone(gateway) || !topology.encloses(end, gateway) {
                let zone = &topology.point(end).name;
                return Err(mistake!("\"{name}\" is not a host or router within \"{zone}\""));
            }
            Ok(gateway)
        })
    }

    /// The link that the route takes as `up`, and the one that its mirror image takes as `down`.
    fn hop(&mut self, element: Element<'_>) -> Result<Cable, Error> {
        let cable = element.required("id", |name| self.builder.cable_named(name))?;
        let directions = [("UP", Some(true)), ("DOWN", Some(false)), ("NONE", None)];
        match element.choice("direction", &directions)?.flatten() {
            Some(up) => Ok(Cable { up: cable.towards(up), down: cable.towards(!up) }),
            None if cable.up == cable.down => Ok(cable),
            None => Err(mistake!("link \"{}\" is split-duplex, and needs a direction", element.name("id")?)
                .advise("Add direction=\"UP\" or direction=\"DOWN\".")
                .at_line(|| element.line())),
        }
    }

    fn add_bypass(&mut self, zone: ZoneId, from: PointId, to: PointId, leg: Leg) -> Result<(), Error> {
        let topology = self.builder.topology();
        topology
            .add_bypass(zone, (from, to), leg)
            .then_some(())
            .ok_or_else(|| mistake!("this bypass is already declared"))
    }

    fn add_leg(&mut self, zone: ZoneId, from: PointId, to: PointId, leg: Leg) -> Result<(), Error> {
        let topology = self.builder.topology();
        let (source, target) = (topology.point(from).index, topology.point(to).index);
        let is_new = match (topology.routing_mut(zone), &*leg.links) {
            (Routing::Declared(graph), _) => graph.add(source, target, leg),
            (Routing::Star(star) | Routing::Vivaldi(star), &[link]) if from == to => {
                star.spoke_mut(source).loopback.replace(link).is_none()
            }
            _ => {
                let error = mistake!("zone \"{}\" takes no such route", topology.zone_name(zone));
                return Err(error.advise("Put it in a <zone> whose routing is Full, Floyd or Dijkstra."));
            }
        };
        if is_new {
            return Ok(());
        }
        let (from, to) = (&topology.point(from).name, &topology.point(to).name);
        Err(mistake!("there is already a route from \"{from}\" to \"{to}\"")
            .advise("A route also leads back, unless it says symmetrical=\"NO\"."))
    }
}
