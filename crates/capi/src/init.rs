//! The start and end of the world model.
