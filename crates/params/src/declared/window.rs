//! Parameters of one-sided communication.

params! {
    area window;

    /// Most regions that a rank may attach to one dynamic window. Room that is not used costs no memory.
    #[param(default = "65536")]
    window_attach_limit: u32,

    /// `message` reaches every target of a window as if it were on another node. Shared windows are exempt.
    #[param(default = "auto", open_mpi = ["osc" => window::transport_of])]
    window_transport: Option<WindowTransport>,
}

choice! {
    pub enum WindowTransport {
        Message = "message",
    }
}

/// Reads Open MPI's list of components, of which `pt2pt` is the one that sends messages.
pub(super) fn transport_of(components: &str) -> &str {
    let is_message = |name: &str| ["message", "pt2pt"].iter().any(|known| known.eq_ignore_ascii_case(name.trim()));
    if components.split(',').all(is_message) { "message" } else { "auto" }
}
