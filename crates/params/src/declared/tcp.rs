//! Parameters of TCP between nodes.

params! {
    area tcp;

    /// The only interfaces to use between nodes: names or subnets, with commas, such as `ib0,10.1.0.0/16`.
    #[param(default = "", open_mpi = ["btl_tcp_if_include"])]
    tcp_if_include: String,

    /// Interfaces not to use between nodes, in the same form.
    #[param(default = "", open_mpi = ["btl_tcp_if_exclude"])]
    tcp_if_exclude: String,

    /// The lowest port on which a rank may listen. With 0, the kernel chooses.
    #[param(default = "0", within = 0..=65535, open_mpi = ["btl_tcp_port_min_v4", "btl_tcp_port_min_v6"])]
    tcp_port_min: u32,

    /// How many ports may be used from `tcp_port_min` on. Each rank of a node takes one.
    #[param(default = "65535", within = 1..=65535, open_mpi = ["btl_tcp_port_range_v4", "btl_tcp_port_range_v6"])]
    tcp_port_range: u32,

    /// Largest message sent to another node or job before its receive is posted. More than 64 KiB counts as 64 KiB.
    #[param(default = "64KiB", open_mpi = ["btl_tcp_eager_limit"])]
    tcp_eager_limit: ByteSize,
}
