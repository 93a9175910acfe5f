//! Parameters of UCX.

use crate::kind::{Form, Kind};

params! {
    area ucx;

    /// What carries messages between nodes. `auto` takes UCX where it is installed and an RDMA port is up, else TCP.
    #[param(default = "auto")]
    pml: Pml,

    /// Above 0, each rank says why it does not use UCX, or else to which ranks it does.
    #[param(default = "0", open_mpi = ["pml_ucx_verbose"])]
    pml_base_verbose: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pml {
    Auto,
    Ucx,
    Tcp,
}

/// Open MPI's other components of this kind.
const OTHERS: [&str; 5] = ["cm", "monitoring", "ubcl", "v", "yalla"];

/// Reads Open MPI's list of components, in which a leading `^` excludes.
impl Kind for Pml {
    type Value = Self;

    fn takes() -> String {
        "auto, ucx, tcp, or a list of Open MPI's such as ob1 or ^ucx".into()
    }

    fn form() -> Form {
        Form::Choice(vec!["auto", "ucx", "tcp"])
    }

    fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let (mut lists_ucx, mut lists_tcp) = (false, false);
        for name in text.trim_start_matches('^').split(',').map(str::trim) {
            match name {
                "ucx" => lists_ucx = true,
                "tcp" | "ob1" => lists_tcp = true,
                _ if name == "auto" || name.is_empty() || OTHERS.contains(&name) => {}
                _ => return None,
            }
        }
        let (allows_ucx, allows_tcp) = (lists_ucx != text.starts_with('^'), lists_tcp != text.starts_with('^'));
        Some(match (allows_ucx, allows_tcp) {
            (true, false) if lists_ucx => Self::Ucx,
            (false, _) if lists_ucx || lists_tcp => Self::Tcp,
            _ => Self::Auto,
        })
    }

    fn show(value: &Self) -> String {
        format!("{value:?}").to_ascii_lowercase()
    }
}
