//! Parameters of collective operations.

params! {
    area coll;
}
