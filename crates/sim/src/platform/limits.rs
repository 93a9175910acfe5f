//! What a platform may hold. docs/platforms.md states these.

pub const FILE_BYTES: usize = 64 << 20;
pub const ELEMENT_DEPTH: usize = 64;
pub const ATTRIBUTES: usize = 64;
pub const NAME_BYTES: usize = 255;
pub const HOSTS: usize = 1 << 20;
pub const LINKS: usize = 1 << 23;
/// Dimensions of a torus, and levels of a fat tree.
pub const DIMENSIONS: usize = 32;
/// Zones crossed by one route. Bypass routes that lead back into each other end here.
pub const LEGS: usize = 1 << 16;
pub const LEG_DEPTH: usize = 4 * ELEMENT_DEPTH;
