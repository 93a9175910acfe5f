//! A dragonfly: groups of chassis of routers of hosts. Cables are numbered by kind: to hosts,
//! within a chassis, between the chassis of a group, and between groups.

use super::regular::{Lay, Path, lists, product};
use crate::platform::Error;
use crate::platform::error::mistake;

/// Parts that all have a cable to each other.
#[derive(Debug, Clone, Copy)]
struct Mesh {
    size: usize,
    /// Multiplies the bandwidth.
    width: usize,
}

#[derive(Debug)]
pub struct Dragonfly {
    groups: Mesh,
    chassis: Mesh,
    routers: Mesh,
    hosts_per_router: usize,
}

#[derive(Clone, Copy)]
struct Router {
    group: usize,
    chassis: usize,
    slot: usize,
}

impl Dragonfly {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let advice = "A dragonfly takes \"groups,links;chassis,links;routers,links;hosts\", as in \"3,4;4,3;5,1;2\".";
        let lists = lists(text).map_err(|error| error.advise(advice))?;
        if !lists.iter().map(Vec::len).eq([2, 2, 2, 1]) {
            return Err(mistake!("\"{text}\" does not describe a dragonfly").advise(advice));
        }
        let [groups, chassis, routers] = [0, 1, 2].map(|at| Mesh { size: lists[at][0], width: lists[at][1] });
        if groups.size > chassis.size * routers.size {
            let error = mistake!("{} groups need as many routers in each group", groups.size);
            return Err(error.advise("Router n of a group has the link to group n."));
        }
        Ok(Self { groups, chassis, routers, hosts_per_router: lists[3][0] })
    }

    pub fn hosts(&self) -> usize {
        product(&[self.groups.size, self.chassis.size, self.routers.size, self.hosts_per_router])
    }

    pub fn cables_and_switches(&self) -> (usize, usize) {
        (self.first_global() + self.groups.cables(), self.hosts() / self.hosts_per_router)
    }

    pub fn lay_cables(&self, lay: &mut Lay<'_>) {
        for host in 0..self.hosts() {
            lay(format_args!("host_{host}"), 1);
        }
        for group in 0..self.groups.size {
            for chassis in 0..self.chassis.size {
                self.routers.lay(format_args!("group_{group}_chassis_{chassis}_routers"), lay);
            }
        }
        for group in 0..self.groups.size {
            for slot in 0..self.routers.size {
                self.chassis.lay(format_args!("group_{group}_router_{slot}_chassis"), lay);
            }
        }
        self.groups.lay(format_args!("groups"), lay);
    }

    pub fn route(&self, from: usize, to: usize, path: &mut Path<'_>) {
        let [mut at, goal] = [from, to].map(|host| self.router(host / self.hosts_per_router));
        path.host(from);
        path.cable(from, true);
        if at.group != goal.group {
            let exit = self.gateway(at.group, goal.group);
            self.change_slot(&mut at, exit.slot, path);
            self.change_chassis(&mut at, exit.chassis, path);
            path.switch(self.number(at));
            self.groups.cross(self.first_global(), at.group, goal.group, path);
            at = self.gateway(goal.group, at.group);
        }
        if at.slot != goal.slot {
            self.change_slot(&mut at, goal.slot, path);
            // SimGrid goes on from chassis 0, whichever chassis it was in.
            at.chassis = 0;
        }
        self.change_chassis(&mut at, goal.chassis, path);
        path.switch(self.number(goal));
        path.cable(to, false);
        path.host(to);
    }

    fn change_slot(&self, at: &mut Router, slot: usize, path: &mut Path<'_>) {
        if at.slot != slot {
            path.switch(self.number(*at));
            let mesh = at.group * self.chassis.size + at.chassis;
            self.routers.cross(self.hosts() + mesh * self.routers.cables(), at.slot, slot, path);
            at.slot = slot;
        }
    }

    fn change_chassis(&self, at: &mut Router, chassis: usize, path: &mut Path<'_>) {
        if at.chassis != chassis {
            path.switch(self.number(*at));
            let mesh = at.group * self.routers.size + at.slot;
            let first = self.first_between_chassis() + mesh * self.chassis.cables();
            self.chassis.cross(first, at.chassis, chassis, path);
            at.chassis = chassis;
        }
    }

    fn gateway(&self, group: usize, towards: usize) -> Router {
        Router { group, ..self.router(towards) }
    }

    fn router(&self, number: usize) -> Router {
        let (chassis, slot) = (number / self.routers.size, number % self.routers.size);
        Router { group: chassis / self.chassis.size, chassis: chassis % self.chassis.size, slot }
    }

    fn number(&self, router: Router) -> usize {
        (router.group * self.chassis.size + router.chassis) * self.routers.size + router.slot
    }

    fn first_between_chassis(&self) -> usize {
        self.hosts() + self.groups.size * self.chassis.size * self.routers.cables()
    }

    fn first_global(&self) -> usize {
        self.first_between_chassis() + self.groups.size * self.routers.size * self.chassis.cables()
    }
}

impl Mesh {
    fn cables(self) -> usize {
        pairs(self.size)
    }

    fn lay(self, name: std::fmt::Arguments<'_>, lay: &mut Lay<'_>) {
        for high in 0..self.size {
            for low in 0..high {
                lay(format_args!("{name}_{low}_and_{high}"), self.width);
            }
        }
    }

    fn cross(self, first_cable: usize, from: usize, to: usize, path: &mut Path<'_>) {
        path.cable(first_cable + pairs(from.max(to)) + from.min(to), from < to);
    }
}

fn pairs(parts: usize) -> usize {
    parts * parts.saturating_sub(1) / 2
}
