//! Profiles: in files that attributes name, and in `<trace>` elements.

use std::path::Path;

use super::{Element, Reader, read_text};
use crate::platform::error::mistake;
use crate::platform::resources::Cable;
use crate::platform::{Error, LinkProfiles, Profile};

#[derive(Clone, Copy)]
enum Target {
    Speed,
    HostState,
    Bandwidth,
    Latency,
    LinkState,
}

const TARGETS: [(&str, Target); 6] = [
    ("SPEED", Target::Speed),
    ("POWER", Target::Speed),
    ("HOST_AVAIL", Target::HostState),
    ("BANDWIDTH", Target::Bandwidth),
    ("LATENCY", Target::Latency),
    ("LINK_AVAIL", Target::LinkState),
];

impl<'a> Reader<'a> {
    /// The file is looked for beside the platform, and then from the working directory.
    pub(super) fn profile(&mut self, element: Element<'_>, attribute: &str) -> Result<Option<Profile>, Error> {
        element.optional(attribute, |name| {
            let beside = self.file.parent().unwrap_or(Path::new("")).join(name);
            let path = if !beside.exists() && Path::new(name).exists() { name.into() } else { beside };
            let key = path.canonicalize().unwrap_or_else(|_| path.clone());
            if let Some(profile) = self.profile_files.get(&key) {
                return Ok(profile.clone());
            }
            let text = read_text(&path).map_err(|cause| mistake!("{} {cause}", path.display()))?;
            let profile = Profile::parse(&text, None).map_err(|error| error.in_file(&path))?;
            self.profile_files.insert(key, profile.clone());
            Ok::<_, Error>(profile)
        })
    }

    pub(super) fn trace(&mut self, element: Element<'a>) -> Result<(), Error> {
        let read = |text: &str| text.parse().map_err(|_| format!("\"{text}\" is not a number of seconds"));
        let period = element.optional("periodicity", read)?.filter(|period: &f64| period.is_normal() && *period > 0.0);
        let profile = match self.profile(element, "file")? {
            Some(profile) => profile,
            None => Profile::parse(element.text(), period).map_err(|error| error.below_line(element.line()))?,
        };
        let id = element.name("id")?;
        match self.traces.insert(id, profile) {
            Some(_) => Err(mistake!("there is already a trace \"{id}\"")),
            None => Ok(()),
        }
    }

    pub(super) fn connect_trace(&mut self, element: Element<'_>) -> Result<(), Error> {
        let profile = element.required("trace", |id| {
            let missing = || mistake!("there is no trace \"{id}\"").suggest(id, self.traces.keys().copied());
            self.traces.get(id).cloned().map(Some).ok_or_else(missing)
        })?;
        let name = element.name("element")?;
        let slot: fn(&mut LinkProfiles) -> &mut Option<Profile> = match element.choice("kind", &TARGETS)? {
            Some(Target::Bandwidth) => |all| &mut all.bandwidth,
            Some(Target::Latency) => |all| &mut all.latency,
            Some(Target::LinkState) => |all| &mut all.state,
            target @ (Some(Target::Speed | Target::HostState) | None) => {
                let platform = &mut self.builder.platform;
                let known = platform.hosts.iter().map(|host| host.name.as_str());
                let missing = || mistake!("there is no host \"{name}\"").suggest(name, known);
                let host = platform.host_named(name).ok_or_else(missing)? as usize;
                match target {
                    Some(Target::Speed) => platform.hosts[host].speed_profile = profile,
                    _ => platform.hosts[host].state_profile = profile,
                }
                return Ok(());
            }
        };
        let cable = self.builder.cable_named(name)?;
        self.change_profiles(cable, |all| slot(all).clone_from(&profile));
        Ok(())
    }

    pub(super) fn change_profiles(&mut self, cable: Cable, change: impl Fn(&mut LinkProfiles)) {
        self.builder.platform.has_link_profiles = true;
        for link in [cable.up, cable.down] {
            change(self.builder.platform.links.get_mut(link).profiles.get_or_insert_default());
        }
    }
}
