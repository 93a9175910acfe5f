//! Parameters of collective operations.

params! {
    area coll;

    /// Above 0, rank 0 of each communicator reports every collective algorithm the first time that it runs there.
    #[param(default = "0")]
    coll_base_verbose: u32,

    /// How much data a reduction or a pipeline handles at a time. A few segments should fit in a core's cache.
    #[param(default = "256KiB", within = 1..=1 << 30)]
    coll_segment_size: ByteSize,

    /// How many ranks one rank deals with at a time in an alltoall or as a root.
    #[param(default = "64", within = 1..=1 << 20)]
    coll_max_requests: usize,

    /// Forces the algorithm of `MPI_Allgather` and `MPI_Allgatherv`.
    #[param(default = "auto")]
    coll_allgather_algorithm: Option<AllgatherAlgorithm>,

    /// Forces the algorithm of `MPI_Allreduce`. `ring` is used only for commutative operations.
    #[param(default = "auto")]
    coll_allreduce_algorithm: Option<AllreduceAlgorithm>,

    /// Forces the algorithm of `MPI_Alltoall`.
    #[param(default = "auto")]
    coll_alltoall_algorithm: Option<AlltoallAlgorithm>,

    /// Forces the algorithm of `MPI_Barrier`.
    #[param(default = "auto")]
    coll_barrier_algorithm: Option<BarrierAlgorithm>,

    /// Forces the algorithm of `MPI_Bcast`.
    #[param(default = "auto")]
    coll_bcast_algorithm: Option<BcastAlgorithm>,

    /// Forces the algorithm of `MPI_Gather` and `MPI_Scatter`.
    #[param(default = "auto")]
    coll_gather_algorithm: Option<GatherAlgorithm>,

    /// Forces the algorithm of `MPI_Reduce`.
    #[param(default = "auto")]
    coll_reduce_algorithm: Option<ReduceAlgorithm>,

    /// Forces the algorithm of `MPI_Reduce_scatter` and its block form. `ring` is used only for commutative operations.
    #[param(default = "auto")]
    coll_reduce_scatter_algorithm: Option<ReduceScatterAlgorithm>,

    /// Forces the algorithm of `MPI_Scan` and `MPI_Exscan`.
    #[param(default = "auto")]
    coll_scan_algorithm: Option<ScanAlgorithm>,
}

choice! {
    pub enum AllgatherAlgorithm { Direct = "direct", Linear = "linear", Bruck = "bruck", Ring = "ring" }
}

choice! {
    pub enum AllreduceAlgorithm {
        RecursiveDoubling = "recursive_doubling",
        Direct = "direct",
        Linear = "linear",
        Pairwise = "pairwise",
        Rabenseifner = "rabenseifner",
        Ring = "ring",
    }
}

choice! {
    pub enum AlltoallAlgorithm { Direct = "direct", Pairwise = "pairwise", Bruck = "bruck" }
}

choice! {
    pub enum BarrierAlgorithm { Dissemination = "dissemination", Direct = "direct", Linear = "linear" }
}

choice! {
    pub enum BcastAlgorithm {
        Linear = "linear",
        Binomial = "binomial",
        Pipeline = "pipeline",
        ScatterAllgather = "scatter_allgather",
    }
}

choice! {
    pub enum GatherAlgorithm { Linear = "linear", Binomial = "binomial" }
}

choice! {
    pub enum ReduceAlgorithm { Linear = "linear", Binomial = "binomial", Pipeline = "pipeline", Pairwise = "pairwise" }
}

choice! {
    pub enum ReduceScatterAlgorithm { Pairwise = "pairwise", ReduceThenScatter = "reduce_then_scatter", Ring = "ring" }
}

choice! {
    pub enum ScanAlgorithm { Linear = "linear", RecursiveDoubling = "recursive_doubling" }
}
