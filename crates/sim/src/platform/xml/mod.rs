//! SimGrid's platform format, versions 4 and 4.1.

mod element;
mod parts;
mod routes;
mod text;
mod traces;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use element::{Element, Tag};
pub use text::read_text;

use super::builder::Builder;
use super::error::mistake;
use super::routing::{Graph, ROOT, Routing, Search, Star, ZoneId};
use super::{Error, Platform, Profile};

pub fn parse(text: &str, file: &Path) -> Result<Platform, Error> {
    let text = text::prepare(text)?;
    let document = roxmltree::Document::parse(&text).map_err(|error| malformed(&error, &text))?;
    let root = Element::root(document.root_element())?;
    root.optional("version", check_version)?;
    let mut reader = Reader {
        builder: Builder::new(),
        file,
        references: Vec::new(),
        traces: HashMap::new(),
        profile_files: HashMap::new(),
    };
    reader.members(root, ROOT)?;
    for (element, zone) in std::mem::take(&mut reader.references) {
        let done = match element.tag {
            Tag::HostLink => reader.host_link(element, zone),
            Tag::TraceConnect => reader.connect_trace(element),
            _ => reader.route(element, zone),
        };
        done.map_err(|error| error.at_line(|| element.line()))?;
    }
    reader.builder.finish()
}

fn malformed(error: &roxmltree::Error, text: &str) -> Error {
    use roxmltree::Error::{NoRootNode, UnclosedRootNode, UnexpectedEndOfStream};
    let mistake = mistake!("this is not well-formed XML: {error}");
    match error {
        NoRootNode => mistake!("there is no <platform> element"),
        UnclosedRootNode | UnexpectedEndOfStream => {
            mistake.advise("The file ends before </platform>.").at_line(|| text.lines().count())
        }
        _ => mistake.at_line(|| error.pos().row as usize),
    }
}

fn check_version(version: &str) -> Result<(), Error> {
    match version.parse() {
        Ok(4.0..=4.1) => Ok(()),
        Ok(..4.0) => Err(mistake!("{version} is older than 4, and has other units")
            .advise("SimGrid's simgrid_update_xml converts the file.")),
        _ => Err(mistake!("\"{version}\" is not 4 or 4.1")),
    }
}

type MakeRouting = fn() -> Routing;

struct Reader<'a> {
    builder: Builder,
    file: &'a Path,
    /// Elements that name others. They are read last, so the order in the file does not matter.
    references: Vec<(Element<'a>, ZoneId)>,
    traces: HashMap<&'a str, Profile>,
    profile_files: HashMap<PathBuf, Profile>,
}

impl<'a> Reader<'a> {
    fn members(&mut self, parent: Element<'a>, zone: ZoneId) -> Result<(), Error> {
        parent.children().try_for_each(|element| {
            let element = element?;
            self.member(element, zone).map_err(|error| error.at_line(|| element.line()))
        })
    }

    fn member(&mut self, element: Element<'a>, zone: ZoneId) -> Result<(), Error> {
        match element.tag {
            Tag::Zone => self.zone(element, zone)?,
            Tag::Host => self.host(element, zone).map(drop)?,
            Tag::Peer => self.peer(element, zone)?,
            Tag::Router => self.router(element, zone)?,
            Tag::Link => self.link(element).map(drop)?,
            Tag::Backbone => self.backbone(element, zone)?,
            Tag::Cluster => self.cluster(element, zone)?,
            Tag::Cabinet => self.cabinet(element, zone)?,
            Tag::Trace => self.trace(element)?,
            Tag::Config => self.builder.platform.config.extend(element.props()?),
            Tag::Route | Tag::Bypass | Tag::HostLink | Tag::TraceConnect => self.references.push((element, zone)),
            Tag::Actor => self.warn(element, "actors are not started; a hostfile places the ranks"),
            Tag::Ignored | Tag::Prop | Tag::Platform | Tag::Hop => {}
        }
        Ok(())
    }

    fn zone(&mut self, element: Element<'a>, parent: ZoneId) -> Result<(), Error> {
        let kinds: [(&str, MakeRouting); 7] = [
            ("Full", || Routing::Declared(Graph::new(Search::Full))),
            ("Floyd", || Routing::Declared(Graph::new(Search::Floyd))),
            ("Dijkstra", || Routing::Declared(Graph::new(Search::Dijkstra))),
            ("DijkstraCache", || Routing::Declared(Graph::new(Search::Dijkstra))),
            ("Cluster", || Routing::Star(Star::default())),
            ("Vivaldi", || Routing::Vivaldi(Star::default())),
            ("None", || Routing::None),
        ];
        let routing = element.required("routing", |word| super::error::keyword("value", word, &kinds))?;
        let zone = self.builder.topology().add_zone(parent, element.name("id")?, routing())?;
        self.members(element, zone)
    }

    /// Each warning is given once, for the first element that earns it.
    fn warn(&mut self, element: Element<'_>, words: &str) {
        let warnings = &mut self.builder.platform.warnings;
        if !warnings.iter().any(|warning| warning.ends_with(words)) {
            warnings.push(format!("{}:{}: {words}", self.file.display(), element.line()));
        }
    }
}
