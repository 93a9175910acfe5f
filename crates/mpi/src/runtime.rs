//! What lives from the first open to the last close.

use tutti_params::Params;

pub struct Runtime {
    pub params: Params,
}
