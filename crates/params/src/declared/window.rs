//! Parameters of one-sided communication.

params! {
    area window;

    /// Most regions that a rank may attach to one dynamic window. Room that is not used costs no memory.
    #[param(default = "65536")]
    window_attach_limit: u32,
}
