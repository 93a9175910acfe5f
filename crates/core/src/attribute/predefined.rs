//! The attributes that describe the job. Every communicator has them, so that sessions can ask too.

use std::cell::OnceCell;

use tutti_engine::ANY_SOURCE;

use super::{Value, key};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::p2p::PROC_NULL;
use crate::process::Process;
use crate::runtime::link;

/// The values by key, from `MPI_TAG_UB` on. Programs keep their addresses.
pub(crate) type CommAttributes = [OnceCell<i32>; (key::UNIVERSE_SIZE - key::TAG_UB + 1) as usize];

impl Process {
    pub(super) fn comm_attribute(&self, key: i32) -> Result<Value> {
        let launcher = link::launcher()?;
        let value = match key {
            key::TAG_UB => i32::MAX,
            key::IO => (Dialect::current().rank)(ANY_SOURCE),
            key::HOST => (Dialect::current().rank)(PROC_NULL),
            // Each node has its own clock.
            key::WTIME_IS_GLOBAL => launcher.cluster().is_none_or(|cluster| cluster.directory.node_count() == 1).into(),
            key::APPNUM => launcher.app_number() as i32,
            key::UNIVERSE_SIZE if launcher.is_singleton() => {
                self.runtime()?.params.universe_size.unwrap_or(launcher.universe_size()).max(1) as i32
            }
            key::UNIVERSE_SIZE => launcher.universe_size() as i32,
            key::LASTUSEDCODE => return Ok(Value::Pointer(self.codes.last_used().as_ptr().cast())),
            _ => unreachable!("the key is predefined for communicators"),
        };
        let stored = self.comm_attributes[(key - key::TAG_UB) as usize].get_or_init(|| value);
        Ok(Value::Pointer(std::ptr::from_ref(stored).cast_mut().cast()))
    }
}
