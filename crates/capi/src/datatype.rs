//! Datatypes and packing.
