//! Collective algorithms and their selection.
