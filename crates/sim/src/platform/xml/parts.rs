//! The elements that make hosts, routers and links.

use super::{Element, Reader};
use crate::platform::builder::{Policy, Wire};
use crate::platform::cluster::{Cluster, Layout, Row};
use crate::platform::error::mistake;
use crate::platform::resources::Cable;
use crate::platform::routing::{Kind, PointId, Routing, Star, ZoneId};
use crate::platform::{Error, Host, LinkProfiles, units};

const POLICIES: [(&str, Policy); 4] = [
    ("SHARED", Policy::Shared),
    ("SPLITDUPLEX", Policy::SplitDuplex),
    ("FULLDUPLEX", Policy::SplitDuplex),
    ("FATPIPE", Policy::FatPipe),
];

const LAYOUTS: [(&str, Layout); 4] =
    [("FLAT", Layout::Flat), ("TORUS", Layout::Torus), ("FAT_TREE", Layout::FatTree), ("DRAGONFLY", Layout::Dragonfly)];

impl Reader<'_> {
    pub(super) fn host(&mut self, element: Element<'_>, zone: ZoneId) -> Result<PointId, Error> {
        let host = Host {
            name: element.name("id")?.into(),
            speed_profile: self.profile(element, "speed_file")?.or(self.profile(element, "availability_file")?),
            state_profile: self.profile(element, "state_file")?,
            ..processor(element)?
        };
        let point = self.builder.add_host(zone, host)?;
        self.place(element, point)?;
        Ok(point)
    }

    pub(super) fn router(&mut self, element: Element<'_>, zone: ZoneId) -> Result<(), Error> {
        let point = self.builder.topology().add_point(zone, element.name("id")?, Kind::Router)?;
        self.place(element, point)
    }

    pub(super) fn peer(&mut self, element: Element<'_>, zone: ZoneId) -> Result<(), Error> {
        let (point, id) = (self.host(element, zone)?, element.name("id")?);
        if element.get("lat").is_some() {
            self.warn(element, "a peer's lat has no effect; its third coordinate is its latency");
        }
        let mut link = |attribute, direction| {
            let bandwidth = element.required(attribute, units::bandwidth)?;
            let wire = Wire { bandwidth, latency: 0.0, policy: Policy::Shared };
            Ok::<_, Error>(self.builder.declare(&format!("link_{id}_{direction}"), wire)?.up)
        };
        let cable = Cable { up: link("bw_out", "UP")?, down: link("bw_in", "DOWN")? };
        self.attach(zone, point, cable)
    }

    pub(super) fn link(&mut self, element: Element<'_>) -> Result<Cable, Error> {
        let policy = element.choice("sharing_policy", &POLICIES)?.unwrap_or(Policy::Shared);
        let cable = self.builder.declare(element.name("id")?, wire(element, "bandwidth", "latency", policy)?)?;
        element.props()?;
        let profiles = LinkProfiles {
            bandwidth: self.profile(element, "bandwidth_file")?,
            latency: self.profile(element, "latency_file")?,
            state: self.profile(element, "state_file")?,
        };
        if profiles.bandwidth.is_some() || profiles.latency.is_some() || profiles.state.is_some() {
            self.change_profiles(cable, |all| all.clone_from(&profiles));
        }
        Ok(cable)
    }

    pub(super) fn backbone(&mut self, element: Element<'_>, zone: ZoneId) -> Result<(), Error> {
        let link = self.link(element)?.up;
        match self.star(zone)?.backbone.replace(link) {
            Some(_) => Err(mistake!("the zone already has a backbone")),
            None => Ok(()),
        }
    }

    pub(super) fn host_link(&mut self, element: Element<'_>, zone: ZoneId) -> Result<(), Error> {
        let point = self.member_named(element, "id", zone)?;
        let up = element.required("up", |name| self.builder.cable_named(name))?.up;
        let down = element.required("down", |name| self.builder.cable_named(name))?.down;
        self.attach(zone, point, Cable { up, down })
    }

    pub(super) fn cabinet(&mut self, element: Element<'_>, zone: ZoneId) -> Result<(), Error> {
        let (row, wire) = (row(element)?, wire(element, "bw", "lat", Policy::SplitDuplex)?);
        self.builder.make_room(row.count(), row.count() * wire.link_count())?;
        row.hosts().try_for_each(|(_, host)| {
            let cable = self.builder.generate(format_args!("link_{}", host.name), wire);
            let point = self.builder.add_host(zone, host)?;
            self.attach(zone, point, cable)
        })
    }

    pub(super) fn cluster(&mut self, element: Element<'_>, zone: ZoneId) -> Result<(), Error> {
        let given = |name| element.get(name).is_some_and(|value| !units::is_zero(value));
        let extra = |bandwidth, latency, policy| {
            (given(bandwidth) || given(latency)).then(|| wire(element, bandwidth, latency, policy)).transpose()
        };
        let backbone_policy = element.choice("bb_sharing_policy", &[POLICIES[0], POLICIES[3]])?;
        let policy = element.choice("sharing_policy", &POLICIES)?.unwrap_or(Policy::SplitDuplex);
        let cluster = Cluster {
            id: element.name("id")?,
            row: row(element)?,
            router: element.get("router_id"),
            layout: element.choice("topology", &LAYOUTS)?.unwrap_or(Layout::Flat),
            parameters: element.get("topo_parameters").unwrap_or_default(),
            wire: wire(element, "bw", "lat", policy)?,
            backbone: extra("bb_bw", "bb_lat", backbone_policy.unwrap_or(Policy::Shared))?,
            loopback: extra("loopback_bw", "loopback_lat", Policy::FatPipe)?,
            limiter: given("limiter_link").then(|| element.required("limiter_link", units::bandwidth)).transpose()?,
        };
        match cluster.layout {
            Layout::Flat if !cluster.parameters.is_empty() => {
                self.warn(element, "topo_parameters has no effect, as the cluster's topology is FLAT");
            }
            Layout::Flat => {}
            _ if cluster.backbone.is_some() => self.warn(element, "only a FLAT cluster has a backbone"),
            _ => {}
        }
        cluster.build(&mut self.builder, zone)
    }

    fn place(&mut self, element: Element<'_>, point: PointId) -> Result<(), Error> {
        let read = |text: &str| {
            let numbers = text.split_whitespace().map(|word| word.parse().ok().filter(|x: &f64| x.is_finite()));
            let three = numbers.collect::<Option<Vec<_>>>().and_then(|all| all.try_into().ok());
            three.ok_or_else(|| format!("\"{text}\" is not three numbers, as in \"25.5 9.4 1.4\""))
        };
        if let Some(coordinates) = element.optional("coordinates", read)? {
            self.builder.topology().place(point, coordinates);
        }
        Ok(())
    }

    fn attach(&mut self, zone: ZoneId, point: PointId, cable: Cable) -> Result<(), Error> {
        let member = self.builder.topology().point(point).index;
        match self.star(zone)?.spoke_mut(member).cable.replace(cable) {
            Some(_) => Err(mistake!("the host already has its links")),
            None => Ok(()),
        }
    }

    fn star(&mut self, zone: ZoneId) -> Result<&mut Star, Error> {
        match self.builder.topology().routing_mut(zone) {
            Routing::Star(star) | Routing::Vivaldi(star) => Ok(star),
            _ => Err(mistake!("this element does not fit the routing of its zone").advise(
                "A <peer> needs routing=\"Vivaldi\"; a <cabinet>, <backbone> or <host_link> needs \"Cluster\".",
            )),
        }
    }
}

