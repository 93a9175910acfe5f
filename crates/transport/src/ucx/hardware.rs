//! Whether UCX is likely to beat TCP here, told without loading it.

use std::fs;
use std::path::{Path, PathBuf};

/// Whether this machine has an InfiniBand, RoCE or similar port that is up.
pub fn has_rdma_hardware() -> bool {
    has_active_port(Path::new("/sys/class/infiniband"))
}

fn has_active_port(devices: &Path) -> bool {
    let mut ports = entries(devices).flat_map(|device| entries(&device.join("ports")));
    ports.any(|port| fs::read_to_string(port.join("state")).is_ok_and(|state| state.trim_end().ends_with(": ACTIVE")))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_active_port_counts() {
        let devices = tempfile::tempdir().unwrap();
        let add = |port: &str, state: &str| {
            fs::create_dir_all(devices.path().join(port)).unwrap();
            fs::write(devices.path().join(port).join("state"), state).unwrap();
            has_active_port(devices.path())
        };
        assert!(!has_active_port(&devices.path().join("absent")));
        assert!(!add("mlx5_0/ports/1", "1: DOWN\n"));
        assert!(!add("mlx5_1/ports/1", "5: ACTIVE_DEFER\n"));
        assert!(add("mlx5_1/ports/2", "4: ACTIVE\n"));
    }
}
