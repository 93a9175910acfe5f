//! The elements and attributes of the format, and typed access to them.

use roxmltree::Node;

use crate::platform::error::{keyword, mistake, unknown};
use crate::platform::{Error, limits};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tag {
    Platform,
    Config,
    Prop,
    Zone,
    Host,
    Router,
    Link,
    Backbone,
    HostLink,
    Cluster,
    Cabinet,
    Peer,
    Route,
    Bypass,
    Hop,
    Trace,
    TraceConnect,
    Actor,
    /// Has no bearing on MPI, so nothing in it is looked at.
    Ignored,
}

impl Tag {
    fn attributes(self) -> &'static str {
        match self {
            Self::Platform => "version",
            Self::Config => "id",
            Self::Prop => "id value",
            Self::Zone => "id routing",
            Self::Host => "id speed core pstate coordinates speed_file availability_file state_file",
            Self::Router => "id coordinates",
            Self::Link => "id bandwidth latency sharing_policy bandwidth_file latency_file state_file",
            Self::Backbone => "id bandwidth latency",
            Self::HostLink => "id up down",
            Self::Cluster => {
                "id prefix suffix radical speed core bw lat sharing_policy topology topo_parameters \
                 bb_bw bb_lat bb_sharing_policy router_id limiter_link loopback_bw loopback_lat"
            }
            Self::Cabinet => "id prefix suffix radical speed bw lat",
            Self::Peer => "id speed bw_in bw_out lat coordinates speed_file availability_file state_file",
            Self::Route | Self::Bypass => "src dst gw_src gw_dst symmetrical",
            Self::Hop => "id direction",
            Self::Trace => "id file periodicity",
            Self::TraceConnect => "kind trace element",
            Self::Actor | Self::Ignored => "",
        }
    }

    fn children(self) -> &'static [(&'static str, Tag)] {
        match self {
            Self::Platform | Self::Zone => &[
                ("zone", Self::Zone),
                ("AS", Self::Zone),
                ("cluster", Self::Cluster),
                ("cabinet", Self::Cabinet),
                ("host", Self::Host),
                ("peer", Self::Peer),
                ("router", Self::Router),
                ("link", Self::Link),
                ("backbone", Self::Backbone),
                ("host_link", Self::HostLink),
                ("route", Self::Route),
                ("zoneRoute", Self::Route),
                ("ASroute", Self::Route),
                ("bypassRoute", Self::Bypass),
                ("bypassZoneRoute", Self::Bypass),
                ("bypassASroute", Self::Bypass),
                ("trace", Self::Trace),
                ("trace_connect", Self::TraceConnect),
                ("config", Self::Config),
                ("prop", Self::Prop),
                ("actor", Self::Actor),
                ("process", Self::Actor),
                ("storage_type", Self::Ignored),
                ("storage", Self::Ignored),
                ("random", Self::Ignored),
            ],
            Self::Host => &[("prop", Self::Prop), ("disk", Self::Ignored), ("mount", Self::Ignored)],
            Self::Config | Self::Link | Self::Cluster => &[("prop", Self::Prop)],
            Self::Route | Self::Bypass => &[("link_ctn", Self::Hop)],
            _ => &[],
        }
    }
}

/// An element whose name and attributes are known ones.
#[derive(Clone, Copy)]
pub struct Element<'a> {
    node: Node<'a, 'a>,
    pub tag: Tag,
}

impl<'a> Element<'a> {
    pub fn root(node: Node<'a, 'a>) -> Result<Self, Error> {
        Self::new(node, &[("platform", Tag::Platform)])
    }

    fn new(node: Node<'a, 'a>, allowed: &[(&str, Tag)]) -> Result<Self, Error> {
        let tag = keyword("element", node.tag_name().name(), allowed)
            .map_err(|error| error.at_line(|| line(node, node.range().start)))?;
        let element = Self { node, tag };
        if matches!(tag, Tag::Actor | Tag::Ignored) {
            return Ok(element);
        }
        for (index, attribute) in node.attributes().enumerate() {
            let (name, mut known) = (attribute.name(), tag.attributes().split(' '));
            if attribute.namespace().is_none() && !known.any(|known| known.eq_ignore_ascii_case(name)) {
                return Err(element.blame(name, unknown("attribute", name, tag.attributes().split(' '))));
            }
            if node.attributes().take(index).any(|other| other.name().eq_ignore_ascii_case(name)) {
                return Err(element.blame(name, mistake!("{name} is given twice")));
            }
        }
        if tag.children().is_empty() {
            element.children().try_for_each(|child| child.map(drop))?;
        }
        Ok(element)
    }

    pub fn children(self) -> impl Iterator<Item = Result<Self, Error>> {
        let nodes = self.node.children().filter(Node::is_element);
        nodes.map(move |node| Self::new(node, self.tag.children()))
    }

    pub fn line(self) -> usize {
        line(self.node, self.node.range().start)
    }

    pub fn text(self) -> &'a str {
        self.node.text().unwrap_or_default()
    }

    /// An empty attribute is an absent one.
    pub fn get(self, name: &str) -> Option<&'a str> {
        let attribute = self.node.attributes().find(|found| found.name().eq_ignore_ascii_case(name))?;
        Some(attribute.value().trim()).filter(|value| !value.is_empty())
    }

    pub fn optional<T, E: Into<Error>>(
        self,
        name: &str,
        read: impl FnOnce(&'a str) -> Result<T, E>,
    ) -> Result<Option<T>, Error> {
        let value = self.get(name).map(read).transpose();
        value.map_err(|error| self.blame(name, error.into().about(name)))
    }

    pub fn required<T, E: Into<Error>>(
        self,
        name: &str,
        read: impl FnOnce(&'a str) -> Result<T, E>,
    ) -> Result<T, Error> {
        self.optional(name, read)?
            .ok_or_else(|| self.blame(name, mistake!("{name} is missing").advise(format!("Add {name}=\"...\"."))))
    }

    pub fn name(self, attribute: &str) -> Result<&'a str, Error> {
        self.required(attribute, |name| match name.len() {
            0..=limits::NAME_BYTES => Ok(name),
            bytes => Err(format!("the name has {bytes} bytes, and the limit is {}", limits::NAME_BYTES)),
        })
    }

    pub fn choice<T: Copy>(self, name: &str, table: &[(&str, T)]) -> Result<Option<T>, Error> {
        self.optional(name, |word| keyword("value", word, table))
    }

    pub fn props(self) -> Result<Vec<(String, String)>, Error> {
        let mut props = Vec::new();
        for child in self.children() {
            let child = child?;
            if child.tag == Tag::Prop {
                props.push((child.name("id")?.into(), child.get("value").unwrap_or_default().into()));
            }
        }
        Ok(props)
    }

    /// Puts the error on the attribute's line, or the element's if there is no such attribute.
    fn blame(self, name: &str, error: Error) -> Error {
        let attribute = self.node.attributes().find(|found| found.name().eq_ignore_ascii_case(name));
        let start = attribute.map_or(self.node.range(), |found| found.range()).start;
        error.about(&format!("<{}>", self.node.tag_name().name())).at_line(|| line(self.node, start))
    }
}

fn line(node: Node<'_, '_>, offset: usize) -> usize {
    node.document().text_pos_at(offset).row as usize
}
