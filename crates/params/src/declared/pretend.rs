//! Parameters that make one machine act as several.

params! {
    area pretend;

    /// Into how many nodes `mpiexec` splits a job on this machine, to try out what crosses a network. They share no
    /// memory, and talk over loopback.
    #[param(default = "1", within = 1..=4096)]
    pretend_nodes: u32,

    /// Whether ranks are dealt to the pretended nodes in turn, and not in blocks.
    #[param(default = "false")]
    pretend_nodes_cyclic: bool,

    /// The shape that `xhc` and `acoll` take each node to have, with its nth rank on the nth CPU. It binds nobody.
    #[param(default = "")]
    pretend_topology: Synthetic,
}
