//! Parameters that size the memory which the ranks of a node share for collectives.

params! {
    area boards;

    /// On how many boards of `xhc` and `acoll` a node's average rank may be, at 8 KiB each. Further communicators use `tuned`.
    #[param(default = "256", within = 0..=256)]
    coll_board_limit: usize,

    /// How many of those boards may have a stage for large data, at up to 2 MiB each. A node of over 64 ranks has at most 2.
    #[param(default = "8", within = 0..=8)]
    coll_stage_limit: usize,
}
