//! Type maps, packing and reduction kernels.
