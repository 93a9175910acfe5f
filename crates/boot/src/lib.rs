//! How a rank learns who it and its peers are.