/// A host without a name or profiles.
fn processor(element: Element<'_>) -> Result<Host, Error> {
    let speeds: Vec<f64> = element.required("speed", |list| {
        // A pstate in which the host sleeps has no speed, and is only wrong to start in.
        let speed = |text| if units::is_zero(text) { Ok(0.0) } else { units::speed(text) };
        list.split(',').map(speed).collect::<Result<_, _>>()
    })?;
    let chosen = element.optional("pstate", |text| {
        let speed = text.parse().ok().and_then(|pstate: usize| speeds.get(pstate).copied());
        speed.ok_or_else(|| format!("\"{text}\" is not from 0 to {}, one for each speed", speeds.len() - 1))
    })?;
    let speed = chosen.unwrap_or(speeds[0]);
    if speed == 0.0 {
        return Err(mistake!("the host's speed must be above zero"));
    }
    Ok(Host {
        cores: element.optional("core", units::count)?.unwrap_or(1),
        props: element.props()?.into(),
        ..Host::new(String::new(), speed)
    })
}

fn row(element: Element<'_>) -> Result<Row, Error> {
    Ok(Row {
        prefix: element.get("prefix").unwrap_or_default().into(),
        suffix: element.get("suffix").unwrap_or_default().into(),
        numbers: element.required("radical", Row::parse_numbers)?,
        model: processor(element)?,
    })
}

fn wire(element: Element<'_>, bandwidth: &str, latency: &str, policy: Policy) -> Result<Wire, Error> {
    Ok(Wire {
        bandwidth: element.required(bandwidth, units::bandwidth)?,
        latency: element.optional(latency, units::time)?.unwrap_or(0.0),
        policy,
    })
}
