//! Safe wrappers over Linux.

pub mod cache;
mod call;
pub mod capacity;
pub mod cgroup;
pub mod clock;
pub mod crash;
pub mod cross_memory;
pub mod fault;
pub mod file;
pub mod futex;
pub mod library;
pub mod lock;
pub mod machine;
pub mod membarrier;
pub mod memory;
pub mod process;
pub mod real_time;
pub mod scatter;
pub mod socket;
pub mod sparse;
pub mod stack;
pub mod thread;
pub mod topology;
pub mod valgrind;
