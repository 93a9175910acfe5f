//! Error handlers, classes and codes.
