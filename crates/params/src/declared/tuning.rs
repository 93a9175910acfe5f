//! Parameters of tuning.

params! {
    area tuning;

    /// The tuning file of each node, or `none`. `auto` is the one that `tutti tune` has written for this kind of machine, if there is one.
    #[param(default = "auto")]
    tuning_file: String,

    /// Algorithms of `tuned` that serve some collectives within a node, in place of `xhc`, `acoll` and `tuned`'s own choice. The first rule that applies wins.
    #[param(default = "")]
    coll_node_rules: crate::rules::Rules,
}
