//! Parameters of one-sided communication.

params! {
    area window;
}
