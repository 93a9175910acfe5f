//! Turns a plan into the share of each site.

use std::env;
use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use tutti_boot::protocol::new_job_number;

use super::Job;
use super::crew::{Crew, Parent};
use super::remote::HERE;
use crate::fault::{Fault, Result};
use crate::mpiexec::environment;
use crate::mpiexec::hosts::Node;
use crate::mpiexec::link::{Launch, Order, Share};
use crate::mpiexec::plan::{Plan, Program, unlisted_socket_name};

impl Job<'_> {
    /// Has every node prepare. The ranks start once all have.
    pub(super) fn launch(&mut self, plan: std::rc::Rc<Plan>, parent: Option<(Parent, Vec<u64>)>) -> Result<()> {
        let is_networked = plan.nodes.len() > 1;
        let is_elsewhere = plan.nodes.iter().any(|node| !node.is_local);
        if is_networked || is_elsewhere {
            self.site.ground.secret =
                Some(self.daemons.secret().map_err(|error| Fault::cannot("make a secret", &error))?);
        }
        let needs_directory = is_elsewhere && plan.programs.iter().any(|program| program.directory.is_none());
        let directory = needs_directory.then(env::current_dir).transpose();
        let directory = directory.map_err(|error| Fault::cannot("find the working directory", &error))?;

        let (parent, greeting) = parent.unzip();
        let crew = Crew::new(plan.clone(), self.daemons.sites_for(&plan.nodes), parent);
        let common = Share {
            size: plan.size,
            universe_size: plan.universe_size,
            job: new_job_number(),
            node_of: if is_networked { crew.node_of.clone() } else { Vec::new() },
            socket_name: Some(plan.socket_name.clone()),
            input_rank: plan.input_rank,
            is_profiled: plan.profile.is_some(),
            greeting,
            ..Share::default()
        };
        // Without ranks here, `tutti inspect` still needs the socket.
        if parent.is_none() && !crew.sites.contains(&HERE) {
            self.site.obey(plan.number, Order::Prepare { share: common.clone() });
        }
        let origin = parent.map_or(HERE, |parent| parent.site);
        for (node, &site) in plan.nodes.iter().zip(&crew.sites) {
            let is_away = self.daemons.host(site) != self.daemons.host(origin);
            let directory = directory.as_ref().filter(|_| !node.is_local).map(|directory| directory.as_os_str());
            let programs = plan
                .programs
                .iter()
                .map(|program| launch(program, node, is_away.then_some(&plan.exported), directory))
                .collect();
            let mut share = Share { ranks: node.ranks.clone(), programs, is_away, ..common.clone() };
            if node.is_local {
                let own = |all: &Vec<Vec<u32>>| node.ranks.iter().map(|&rank| all[rank as usize].clone()).collect();
                (share.cpus, share.is_crowded) = (plan.bindings.as_ref().map(own), plan.is_crowded);
            } else {
                share.wishes = Some(plan.wishes.encode());
            }
            if site != HERE {
                share.socket_name = (node.is_local || parent.is_some()).then(unlisted_socket_name);
            }
            self.order(site, plan.number, Order::Prepare { share });
        }
        self.crews.insert(plan.number, crew);
        Ok(())
    }
}

/// `exported` is present if the environment comes from another host.
fn launch(program: &Program, node: &Node, exported: Option<&Vec<OsString>>, own_directory: Option<&OsStr>) -> Launch {
    let text = |text: &CString| OsStr::from_bytes(text.as_bytes()).to_owned();
    let is_kept = |variable: &OsString| {
        let name = exported.and_then(|exported| Some((environment::split(variable)?.0, exported)));
        name.is_none_or(|(name, exported)| environment::travels(&name) || exported.contains(&name))
    };
    let mut launch = Launch {
        first_rank: program.ranks.start,
        ranks: program.ranks.len() as u32,
        app_number: program.app_number,
        ..Launch::default()
    };
    if node.ranks.iter().any(|rank| program.ranks.contains(rank)) {
        launch.path = text(&program.path);
        launch.search_path = (!node.is_local).then(|| program.search_path.clone());
        launch.arguments = program.arguments.iter().map(text).collect();
        launch.environment = program.environment.iter().map(text).filter(is_kept).collect();
        launch.directory = program.directory.as_ref().map(text).or(own_directory.map(OsString::from));
    }
    launch
}
