//! Parameters of the collectives that work through a node's shared memory.

params! {
    area node;

    /// The priority of `xhc`, which runs barrier, broadcast, reduce and allreduce through a node's shared memory.
    #[param(default = "40")]
    coll_xhc_priority: i32,

    /// The levels by which `xhc` groups a node's ranks. `flat` makes one group of all.
    #[param(default = "l3,numa,socket")]
    coll_xhc_hierarchy: Grouping,

    /// How much data `xhc` passes on at a time.
    #[param(default = "32KiB")]
    coll_xhc_chunk_size: ChunkSizes,

    /// The most data that `xhc` copies in and out beside a flag, without a pipeline. Two ranks take 4 times as much.
    #[param(default = "1KiB", within = 0..=1 << 20)]
    coll_xhc_cico_max: ByteSize,

    /// From this size, `xhc` has the kernel copy a broadcast between two ranks, if `shm_single_copy` allows.
    #[param(default = "128KiB")]
    coll_xhc_single_copy_min: ByteSize,

    /// Replaces `coll_xhc_hierarchy` for `MPI_Barrier`.
    #[param(default = "auto")]
    coll_xhc_barrier_hierarchy: Option<Grouping>,

    /// Replaces `coll_xhc_hierarchy` for `MPI_Bcast`.
    #[param(default = "auto")]
    coll_xhc_bcast_hierarchy: Option<Grouping>,

    /// Replaces `coll_xhc_chunk_size` for `MPI_Bcast`.
    #[param(default = "auto")]
    coll_xhc_bcast_chunk_size: Option<ChunkSizes>,

    /// Replaces `coll_xhc_cico_max` for `MPI_Bcast`.
    #[param(default = "auto", within = None..=Some(1 << 20))]
    coll_xhc_bcast_cico_max: Option<ByteSize>,

    /// Replaces `coll_xhc_hierarchy` for `MPI_Reduce`.
    #[param(default = "auto")]
    coll_xhc_reduce_hierarchy: Option<Grouping>,

    /// Replaces `coll_xhc_chunk_size` for `MPI_Reduce`.
    #[param(default = "auto")]
    coll_xhc_reduce_chunk_size: Option<ChunkSizes>,

    /// Replaces `coll_xhc_cico_max` for `MPI_Reduce`.
    #[param(default = "auto", within = None..=Some(1 << 20))]
    coll_xhc_reduce_cico_max: Option<ByteSize>,

    /// Replaces `coll_xhc_hierarchy` for `MPI_Allreduce`.
    #[param(default = "auto")]
    coll_xhc_allreduce_hierarchy: Option<Grouping>,

    /// Replaces `coll_xhc_chunk_size` for `MPI_Allreduce`.
    #[param(default = "auto")]
    coll_xhc_allreduce_chunk_size: Option<ChunkSizes>,

    /// Replaces `coll_xhc_cico_max` for `MPI_Allreduce`.
    #[param(default = "auto", within = None..=Some(1 << 20))]
    coll_xhc_allreduce_cico_max: Option<ByteSize>,

    /// The priority of `acoll`, which runs allgather, gather, scatter, alltoall and reduce-scatter through a node's shared memory.
    #[param(default = "40")]
    coll_acoll_priority: i32,

    /// The levels by which `acoll` groups a node's ranks.
    #[param(default = "l3,numa,socket")]
    coll_acoll_hierarchy: Grouping,

    /// How much of a long block `acoll` passes on at a time.
    #[param(default = "64KiB")]
    coll_acoll_chunk_size: ChunkSizes,

    /// The largest block that `acoll` copies in and out of shared memory in one piece.
    #[param(default = "16KiB", within = 0..=1 << 20)]
    coll_acoll_cico_max: ByteSize,
}
