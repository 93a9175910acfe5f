//! The variables that put `libtutti-preload.so` into simulated ranks.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use crate::fault::Result;
use crate::substitution::{self, Loadable, Variables};

const LIBRARY: &str = "libtutti-preload.so";

pub struct Preload(Loadable);

impl Preload {
    /// `None` for the bare command, which has no libraries.
    pub fn find() -> Result<Option<Self>> {
        substitution::is_installed().then(|| Loadable::find(LIBRARY).map(Self)).transpose()
    }

    /// The user's libraries stay in front, and so do the user's options prevail.
    pub fn apply(&self, variables: &mut Variables) {
        let mut set = |name: &str, join: &dyn Fn(OsString) -> [OsString; 2]| {
            let parts = join(variables.remove(OsStr::new(name)).unwrap_or_default());
            let parts: Vec<_> = parts.iter().map(|part| part.as_bytes()).filter(|part| !part.is_empty()).collect();
            variables.insert(name.into(), OsStr::from_bytes(&parts.join(&b':')).into());
        };
        set("LD_PRELOAD", &|theirs| [theirs, self.0.path.clone().into()]);
        // AddressSanitizer refuses to follow another library, lest that replace `malloc`.
        set("ASAN_OPTIONS", &|theirs| ["verify_asan_link_order=0".into(), theirs]);
    }
}
